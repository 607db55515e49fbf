// Detects a file's format from its first bytes.
import { type Encoding, encodingOf } from "../../../base/decode.ts";
import type { ToolImage } from "../../../core/tool.ts";

/** The start of a file, in which a CR is looked for. */
export const FORMAT_HEAD_BYTES = 64 * 1024;
/** The part of that in which a NUL makes it binary. */
const SNIFF_BYTES = 8192;
const SIGNATURE_BYTES = 32;

export interface TextFormat {
  is: "text";
  /** The encoding that the byte order mark names. Without one, each line's encoding is detected separately. */
  marked: Encoding | null;
  markBytes: number;
  /** LF, or CR in a file from an old Mac, as encoded. */
  lineEnd: Buffer;
  endsAtCr: boolean;
}

export type Format =
  | TextFormat
  | { is: "image"; mediaType: ToolImage["media_type"] }
  | { is: "wide text"; encoding: string }
  | { is: "binary"; what: string | null };

export const PLAIN_TEXT = textFormat(null);

/** Each signature is matched against the first bytes in hexadecimal. */
const IMAGES: [RegExp, ToolImage["media_type"]][] = [
  [/^89504e470d0a1a0a/, "image/png"],
  [/^ffd8ff/, "image/jpeg"],
  [/^474946383[79]61(..)*00/, "image/gif"],
  [/^52494646.{8}57454250/, "image/webp"],
];
const PDF = /^255044462d3[12]2e/;
const BINARIES: [RegExp, string][] = [
  [/^504b0304/, "ZIP archive"],
  [/^1f8b/, "gzip archive"],
  [/^fd377a585a00/, "xz archive"],
  [/^28b52ffd/, "zstd archive"],
  [/^7f454c46/, "ELF program or library"],
  [/^0061736d/, "WebAssembly module"],
  [/^53514c69746520666f726d6174/, "SQLite database"],
  [/^(49492a00|4d4d002a)/, "TIFF image"],
  [/^424d.{8}00000000/, "BMP image"],
];

const WIDE_ENCODINGS = [
  { name: "UTF-32LE", width: 4, read: "readUInt32LE" },
  { name: "UTF-32BE", width: 4, read: "readUInt32BE" },
  { name: "UTF-16LE", width: 2, read: "readUInt16LE" },
  { name: "UTF-16BE", width: 2, read: "readUInt16BE" },
] as const;

/** Read in the right width, text has no control characters but blanks, and a tenth or more is ASCII. */
function wideEncodingOf(sample: Buffer): string | undefined {
  const isText = (unit: number) => (unit >= 0x20 && unit <= 0x10ffff) || (unit >= 0x09 && unit <= 0x0d);
  return WIDE_ENCODINGS.find(({ width, read }) => {
    if (sample.length % width !== 0) return false;
    const units = Array.from({ length: sample.length / width }, (_, index) => sample[read](index * width));
    return units.every(isText) && units.filter((unit) => unit < 0x80).length > 1 + units.length / 10;
  })?.name;
}

export function encodeCharacter(character: "\n" | "\r", encoding: Encoding | null): Buffer {
  const code = character.charCodeAt(0);
  if (encoding === "utf-16le") return Buffer.of(code, 0);
  return encoding === "utf-16be" ? Buffer.of(0, code) : Buffer.of(code);
}

/** Where `unit` next occurs as a whole code unit, or -1. */
export function indexOfUnit(bytes: Buffer, unit: Buffer, from: number): number {
  if (unit.length === 1) return bytes.indexOf(unit.readUInt8(), from);
  let index = bytes.indexOf(unit, from);
  while (index % 2 === 1) index = bytes.indexOf(unit, index + 1);
  return index;
}

function textFormat(marked: Encoding | null): TextFormat {
  const markBytes = marked === null ? 0 : marked === "utf-8" ? 3 : 2;
  return { is: "text", marked, markBytes, lineEnd: encodeCharacter("\n", marked), endsAtCr: false };
}

/** The format of a text that turns out to have no LF. In a log, a CR only redraws a line. */
export function formatWithoutLf(format: TextFormat, head: Buffer, isLog: boolean): TextFormat {
  const cr = encodeCharacter("\r", format.marked);
  return isLog || indexOfUnit(head, cr, 0) === -1 ? format : { ...format, lineEnd: cr, endsAtCr: true };
}

/** Detects the type from the bytes, because a provider rejects an image whose declared type is wrong. */
export function imageTypeOf(bytes: Buffer): ToolImage["media_type"] | undefined {
  const start = bytes.toString("hex", 0, SIGNATURE_BYTES);
  return IMAGES.find(([signature]) => signature.test(start))?.[1];
}

/** Assumes that lines end in LF. Only the whole file can show otherwise. */
export function detectFileFormat(head: Buffer, isLog: boolean): Format {
  const start = head.toString("hex", 0, SIGNATURE_BYTES);
  if (start.startsWith("fffe0000")) return { is: "wide text", encoding: "UTF-32LE" };
  if (start.startsWith("0000feff")) return { is: "wide text", encoding: "UTF-32BE" };
  if (/^(efbbbf|fffe|feff)/.test(start)) return textFormat(encodingOf(head));

  const mediaType = imageTypeOf(head);
  if (mediaType !== undefined) return { is: "image", mediaType };
  if (PDF.test(start)) return { is: "binary", what: "PDF document" };

  const sample = head.subarray(0, SNIFF_BYTES);
  if (!sample.includes(0)) return PLAIN_TEXT;
  const encoding = wideEncodingOf(sample);
  if (encoding !== undefined) return { is: "wide text", encoding };
  const what = BINARIES.find(([signature]) => signature.test(start))?.[1] ?? null;
  return what === null && isLog ? PLAIN_TEXT : { is: "binary", what };
}
