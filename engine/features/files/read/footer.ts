// The footer of a page: totals, hash, encoding, and how to read more.
import { counted } from "../../../base/text.ts";
import type { TextFormat } from "./format.ts";

export interface PageFacts {
  /** The lines shown, from 1, not counting a repeated header. Null if there are none. */
  shown: { start: number; end: number } | null;
  total: number;
  /** The column at which the first line starts. */
  column: number;
  /** The arguments for the next page: the one below, or the one above for a log read from its end. */
  next: { offset: number; limit?: number } | null;
  /** How many of the lines are not UTF-8 in a file with no byte order mark. */
  legacyLines: number;
  format: TextFormat;
  size: number;
  hash: string;
}

function continuationHint(next: PageFacts["next"]): string {
  if (next === null) return "";
  if (next.limit === undefined) return `The file continues. Use offset ${next.offset}. `;
  return `For earlier lines, use offset ${next.offset} and limit ${next.limit}. `;
}

export function footerOf({ shown, total, column, next, legacyLines, format, size, hash }: PageFacts): string {
  const lines =
    shown === null
      ? `The file has ${counted(total, "line")}`
      : `Lines ${shown.start}-${shown.end} of ${total}`;
  const notes = [
    lines,
    column > 0 && `from column ${column}`,
    counted(size, "byte"),
    format.marked !== null && `${format.marked.toUpperCase()} with a BOM`,
    legacyLines > 0 &&
      `${counted(legacyLines, "line")} not UTF-8 and read as windows-1252 (if garbled, convert with iconv)`,
    format.endsAtCr && "CR line ends",
    hash,
  ];
  return `[${continuationHint(next)}${notes.filter(Boolean).join(", ")}]`;
}

/** For a window too small for the whole footer. */
export function briefFooterOf({ next, total }: PageFacts): string {
  return next === null ? `[${counted(total, "line")}]` : `[Use offset ${next.offset}]`;
}

export function cutNote(number: number, column: number, length: number): string {
  return `[The line continues to column ${length}. Use offset ${number - 1} and column ${column}.]`;
}

export function briefCutNote(_number: number, column: number): string {
  return `[Use column ${column}]`;
}
