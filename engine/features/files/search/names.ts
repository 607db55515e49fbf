import { isUtf8 } from "node:buffer";

/** A name that is not UTF-8 keeps each high byte as a lone surrogate, as Python's file functions take it. */
export function decodeName(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const escaped = (byte: string): string => String.fromCharCode(0xdc00 + byte.charCodeAt(0));
  return bytes.toString("latin1").replace(/[\x80-\xff]/g, escaped);
}

/** Quotes a name as JSON if it could be misread, for example as two lines. */
export function displayName(name: string): string {
  return /[\p{Cc}\p{Cs}]|^["[\s]|\s$/u.test(name) ? JSON.stringify(name) : name;
}
