// Encodes a file's new content with the line ends, byte order mark and encoding of its old content.
import { isUtf8 } from "node:buffer";
import { detectFileFormat, FORMAT_HEAD_BYTES } from "../read/format.ts";
import { encoderFor, notUtf8 } from "./encodings.ts";
import { checkReadsBack } from "./splice.ts";
import { decodeTextFile, isUtf16, type TextFile, toFileBytes } from "./text-file.ts";

const BOM = "\uFEFF";

interface EncodedContent {
  bytes: Buffer;
  /** What makes the bytes differ from the plain UTF-8 of the content, such as "CRLF line ends". */
  kept: string[];
}

/** An existing line keeps its line end, and a new line gets the more common one. */
function withMixedEnds(text: string, file: TextFile, areCrlf: readonly boolean[]): string {
  const [old, lines] = [file.shown.split("\n"), text.split("\n")];
  const usual = areCrlf.filter(Boolean).length * 2 > areCrlf.length;
  let sameFromEnd = 0;
  while (sameFromEnd < lines.length && lines.at(-1 - sameFromEnd) === old.at(-1 - sameFromEnd)) sameFromEnd++;
  const ends = new Map<string, boolean[]>();
  for (let at = areCrlf.length - 1; at >= 0; at--) {
    const line = old[at] ?? "";
    ends
      .set(line, ends.get(line) ?? [])
      .get(line)
      ?.push(areCrlf[at] ?? usual);
  }
  const ended = lines.slice(0, -1).map((line, at) => {
    const isInTail = at >= lines.length - sameFromEnd;
    const isCrlf = isInTail ? areCrlf[at + old.length - lines.length] : ends.get(line)?.pop();
    return line + ((isCrlf ?? usual) ? "\r\n" : "\n");
  });
  return ended.join("") + lines.at(-1);
}

/** An explicit CRLF in the content is kept. */
function withLineEnds(text: string, file: TextFile): { text: string; ends: string } {
  const { stored, terminator } = file;
  if (terminator === "\r") return { text: text.replace(/(?<!\r)\n/g, "\r"), ends: "CR" };
  if (!stored.includes("\r\n")) return { text, ends: "LF" };
  if (!/(?<!\r)\n/.test(stored)) return { text: text.replace(/(?<!\r)\n/g, "\r\n"), ends: "CRLF" };
  if (text.includes("\r\n")) return { text, ends: "mixed" };
  const areCrlf = Array.from(stored.matchAll(/\r?\n/g), ([end]) => end.length === 2);
  return { text: withMixedEnds(text, file, areCrlf), ends: "mixed" };
}

function encode(text: string, file: TextFile, before: Buffer): Buffer {
  if (file.encoding === "by-line") {
    const bytes = Buffer.from(encoderFor(file)(text), "latin1");
    checkReadsBack(file, text, bytes);
    return bytes;
  }
  if (isUtf16(file)) return toFileBytes({ ...file, oddByte: Buffer.alloc(0) }, BOM + text);
  // A BOM promised UTF-8, so the bytes that are not were shown as U+FFFD.
  if (text.includes("\uFFFD") && !isUtf8(before)) throw notUtf8("U+FFFD would replace its invalid bytes");
  return Buffer.from(file.start > 0 ? BOM + text : text);
}

/** `before` is the file's current content. If that is not text, the new content is plain UTF-8. */
export function encodeLikeOriginal(content: string, before: Buffer, isLog: boolean): EncodedContent {
  const file = decodeTextFile(before, isLog);
  if (file === null) {
    const format = detectFileFormat(before.subarray(0, FORMAT_HEAD_BYTES), isLog);
    if (format.is === "wide text")
      throw notUtf8(`seems to be ${format.encoding}, which a write would not keep`, "Delete it");
    return { bytes: Buffer.from(content), kept: [] };
  }
  const given = file.start > 0 && content.startsWith(BOM) ? content.slice(1) : content;
  const { text, ends } = withLineEnds(given, file);
  const bytes = encode(text, file, before);
  const kept = [
    text !== given && `${ends} line ends`,
    file.start > 0 && `${file.encoding.toUpperCase()} BOM`,
    file.encoding === "by-line" && !isUtf8(bytes) && "encoding",
  ];
  return { bytes, kept: kept.filter((each) => each !== false) };
}
