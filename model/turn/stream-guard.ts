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

export const StreamActivity = z.strictObject({
  startedAt: Millis,
  heardToken: z.boolean(),
  lastSignAt: Millis,
  /** The last token or, before any token, the first sign of life. */
  quietSince: Millis.nullable(),
});
export type StreamActivity = z.infer<typeof StreamActivity>;

export const StreamArrival = z.strictObject({ kind: z.enum(["token", "ping"]), now: Millis });
export type StreamArrival = z.infer<typeof StreamArrival>;

export interface GuardAlarm {
  guard: GuardName;
  at: number;
}

export function activityStart(now: number): StreamActivity {
  return { startedAt: now, heardToken: false, lastSignAt: now, quietSince: null };
}

export function activityStep(activity: StreamActivity, arrival: StreamArrival): StreamActivity {
  if (arrival.kind === "token") {
    return { ...activity, heardToken: true, lastSignAt: arrival.now, quietSince: arrival.now };
  }
  return { ...activity, lastSignAt: arrival.now, quietSince: activity.quietSince ?? arrival.now };
}

/** The guard that fires first if nothing more arrives, and when. A ping can move it earlier. */
export function guardAlarm(guards: Guards, activity: StreamActivity): GuardAlarm {
  const silence: GuardAlarm = activity.heardToken
    ? { guard: "stream_gap", at: plus(activity.lastSignAt, guards.streamGapMs) }
    : { guard: "first_token", at: plus(activity.startedAt, guards.firstTokenMs) };
  if (activity.quietSince === null) return silence;

  const quietAt = plus(activity.quietSince, guards.quietMs);
  // A local server may greet once and then read a long prompt in silence, which is not pinging.
  const applies = activity.heardToken || activity.lastSignAt >= quietAt;
  return applies && quietAt < silence.at ? { guard: "quiet", at: quietAt } : silence;
}
