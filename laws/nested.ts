// Promises about `decide` where work goes on beside the turn: a cell's nested calls, and a job that runs again.
import { isNested } from "../model/session/schema/events.ts";
import { isOpen } from "../model/turn/turn.ts";
import { invariant } from "./law.ts";
import { nestedSettlesOnce } from "./session/call-monitors.ts";
import { safeJobSurvives } from "./session/job-monitors.ts";
import { BROKEN, type Monitor } from "./session/monitor.ts";
import { allOf, monitoredFrom } from "./session/monitored.ts";
import { nesting, nestingOpeningOf } from "./session/nested-world.ts";
import * as sessionLaws from "./session.ts";

const monitored = monitoredFrom(nestingOpeningOf);

export const nested_call_settles_exactly_once = invariant(
  nesting,
  monitored(
    "each request of a cell is refused or started, and one that starts settles once: at its end, or after a crash",
    nestedSettlesOnce,
  ),
);

export const nested_calls_leave_the_turn_alone = invariant(
  nesting,
  monitored("a nested call changes nothing of the batch, the mail, the context or the progress guards", {
    start: null,
    see: (_, event) =>
      isNested(event) && Object.keys(event.next).some((slot) => slot !== "nestedCalls") ? BROKEN : null,
  }),
);

export const safe_job_survives_a_crash = invariant(
  nesting,
  monitored(
    "a crash does not give up on a wanted job that is safe to repeat, and no other job ever runs again",
    safeJobSurvives,
  ),
);

export const open_turn_leaves_no_job_interrupted = invariant(nesting, {
  says: "once a turn continues, each job that a crash interrupted has started again or ended",
  holds: ({ state: { session } }) =>
    !isOpen(session.phase) || Object.values(session.jobs).every((job) => !job.interrupted),
});

/** Replay has each of these monitors already, under its own name. */
const { monitor: _, ...everySessionLaw } = monitored(
  "nested calls, and jobs that run again, break none of the session's laws that have a monitor",
  allOf(Object.values(sessionLaws).flatMap((it) => ("monitor" in it ? [it.monitor as Monitor] : []))),
);

export const nesting_keeps_the_session_laws = invariant(nesting, everySessionLaw);
