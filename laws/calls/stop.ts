import * as z from "zod";
import { RUNNING, Stop, StopEvent, stopStep } from "../../model/calls/stop.ts";
import { Count, Millis } from "../../model/common/count.ts";
import { invariant, law, machine } from "../law.ts";

const stop = machine({
  setting: z.null(),
  state: Stop,
  event: StopEvent,
  initial: () => RUNNING,
  step: (_, state, event) => stopStep(state, event),
});

export const stop_asks_once_before_it_forces = invariant(stop, {
  says: "work gets one TERM as soon as it is asked to stop, and at most one KILL, never before the TERM",
  ghost: z.strictObject({ asked: z.boolean(), terms: Count, kills: Count }),
  start: () => ({ asked: false, terms: 0, kills: 0 }),
  track: ({ ghost, event, step }) => ({
    asked: ghost.asked || event.kind === "stop",
    terms: ghost.terms + (step.signal === "TERM" ? 1 : 0),
    kills: ghost.kills + (step.signal === "KILL" ? 1 : 0),
  }),
  holds: ({ ghost }) => ghost.terms === (ghost.asked ? 1 : 0) && ghost.kills <= ghost.terms,
});

export const stop_grace_counts_from_first_request = law({
  says: "the whole grace is given, and asking again does not extend it",
  forAll: { askedAt: Millis, againAt: Millis, now: Millis, graceMs: Millis },
  holds: ({ askedAt, againAt, now, graceMs }) => {
    const asked = stopStep(RUNNING, { kind: "stop", now: askedAt }).state;
    const again = stopStep(asked, { kind: "stop", now: againAt }).state;
    return (stopStep(again, { kind: "tick", now, graceMs }).signal === "KILL") === askedAt <= now - graceMs;
  },
});
