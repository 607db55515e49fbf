// `atLeast` and `happened`: how many calls of a kind have started.
import * as z from "zod";
import { Count } from "../common/count.ts";
import type { Truth } from "./truth.ts";

/** The calls that surely matched, and those that may have, which include them. Both stop at the count asked for. */
export const Tally = z.strictObject({ sure: Count, possible: Count });
export type Tally = z.infer<typeof Tally>;

export const NO_CALLS: Tally = { sure: 0, possible: 0 };

/** A call does what is counted at most `times` times, and if it surely matches, at least once. */
export function tallyStep(count: number, tally: Tally, matches: Truth, times: number): Tally {
  if (matches === "no") return tally;
  return {
    sure: Math.min(count, matches === "yes" ? tally.sure + 1 : tally.sure),
    possible: Math.min(count, tally.possible + Math.max(1, times)),
  };
}

/** `earlier` is how many the call that is judged may itself add, before it does what the policy is about. */
export function reaches(count: number, tally: Tally, earlier: number): Truth {
  if (tally.sure >= count) return "yes";
  return tally.possible + earlier >= count ? "unknown" : "no";
}
