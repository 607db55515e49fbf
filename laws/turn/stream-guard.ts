import * as z from "zod";
import { Millis, plus } from "../../model/common/count.ts";
import {
  activityStart,
  activityStep,
  Guards,
  guardAlarm,
  StreamActivity,
  StreamArrival,
} from "../../model/turn/stream-guard.ts";
import { invariant, machine } from "../law.ts";

const attempt = machine({
  setting: z.strictObject({ guards: Guards, startedAt: Millis }),
  state: StreamActivity,
  event: StreamArrival,
  initial: ({ startedAt }) => activityStart(startedAt),
  step: (_, activity, arrival) => ({ state: activityStep(activity, arrival) }),
});

const Heard = z.strictObject({
  firstSign: Millis.nullable(),
  lastSign: Millis.nullable(),
  lastToken: Millis.nullable(),
});
export type Heard = z.infer<typeof Heard>;

const heardNothing = (): Heard => ({ firstSign: null, lastSign: null, lastToken: null });
const trackHeard = ({ ghost, event }: { ghost: Heard; event: StreamArrival }): Heard => ({
  firstSign: ghost.firstSign ?? event.now,
  lastSign: event.now,
  lastToken: event.kind === "token" ? event.now : ghost.lastToken,
});

export const silence_after_a_token_is_bounded = invariant(attempt, {
  says: "after a token, the stream is cut one gap after its last sign of life or one quiet time after its last token, whichever is first",
  restates: true,
  ghost: Heard,
  start: heardNothing,
  track: trackHeard,
  holds: ({ setting: { guards }, state, ghost: { lastSign, lastToken } }) => {
    if (lastToken === null || lastSign === null) return true;
    const { guard, at } = guardAlarm(guards, state);
    const [gapAt, quietAt] = [plus(lastSign, guards.streamGapMs), plus(lastToken, guards.quietMs)];
    return at === Math.min(gapAt, quietAt) && guard === (at === gapAt ? "stream_gap" : "quiet");
  },
});

export const first_token_is_awaited = invariant(attempt, {
  says: "the first token gets its whole time and no more, unless pings alone have gone on for the quiet time",
  restates: true,
  ghost: Heard,
  start: heardNothing,
  track: trackHeard,
  holds: ({ setting: { guards, startedAt }, state, ghost: { firstSign, lastSign, lastToken } }) => {
    if (lastToken !== null) return true;
    const { guard, at } = guardAlarm(guards, state);
    const dueAt = plus(startedAt, guards.firstTokenMs);
    const pingedOutAt = firstSign === null ? dueAt : plus(firstSign, guards.quietMs);
    const pingedOut = lastSign !== null && lastSign >= pingedOutAt && pingedOutAt < dueAt;
    return pingedOut ? guard === "quiet" && at === pingedOutAt : guard === "first_token" && at === dueAt;
  },
});

export const pings_cannot_hold_a_stream_open = invariant(attempt, {
  says: "however often a server pings, a stream without new tokens is cut: by the first token's deadline, or one quiet time after the last token",
  ghost: Heard,
  start: heardNothing,
  track: trackHeard,
  holds: ({ setting: { guards, startedAt }, state, ghost: { lastToken } }) =>
    guardAlarm(guards, state).at <=
    (lastToken === null ? plus(startedAt, guards.firstTokenMs) : plus(lastToken, guards.quietMs)),
});
