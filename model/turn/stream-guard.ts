// When a model's stream has been silent for too long. A token is any piece of the reply (text,
// thinking, arguments); a sign of life is any byte of the body, pings included.
import * as z from "zod";
import { Millis, PositiveCount, plus } from "../common/count.ts";

export const Guards = z.strictObject({
  firstTokenMs: PositiveCount,
  streamGapMs: PositiveCount,
  quietMs: PositiveCount,
});
export type Guards = z.infer<typeof Guards>;

export const GuardName = z.enum(["first_token", "stream_gap", "quiet"]);
export type GuardName = z.infer<typeof GuardName>;

export const Pulse = z.strictObject({
  startedAt: Millis,
  heardToken: z.boolean(),
  lastSignAt: Millis,
  /** The last token or, before any token, the first sign of life. */
  quietSince: Millis.nullable(),
});
export type Pulse = z.infer<typeof Pulse>;

export const Beat = z.strictObject({ kind: z.enum(["token", "ping"]), now: Millis });
export type Beat = z.infer<typeof Beat>;

export interface GuardAlarm {
  guard: GuardName;
  at: number;
}

export function pulseStart(now: number): Pulse {
  return { startedAt: now, heardToken: false, lastSignAt: now, quietSince: null };
}

export function pulseStep(pulse: Pulse, beat: Beat): Pulse {
  if (beat.kind === "token") {
    return { ...pulse, heardToken: true, lastSignAt: beat.now, quietSince: beat.now };
  }
  return { ...pulse, lastSignAt: beat.now, quietSince: pulse.quietSince ?? beat.now };
}

/** The guard that fires first if nothing more arrives, and when. A ping can move it earlier. */
export function guardAlarm(guards: Guards, pulse: Pulse): GuardAlarm {
  const silence: GuardAlarm = pulse.heardToken
    ? { guard: "stream_gap", at: plus(pulse.lastSignAt, guards.streamGapMs) }
    : { guard: "first_token", at: plus(pulse.startedAt, guards.firstTokenMs) };
  if (pulse.quietSince === null) return silence;

  const quietAt = plus(pulse.quietSince, guards.quietMs);
  // A local server may greet once and then read a long prompt in silence, which is not pinging.
  const applies = pulse.heardToken || pulse.lastSignAt >= quietAt;
  return applies && quietAt < silence.at ? { guard: "quiet", at: quietAt } : silence;
}
