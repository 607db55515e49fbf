// Binary data in an output, which would reach the model as noise.

/** Control characters that text does not use. */
const CONTROL = "\\0-\\x06\\x0e-\\x1a\\x1c-\\x1f";
const CONTROLS = new RegExp(`[${CONTROL}]`, "g");
/** One between two pieces of text is a separator, as in the output of `find -print0`. */
const SEPARATORS = new RegExp(`(?<=[^${CONTROL}]{2})[${CONTROL}](?=[^${CONTROL}]|$)`, "g");
const NON_TEXT = new RegExp(`[${CONTROL}\\uFFFD]+`, "g");
const TEXT_RUNS = new RegExp(`[^${CONTROL}\\uFFFD]{16,}`, "g");

/** More text than this between two bad bytes ends a range of binary data. */
const MAX_TEXT_GAP = 200;
const MIN_BINARY_LENGTH = 64;

export const BINARY_NOTE = "[Binary data, not shown";

/**
 * Random bytes have one control character in ten, and a third that are not UTF-8. Programs have runs of NULs.
 * Records with empty fields, and a log with a binary header before each line, are still text.
 */
function looksBinary(text: string): boolean {
  if (text.length < MIN_BINARY_LENGTH) return false;
  if (text.replace(TEXT_RUNS, "").length < text.length / 3) return false;
  const controls = text.match(CONTROLS) ?? [];
  const unexplained = controls.length - (text.match(SEPARATORS)?.length ?? 0);
  return unexplained > text.length / 3 || (controls.length > text.length / 40 && new Set(controls).size > 5);
}

function* nonTextRanges(text: string): Generator<[start: number, end: number]> {
  let [start, end] = [-1, -1];
  for (const { 0: noise, index } of text.matchAll(NON_TEXT)) {
    if (start >= 0 && index - end > MAX_TEXT_GAP) yield [start, end];
    if (start < 0 || index - end > MAX_TEXT_GAP) start = index;
    end = index + noise.length;
  }
  if (start >= 0) yield [start, end];
}

/** The text around binary data stays. `outputBytes` is the size of the whole output. */
export function withBinaryDescribed(text: string, outputBytes: number): string {
  const note = `${BINARY_NOTE}, in an output of ${outputBytes} bytes. To inspect it, use file, xxd or strings.]`;
  let [described, done] = ["", 0];
  for (const [start, end] of nonTextRanges(text)) {
    if (!looksBinary(text.slice(start, end))) continue;
    described += text.slice(done, start) + note;
    done = end;
  }
  return described + text.slice(done);
}
