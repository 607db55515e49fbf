// Promises about `decide` with the rules of long runs on, over every trace of their own small world.
import * as z from "zod";
import { decide } from "../model/session/decide.ts";
import { Event } from "../model/session/schema/events.ts";
import { isOpen } from "../model/turn/turn.ts";
import { invariant, law } from "./law.ts";
import { billsAreDebited, startsOnlyWithFunds, wrapUpComesOnce } from "./session/budget-monitors.ts";
import { neverInsideBatch } from "./session/call-monitors.ts";
import {
  answersNeedTests,
  readsAfterWriting,
  readsBeforeWriting,
  tasksReportOnce,
  testsSeeFinalTree,
} from "./session/errand-monitors.ts";
import { endsWithin, Habits } from "./session/habits.ts";
import { longRun, longRunOpeningOf } from "./session/long-run-world.ts";
import type { Monitor } from "./session/monitor.ts";
import { allOf, monitoredFrom } from "./session/monitored.ts";
import { awaitsReport, clockAt, nextAlarm } from "./session/moves.ts";
import * as sessionLaws from "./session.ts";

const monitored = monitoredFrom(longRunOpeningOf);

export const nothing_starts_on_spent_budget = invariant(
  longRun,
  monitored(
    "no request and no summary starts while a budget bars it, counting what the same record has debited",
    startsOnlyWithFunds,
  ),
);

export const every_bill_is_debited = invariant(
  longRun,
  monitored(
    "the record that holds a bill or a tool's tokens debits each budget by exactly that, and nothing else is debited",
    billsAreDebited,
  ),
);

export const compaction_stays_out_of_batches = invariant(
  longRun,
  monitored(
    "the context is not measured, summarised or compacted while a call has no result",
    neverInsideBatch(({ type }) => type.startsWith("context.")),
  ),
);

export const tree_is_read_before_the_first_write = invariant(
  longRun,
  monitored(
    "a turn's first reading of the tree is taken once, only when a call that can write is waiting, and before it starts",
    readsBeforeWriting,
  ),
);

export const tree_is_read_after_the_last_write = invariant(
  longRun,
  monitored(
    "a turn that has read the tree ends only after a reading that began after its last writing call and the last end of a job",
    readsAfterWriting,
  ),
);

export const wrap_up_is_told_once = invariant(
  longRun,
  monitored(
    "a run is told to wrap up at most once, only near a limit, and before any round that starts near one",
    wrapUpComesOnce,
  ),
);

export const answered_only_with_accepted_tests = invariant(
  longRun,
  monitored(
    "under verification a turn is answered only if its tests, run since the tree was last seen to change, passed or were red already",
    answersNeedTests,
  ),
);

export const nothing_writes_after_the_last_verification = invariant(
  longRun,
  monitored(
    "under verification a turn is answered only if no job or subagent is left, and the tests accepted the tree after the last call or job that could write",
    testsSeeFinalTree,
  ),
);

export const errand_reports_once = invariant(
  longRun,
  monitored(
    "one errand runs at a time, and it reports or is abandoned exactly once, before the next request and the turn's end",
    tasksReportOnce,
  ),
);

/** Replay has each of these monitors already, under its own name. */
const { monitor: _, ...everySessionLaw } = monitored(
  "every session law that has a monitor also holds with the rules of long runs on",
  allOf(Object.values(sessionLaws).flatMap((it) => ("monitor" in it ? [it.monitor as Monitor] : []))),
);

export const long_run_keeps_the_session_laws = invariant(longRun, everySessionLaw);

export const long_run_decides_every_input = invariant(longRun, {
  says: "no input of a long run makes the rules throw, or make an event that the journal would refuse",
  ghost: z.boolean(),
  start: () => true,
  track: ({ step }) => step.decided?.events.every((event) => Event.safeParse(event).success) ?? true,
  holds: ({ ghost: areValid }) => areValid,
});

export const long_run_awaits_something = invariant(longRun, {
  says: "an open turn of a long run always awaits a report or an alarm, and an alarm that falls due decides something",
  holds: ({ state: { session, now } }) => {
    const at = Math.max(now, nextAlarm(session));
    if (at < Infinity) return decide(session, clockAt(session, at)).length > 0;
    return !isOpen(session.phase) || awaitsReport(session);
  },
});

export const long_run_ends = law({
  says: "an unattended long run ends within 100 reports, where the provider and each errand keep to any one way of reporting",
  forAll: { habits: Habits },
  holds: ({ habits }) => endsWithin(100, habits),
});
