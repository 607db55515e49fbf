// The two encodings that a line may have in a file without a byte order mark.
import { isAscii } from "node:buffer";
import { decode, unmarkedEncoding } from "../read/decode.ts";

export type LineEncoding = "ascii" | "utf-8" | "windows-1252";

let windows1252: string | undefined;

/** The character of each byte. */
function windows1252Table(): string {
  windows1252 ??= decode(Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)), "windows-1252");
  return windows1252;
}

export function lineEncoding(line: Uint8Array): LineEncoding {
  return isAscii(line) ? "ascii" : unmarkedEncoding(line);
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
