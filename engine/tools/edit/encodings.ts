// The two encodings that a line may have in a file without a byte order mark.
import { isAscii, isUtf8 } from "node:buffer";

export type LineEncoding = "ascii" | "utf-8" | "windows-1252";

let windows1252: string | undefined;

/** The character of each byte. Node 20 reads 0x80 to 0x9F as Latin-1, unless it decodes a stream. */
function windows1252Table(): string {
  windows1252 ??= new TextDecoder("windows-1252").decode(
    Uint8Array.from({ length: 256 }, (_, byte) => byte),
    { stream: true },
  );
  return windows1252;
}

export function lineEncoding(line: Uint8Array): LineEncoding {
  if (isAscii(line)) return "ascii";
  return isUtf8(line) ? "utf-8" : "windows-1252";
}

export function decodeLine(line: Buffer): string {
  if (isUtf8(line)) return line.toString();
  const table = windows1252Table();
  return line.toString("latin1").replace(/[\x80-\x9f]/g, (byte) => table.charAt(byte.charCodeAt(0)));
}

/** The first character of `text` that windows-1252 has no byte for. */
export function missingFromWindows1252(text: string): string | undefined {
  const table = windows1252Table();
  for (const character of text) if (!table.includes(character)) return character;
  return undefined;
}

export function encodeWindows1252(text: string): Buffer {
  const table = windows1252Table();
  return Buffer.from(Array.from(text, (character) => table.indexOf(character)));
}
