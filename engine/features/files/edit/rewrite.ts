// A file's whole new content, in the line ends, byte order mark and encoding that the file has.
import { isUtf8 } from "node:buffer";
import { formatOf, HEAD_BYTES } from "../read/format.ts";
import { encoderFor, notUtf8 } from "./encodings.ts";
import { checkReadsBack } from "./splice.ts";
import { bytesOf, isWide, readText, type TextFile } from "./text-file.ts";

const BOM = "\uFEFF";

export interface Rewritten {
  bytes: Buffer;
  /** What makes the bytes differ from the plain UTF-8 of the content, such as "CRLF line ends". */
  kept: string[];
}

/** A line that the file had keeps its end, and a new one takes the commoner. */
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

/** A CRLF that the content spells out is meant, and stays. */
function withLineEnds(text: string, file: TextFile): { text: string; ends: string } {
  const { stored, terminator } = file;
  if (terminator === "\r") return { text: text.replace(/(?<!\r)\n/g, "\r"), ends: "CR" };
  if (!stored.includes("\r\n")) return { text, ends: "LF" };
  if (!/(?<!\r)\n/.test(stored)) return { text: text.replace(/(?<!\r)\n/g, "\r\n"), ends: "CRLF" };
  if (text.includes("\r\n")) return { text, ends: "mixed" };
  const areCrlf = Array.from(stored.matchAll(/\r?\n/g), ([end]) => end.length === 2);
  return { text: withMixedEnds(text, file, areCrlf), ends: "mixed" };
}

function encoded(text: string, file: TextFile, before: Buffer): Buffer {
  if (file.encoding === "by-line") {
    const bytes = Buffer.from(encoderFor(file)(text), "latin1");
    checkReadsBack(file, text, bytes);
    return bytes;
  }
  if (isWide(file)) return bytesOf({ ...file, oddByte: Buffer.alloc(0) }, BOM + text);
  // A BOM promised UTF-8, so the bytes that are not were shown as U+FFFD.
  if (text.includes("\uFFFD") && !isUtf8(before)) throw notUtf8("U+FFFD would replace its invalid bytes");
  return Buffer.from(file.start > 0 ? BOM + text : text);
}

/** `before` is the file's present content. One that is not text has nothing to keep. */
export function rewritten(content: string, before: Buffer, isLog: boolean): Rewritten {
  const file = readText(before, isLog);
  if (file === null) {
    const format = formatOf(before.subarray(0, HEAD_BYTES), isLog);
    if (format.is === "wide text")
      throw notUtf8(`seems to be ${format.encoding}, which a write would not keep`, "Delete it");
    return { bytes: Buffer.from(content), kept: [] };
  }
  const given = file.start > 0 && content.startsWith(BOM) ? content.slice(1) : content;
  const { text, ends } = withLineEnds(given, file);
  const bytes = encoded(text, file, before);
  const kept = [
    text !== given && `${ends} line ends`,
    file.start > 0 && `${file.encoding.toUpperCase()} BOM`,
    file.encoding === "by-line" && !isUtf8(bytes) && "encoding",
  ];
  return { bytes, kept: kept.filter((each) => each !== false) };
}
