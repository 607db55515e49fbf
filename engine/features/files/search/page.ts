// Formats a list of results to fit the output window.
import { fits, type OutputLimits } from "../../../../model/output/window.ts";
import type { SearchEnd } from "./ripgrep.ts";

const INCOMPLETE_NOTES: Partial<Record<SearchEnd, string>> = {
  unreadable: "[Some files or folders could not be read, and were skipped.]",
  timed_out: "[The search ran out of time, so there may be more. Narrow it with path.]",
  crashed: "[The search ended early, perhaps on a line too long for memory. Narrow it with path.]",
};

export interface SearchRows {
  rows: readonly string[];
  end: SearchEnd;
  /** The message for an empty list. */
  none: string;
  /** The note that follows this many rows, if there are more. */
  cut(shown: number): string;
}

export function formatResults({ rows, end, none, cut }: SearchRows, limits: OutputLimits): string {
  const incompleteNote = INCOMPLETE_NOTES[end];
  const notes = incompleteNote === undefined ? [] : [incompleteNote];
  if (rows.length === 0) return [none, ...notes].join("\n");
  const whole = [...rows, ...notes];
  if (end !== "full" && fits(limits, Buffer.byteLength(whole.join("\n")), whole.length))
    return whole.join("\n");

  let bytes = Buffer.byteLength([cut(rows.length), ...notes].join("\n"));
  const shown: string[] = [];
  for (const row of rows) {
    bytes += Buffer.byteLength(row) + 1;
    if (!fits(limits, bytes, shown.length + notes.length + 2)) break;
    shown.push(row);
  }
  return [...shown, cut(shown.length), ...notes].join("\n");
}
