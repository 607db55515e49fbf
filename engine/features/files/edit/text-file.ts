// A text file in two forms: decoded as the model sees it, and raw as it is stored.
import { isUtf8 } from "node:buffer";
import { decodeLine } from "../../../base/decode.ts";
import { detectFileFormat, FORMAT_HEAD_BYTES, formatWithoutLf, indexOfUnit } from "../read/format.ts";

const UTF8_SEQUENCE_START = /[\xc2-\xf4][\x80-\xbf]/;

export interface TextFile {
  /** "by-line" has no BOM, and at least one line that is not UTF-8. */
  encoding: "utf-8" | "utf-16le" | "utf-16be" | "by-line";
  /** One character for each code unit, BOM included, so that it is written back without loss. */
  stored: string;
  /** Where the text starts in `stored`, after the BOM. */
  start: number;
  /** What ends a line in `stored`. */
  terminator: "\n" | "\r";
  /** Decoded, with one LF for each line end. */
  shown: string;
  /** The half of a code unit at the end of a UTF-16 file that was cut short. */
  oddByte: Buffer;
  isLog: boolean;
}

type Contents = Omit<TextFile, "isLog">;

export function isUtf16({ encoding }: Pick<TextFile, "encoding">): boolean {
  return encoding === "utf-16le" || encoding === "utf-16be";
}

/** `text` with an LF for each thing that ends a line in this file. */
export function normalizeLineEnds(text: string, terminator: TextFile["terminator"]): string {
  return text.replace(terminator === "\r" ? /\r\n?/g : /\r\n/g, "\n");
}

function decodeByLine(stored: string, terminator: string): string {
  const decoded = (text: string): string => decodeLine(Buffer.from(text, "latin1"));
  if (!UTF8_SEQUENCE_START.test(stored)) return decoded(stored);
  // What comes before a line's first high byte is ASCII, which both encodings read alike.
  return stored.replace(new RegExp(`[\\x80-\\xff][^${terminator}]*`, "g"), decoded);
}

function readUtf16(
  bytes: Buffer,
  encoding: "utf-16le" | "utf-16be",
  terminator: TextFile["terminator"],
): Contents {
  const whole = bytes.subarray(0, bytes.length - (bytes.length % 2));
  const stored = (encoding === "utf-16be" ? Buffer.from(whole).swap16() : whole).toString("utf16le");
  const shown = normalizeLineEnds(stored.slice(1).toWellFormed(), terminator);
  const oddByte = bytes.subarray(whole.length);
  return { encoding, stored, start: 1, terminator, shown, oddByte };
}

function readBytewise(bytes: Buffer, start: number, terminator: TextFile["terminator"]): Contents {
  const stored = bytes.toString("latin1");
  const encoding = start > 0 || isUtf8(bytes) ? "utf-8" : "by-line";
  const text = encoding === "utf-8" ? bytes.toString("utf8", start) : decodeByLine(stored, terminator);
  const shown = normalizeLineEnds(text, terminator);
  return { encoding, stored, start, terminator, shown, oddByte: Buffer.alloc(0) };
}

/** Decodes as read_file does. Null if the file is not text. */
export function decodeTextFile(bytes: Buffer, isLog = false): TextFile | null {
  const head = bytes.subarray(0, FORMAT_HEAD_BYTES);
  const format = detectFileFormat(head, isLog);
  if (format.is !== "text") return null;
  const hasLf = indexOfUnit(bytes, format.lineEnd, 0) !== -1;
  const { marked, markBytes, endsAtCr } = hasLf ? format : formatWithoutLf(format, head, isLog);
  const terminator = endsAtCr ? "\r" : "\n";
  const isBytewise = marked === null || marked === "utf-8";
  const contents = isBytewise
    ? readBytewise(bytes, markBytes, terminator)
    : readUtf16(bytes, marked, terminator);
  return { ...contents, isLog };
}

/** The bytes of `file` with `stored` as its code units. */
export function toFileBytes(file: TextFile, stored: string): Buffer {
  if (!isUtf16(file)) return Buffer.from(stored, "latin1");
  const units = Buffer.from(stored, "utf16le");
  return Buffer.concat([file.encoding === "utf-16be" ? units.swap16() : units, file.oddByte]);
}
