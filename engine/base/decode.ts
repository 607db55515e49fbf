// Decodes bytes to text, and finds the boundaries of characters.
import { isUtf8 } from "node:buffer";

export type LineEncoding = Encoding | "windows-1252";

const decoders: Partial<Record<LineEncoding, InstanceType<typeof TextDecoder>>> = {};

export function decode(bytes: Buffer, encoding: LineEncoding): string {
  if (encoding === "utf-8") return bytes.toString();
  decoders[encoding] ??= new TextDecoder(encoding, { ignoreBOM: true });
  // Unless it streams, Node 20 reads windows-1252 as Latin-1, which has controls in place of € and “.
  return decoders[encoding].decode(bytes, { stream: encoding === "windows-1252" });
}

/** In a file with no byte order mark, each line is judged alone. */
export function unmarkedEncoding(line: Uint8Array): "utf-8" | "windows-1252" {
  return isUtf8(line) ? "utf-8" : "windows-1252";
}

export function decodeLine(line: Buffer): string {
  return decode(line, unmarkedEncoding(line));
}

/** The start of the character that the byte at `index` is part of. `bytes` starts with a code unit. */
export function characterStart(bytes: Buffer, index: number, encoding: LineEncoding): number {
  if (encoding === "windows-1252" || index >= bytes.length) return Math.min(index, bytes.length);
  if (encoding === "utf-8") {
    let start = index;
    while (start > 0 && index - start < 3 && (bytes.readUInt8(start) & 0xc0) === 0x80) start--;
    return start;
  }
  const unit = index - (index % 2);
  const highByte = bytes[encoding === "utf-16le" ? unit + 1 : unit] ?? 0;
  const isSecondOfPair = unit > 0 && (highByte & 0xfc) === 0xdc;
  return isSecondOfPair ? unit - 2 : unit;
}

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
