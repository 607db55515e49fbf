// How much a caller may ask of a server, and how fast.
import * as z from "zod";
import { Count, PositiveCount } from "../common/count.ts";

export const MAX_BODY_DEPTH = 64;

export const BodySeen = z.strictObject({
  /** Declared, or read so far. */
  bytes: Count,
  /** How far its arrays and objects are nested. */
  depth: Count,
});
export type BodySeen = z.infer<typeof BodySeen>;

export function bodyVerdict(maxBytes: number, body: BodySeen): "take" | "too_large" | "too_deep" {
  if (body.bytes > maxBytes) return "too_large";
  return body.depth > MAX_BODY_DEPTH ? "too_deep" : "take";
}

/** Microseconds: enough for 60 years, and few enough that sums of them are exact. */
export const Micros = z.int().min(0).max(2_000_000_000_000_000);

export const Rate = z.strictObject({
  /** The time that one request is charged. */
  cost: PositiveCount.max(1_000_000),
  /** How far ahead of the clock a caller may be charged, which allows a burst. */
  credit: Micros,
});
export type Rate = z.infer<typeof Rate>;

export interface RateStep {
  /** The moment up to which the caller's requests have been charged. */
  chargedTo: number;
  /** Null if the request is admitted. */
  wait: number | null;
}

export function rateStep(rate: Rate, chargedTo: number, now: number): RateStep {
  const wait = chargedTo - rate.credit - now;
  if (wait > 0) return { chargedTo, wait };
  return { chargedTo: Math.max(chargedTo, now) + rate.cost, wait: null };
}
