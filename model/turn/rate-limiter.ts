// When a request may start on a key that has been rate limited. After a 429 all requests wait together. Then they
// come back one at a time, and faster as the provider takes them.
import * as z from "zod";
import { Millis, plus } from "../common/count.ts";

export const MIN_PAUSE_MS = 1000;
export const MAX_LIMITER_WAIT_MS = 120_000;
const START_SPACING_MS = 1000;

/** Null until the key's first 429. */
export const RateLimiter = z
  .strictObject({
    pausedUntil: Millis,
    /** Each start moves it later, and each request that the provider took moves it earlier. */
    nextStartAt: Millis,
  })
  .nullable();
export type RateLimiter = z.infer<typeof RateLimiter>;

export const LimiterEvent = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("started") }),
  /** With anything but a 429. */
  z.strictObject({ kind: z.literal("ended"), startedAt: Millis }),
  z.strictObject({ kind: z.literal("limited"), now: Millis, retryAfterMs: Millis.nullable() }),
]);
export type LimiterEvent = z.infer<typeof LimiterEvent>;

/** A wait beyond the bound means that one model's quota is spent, and must not delay a fallback on the same key. */
function pauseFor(retryAfterMs: number | null): number {
  if (retryAfterMs === null || retryAfterMs > MAX_LIMITER_WAIT_MS) return MIN_PAUSE_MS;
  return Math.max(MIN_PAUSE_MS, retryAfterMs);
}

export function limiterStep(limiter: RateLimiter, event: LimiterEvent): RateLimiter {
  if (event.kind === "limited") {
    const pausedUntil = Math.max(limiter?.pausedUntil ?? 0, plus(event.now, pauseFor(event.retryAfterMs)));
    return { pausedUntil, nextStartAt: pausedUntil };
  }
  if (limiter === null) return null;
  if (event.kind === "started")
    return { ...limiter, nextStartAt: plus(limiter.nextStartAt, START_SPACING_MS) };
  // A request from before the pause says nothing of the provider's room now.
  if (event.startedAt < limiter.pausedUntil) return limiter;
  return { ...limiter, nextStartAt: Math.max(0, limiter.nextStartAt - 2 * START_SPACING_MS) };
}

/** When the request at the head of the queue starts, if nothing else happens first. */
export function mayStartAt(limiter: RateLimiter, queuedAt: number): number {
  if (limiter === null) return queuedAt;
  const turn = Math.max(queuedAt, limiter.pausedUntil, limiter.nextStartAt);
  return Math.min(turn, plus(queuedAt, MAX_LIMITER_WAIT_MS));
}
