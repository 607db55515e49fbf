// Finds the header of a CSV file.
import type { Lines } from "./lines.ts";

const LINES_SEARCHED = 5;
const BYTES_EXAMINED = 1024;

/** A comment, a spreadsheet's "sep=" line, or a title, which fills one cell at most. */
function isPreamble(line: string): boolean {
  return /^(#|sep=)/.test(line) || line.split(/[,;\t|]/).filter((cell) => cell.trim() !== "").length < 2;
}

/** How many lines to repeat: the header and all above it, so that a wrong guess hides nothing. */
export function headerLinesOf(lines: Lines): number {
  for (let number = 1; number <= Math.min(LINES_SEARCHED, lines.total); number++) {
    if (!isPreamble(lines.piece(number, 0, BYTES_EXAMINED).text)) return number;
  }
  return Math.min(1, lines.total);
}
