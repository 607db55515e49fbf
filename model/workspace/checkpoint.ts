// Who made the changes that a checkpoint found. It sees only that files differ, so it goes by what could write
// since the checkpoint before.
import * as z from "zod";
import { Count, plus } from "../common/count.ts";

export const Writers = z.strictObject({
  /** The session's calls, and its jobs, hand-backs included. */
  calls: Count,
  jobs: Count,
  /** Whether the project's tests ran. */
  tests: z.boolean(),
  /** The calls of other sessions that work in the same directory. */
  others: Count,
});
export type Writers = z.infer<typeof Writers>;

/** "overlap" says that the record cannot tell which. */
export const Author = z.enum(["call", "job", "tests", "overlap", "outside"]);
export type Author = z.infer<typeof Author>;

export function authorOf(writers: Writers): Author {
  const own = plus(plus(writers.calls, writers.jobs), writers.tests ? 1 : 0);
  if (own === 0) return "outside";
  if (own > 1 || writers.others > 0) return "overlap";
  if (writers.tests) return "tests";
  return writers.calls === 1 ? "call" : "job";
}

/**
 * Whether a file whose times are still the same later has not been written. It could be written again within one
 * tick of the file system's clock, which is two seconds on the coarsest.
 */
export function stampIsTrusted(ageMs: number, isInWholeSeconds: boolean): boolean {
  return ageMs > (isInWholeSeconds ? 2020 : 50);
}

/**
 * Whether a checkpoint that has just ended also serves as the one before the next call, if nothing has run since.
 * A scan takes time, and misses what changes behind it. One that starts within about that time would be no surer.
 */
export function standsForNow(ageMs: number, files: number): boolean {
  return ageMs <= 250 && ageMs * 200 < files;
}
