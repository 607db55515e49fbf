import { isUtf8 } from "node:buffer";
import { decodeLine } from "../features/files/read/decode.ts";

export type Encoding = "utf-8" | "utf-16le" | "utf-16be";

/** The encoding that a byte order mark names, and UTF-8 without one. */
export function encodingOf(bytes: Uint8Array): Encoding {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be";
  return "utf-8";
}

/** A file's text, without its byte order mark. As in read_file, a line that is not UTF-8 is windows-1252. */
export function decodeText(bytes: Buffer): string {
  if (encodingOf(bytes) !== "utf-8" || isUtf8(bytes)) return new TextDecoder(encodingOf(bytes)).decode(bytes);
  const lines = bytes.toString("latin1").split("\n");
  return lines
    .map((line) => decodeLine(Buffer.from(line, "latin1")))
    .join("\n")
    .replace(/^\uFEFF/, "");
}

/** At most `length` UTF-16 units of `text`, with an ellipsis where it was cut. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`;
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
