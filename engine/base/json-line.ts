/** JSON leaves these raw. Terminals obey the controls, and many readers end a line at U+0085, U+2028 or U+2029. */
const UNESCAPED = /[\u007f-\u009f\u2028\u2029]/g;

/** A value as one line of JSON, with its LF. */
export function jsonLine(value: unknown): string {
  const escaped = (character: string): string =>
    `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `${JSON.stringify(value).replace(UNESCAPED, escaped)}\n`;
}
