// Promises about `decide` in a session with children, over every trace of their own small world.
import * as z from "zod";
import { admit } from "../model/permissions/admission.ts";
import { decide } from "../model/session/decide.ts";
import { admissionFacts } from "../model/session/routes/refusals.ts";
import { Event } from "../model/session/schema/events.ts";
import { isOpen } from "../model/turn/turn.ts";
import { invariant, law } from "./law.ts";
import { billsAreDebited } from "./session/budget-monitors.ts";
import {
  handsBackFirst,
  namesKeptWork,
  reportsOnce,
  sleepsUntilResumed,
  spawnsOnce,
  startsWithinLimits,
  stopCascades,
  usageCountsOnce,
  wakesItsParent,
} from "./session/child-monitors.ts";
import { AGENTS, PARENT, parent, parentOpeningOf } from "./session/child-world.ts";
import type { Monitor } from "./session/monitor.ts";
import { allOf, monitoredFrom } from "./session/monitored.ts";
import { awaitsReport, clockAt, nextAlarm } from "./session/moves.ts";
import * as sessionLaws from "./session.ts";

const monitored = monitoredFrom(parentOpeningOf);

export const assignment_reports_exactly_once = invariant(
  parent,
  monitored(
    "each assignment of a child is held by one job, and reports exactly once, in the record that ends that job",
    reportsOnce,
  ),
);

export const no_child_is_spawned_twice = invariant(
  parent,
  monitored("a child is spawned once, and gets a further assignment only when it has reported", spawnsOnce),
);

export const child_starts_within_the_limits = invariant(
  parent,
  monitored(
    "a child is set to work only within the depth and the children at once, and is otherwise refused aloud",
    startsWithinLimits,
  ),
);

export const cancellation_cascades = invariant(
  parent,
  monitored(
    "a cancel stops every child, and a close or a timeout every live one; the turn ends only when its live children have reported",
    stopCascades,
  ),
);

export const child_sleeps_until_its_parent_goes_on = invariant(
  parent,
  monitored(
    "a new owner puts every child to sleep and starts none, and each is resumed once when its parent goes on",
    sleepsUntilResumed,
  ),
);

export const report_wakes_its_parent = invariant(
  parent,
  monitored(
    "a mailed report ends its parent's wait, and starts a turn exactly when the parent has answered, stays open and has not cancelled the child",
    wakesItsParent,
  ),
);

export const hand_back_precedes_its_report = invariant(
  parent,
  monitored(
    "a hand-back is journaled once, with the merge plan's step for each path, before its report and in the same record",
    handsBackFirst,
  ),
);

export const kept_work_is_named = invariant(
  parent,
  monitored(
    "a subagent's unfinished work is named in the record of its report, and that record merges nothing",
    namesKeptWork,
  ),
);

export const child_usage_counts_once = invariant(
  parent,
  monitored(
    "a report adds the child's usage to its parent's totals once, and debits no budget, since the child has",
    usageCountsOnce,
  ),
);

/** Replay has each of these monitors already, under its own name. */
const { monitor: _, ...everySessionLaw } = monitored(
  "every session law that has a monitor also holds with children: so a report reaches the model at most once and, unless rewound away, is not lost",
  allOf([
    billsAreDebited as Monitor,
    ...Object.values(sessionLaws).flatMap((it) => ("monitor" in it ? [it.monitor as Monitor] : [])),
  ]),
);

export const parent_keeps_the_session_laws = invariant(parent, everySessionLaw);

export const parent_decides_every_input = invariant(parent, {
  says: "no input about children makes the rules throw or make an event that the journal would refuse, and a new owner leaves no turn open",
  ghost: z.boolean(),
  start: () => true,
  track: ({ step: { state, decided } }) =>
    decided === null ||
    (decided.events.every((event) => Event.safeParse(event).success) &&
      !(decided.input.type === "open" && isOpen(state.session.phase))),
  holds: ({ ghost: isSound }) => isSound,
});

export const parent_awaits_something = invariant(parent, {
  says: "a parent's open turn always awaits a report or an alarm, and an alarm that falls due decides something",
  holds: ({ state: { session, now } }) => {
    const at = Math.max(now, nextAlarm(session));
    if (at < Infinity) return decide(session, clockAt(session, at)).length > 0;
    return !isOpen(session.phase) || awaitsReport(session);
  },
});

export const read_only_parent_may_direct_children = law({
  says: "a read-only policy admits a call that only directs or awaits children, unless it denies the tool, and no other that may write",
  forAll: { children: z.enum(["directs", "awaits"]).optional(), isDenied: z.boolean() },
  holds: ({ children, isDenied }) => {
    const policy = [{ allowTools: null, denyTools: isDenied ? [AGENTS.name] : [], readOnly: true }];
    const config = { ...PARENT, rules: { ...PARENT.rules, policy } };
    const call = { name: AGENTS.name, intent: { kind: "run", narrowTo: null, children } } as const;
    const isAdmitted = admit(...admissionFacts(config, AGENTS, call)) === "admitted";
    return isAdmitted === (children !== undefined && !isDenied);
  },
});
