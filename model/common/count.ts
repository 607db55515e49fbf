// Counters and times are safe integers, so JavaScript's arithmetic on them is exact.
import * as z from "zod";

export const MAX_COUNT = 9_007_199_254_740_991;

export const Count = z.int().min(0).max(MAX_COUNT);
export const PositiveCount = z.int().min(1).max(MAX_COUNT);

/** Milliseconds, either a duration or a time on the session's monotonic clock. */
export const Millis = Count;

/** The sum, capped at MAX_COUNT. */
export function plus(count: number, more: number): number {
  return count + Math.min(more, MAX_COUNT - count);
}
