// Notices a model that repeats itself, and tells one that is near a limit to finish.
import * as z from "zod";
import { Count, PositiveCount, plus } from "../common/count.ts";

/** How many different calls are remembered. A longer loop is not noticed. */
export const CALLS_REMEMBERED = 8;
/** However many rounds a run has, this many are enough to finish. */
export const WRAP_UP_ROUNDS = 10;

/** How often one thing has happened. `print` is a hash of a call, or of a call and its result. */
export const RepeatCount = z.strictObject({ print: Count, times: PositiveCount });
export type RepeatCount = z.infer<typeof RepeatCount>;

/** Counts one more of `print`, and leaves the other counts. */
export function countRepeat(counts: readonly RepeatCount[], print: number): RepeatCount[] {
  if (counts.some((count) => count.print === print)) {
    return counts.map((count) => (count.print === print ? { print, times: plus(count.times, 1) } : count));
  }
  return [{ print, times: 1 }, ...counts.slice(0, CALLS_REMEMBERED - 1)];
}

/** Anything new is progress, so the counts start again: running the tests after each edit is not a loop. */
export function repeatsAfter(counts: readonly RepeatCount[], print: number): RepeatCount[] {
  const isNew = counts.every((count) => count.print !== print);
  return countRepeat(isNew ? counts.map((count) => ({ ...count, times: 1 })) : counts, print);
}

/** `warnedAt` is the count at which the model was warned, if it has been since its last progress. */
export function repeatVerdict(
  limit: number,
  times: number,
  warnedAt: number | null,
): "go_on" | "warn" | "stop" {
  if (times < limit) return "go_on";
  if (warnedAt === null) return "warn";
  return times > warnedAt ? "stop" : "go_on";
}

/** At most a fifth of a limit of time or money is left. */
export function isNearLimit(used: number, limit: number): boolean {
  return used >= limit - Math.floor(limit / 5);
}

export function isNearLastRound(rounds: number, maxRounds: number): boolean {
  return isNearLimit(rounds, maxRounds) && maxRounds - rounds <= WRAP_UP_ROUNDS;
}
