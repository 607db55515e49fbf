// Words a list of results so that the window never has to cut it.
import { fits, type Limits } from "../../../../model/output/window.ts";
import type { SearchEnd } from "./ripgrep.ts";

const SHORTFALLS: Partial<Record<SearchEnd, string>> = {
  unreadable: "[Some files or folders could not be read, and were skipped.]",
  timed_out: "[The search ran out of time, so there may be more. Narrow it with path.]",
  crashed: "[The search ended early, perhaps on a line too long for memory. Narrow it with path.]",
};

export interface Results {
  rows: readonly string[];
  end: SearchEnd;
  /** What is said when there are no rows. */
  none: string;
  /** What is said after this many rows, when there are more. */
  cut(shown: number): string;
}

export function page({ rows, end, none, cut }: Results, limits: Limits): string {
  const shortfall = SHORTFALLS[end];
  const notes = shortfall === undefined ? [] : [shortfall];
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
