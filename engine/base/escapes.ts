// A terminal's escape sequences, in the forms of ECMA-48. Node's stripVTControlCharacters knows only some,
// and leaves parts of the others.
export const ESC = "\x1b";
const BEL = "\x07";

const CONTROL_SEQUENCE = "\\[[0-?]*[ -/]*[@-~]";
const OPEN_STRING = `[\\]PX^_][^${BEL}${ESC}\\n]*`;
const SHORT_ESCAPE = "[ -/]*[0-~]";
export const ESCAPES = new RegExp(
  `${ESC}(?:${CONTROL_SEQUENCE}|${OPEN_STRING}(?:${BEL}|${ESC}\\\\)|${SHORT_ESCAPE})`,
  "g",
);

const UNFINISHED = new RegExp(`${ESC}(?:\\[[0-?]*[ -/]*|${OPEN_STRING}${ESC}?|[ -/]*)$`);
/** The longest escape sequence whose end a stream waits for. */
const MAX_ESCAPE_BYTES = 2048;

/** Where an escape starts that later bytes may finish, or the length of `bytes`. */
export function unfinishedEscapeAt(bytes: Buffer): number {
  const start = Math.max(0, bytes.length - MAX_ESCAPE_BYTES);
  const found = UNFINISHED.exec(bytes.toString("latin1", start));
  return found === null ? bytes.length : start + found.index;
}
