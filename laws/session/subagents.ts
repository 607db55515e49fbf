// A parent's subagents.
import { addUsage } from "../../model/common/usage.ts";
import type { Event, EventOf } from "../../model/session/schema/events.ts";
import { mergePlan } from "../../model/subagents/merge.ts";
import { same } from "../law.ts";
import { sessionLaw } from "../session-law.ts";
import { endsTurn, settingsOf, startsRun, without } from "./reading.ts";

function assigns(event: Event): event is EventOf<"child.spawned" | "child.reassigned"> {
  return event.type === "child.spawned" || event.type === "child.reassigned";
}

/** Remembers each assignment, by its job, until that has ended. */
export const assignment_reports_exactly_once = sessionLaw<
  Record<string, "assigned" | "working" | "reported">
>({
  says: "each assignment of a child is held by one job, and reports exactly once, in the record that ends that job",
  reads: "records",
  start: {},
  holds(stages, event) {
    if (assigns(event)) return !(event.data.job_id in stages);
    const { type, data, next } = event;
    if (type === "job.started")
      return (stages[data.job_id] === "assigned") === (next.jobs?.[data.job_id]?.child !== undefined);
    if (type === "child.reported") return stages[data.job_id] === "working";
    return type !== "job.ended" || (stages[data.job_id] ?? "reported") === "reported";
  },
  track(stages, event) {
    if (assigns(event)) return { ...stages, [event.data.job_id]: "assigned" };
    const { type, data } = event;
    if (type === "job.started" && stages[data.job_id] === "assigned")
      return { ...stages, [data.job_id]: "working" };
    if (type === "child.reported") return { ...stages, [data.job_id]: "reported" };
    if (type === "job.ended") return without(stages, data.job_id);
    return type === "session.forked" ? {} : stages;
  },
  holdsAfter: (stages, { input }) =>
    !(input.type === "report" && input.work in stages) &&
    Object.values(stages).every((stage) => stage === "working"),
});

/** Remembers whether each child is at work. A child is never forgotten, as it must never be made again. */
export const no_child_is_spawned_twice = sessionLaw<Record<string, boolean>>({
  says: "a child is spawned once, and gets a further assignment only when it has reported",
  reads: "records",
  start: {},
  holds(atWork, { type, data }) {
    if (type === "child.spawned") return !(data.child_id in atWork);
    return type !== "child.reassigned" || atWork[data.child_id] === false;
  },
  track(atWork, event) {
    if (assigns(event)) return { ...atWork, [event.data.child_id]: true };
    if (event.type === "child.reported") return { ...atWork, [event.data.child_id]: false };
    return event.type === "session.forked" ? {} : atWork;
  },
});

export const child_starts_within_the_limits = sessionLaw({
  says: "a child is set to work only within the depth and the children at once, and is otherwise refused aloud",
  reads: "records",
  holds(_, event, before, input) {
    if (!assigns(event)) return true;
    const config = settingsOf(before);
    if (config.children === undefined) return false;
    const { maxDepth, maxAtOnce } = config.children;
    return input.type === "assign" && input.running < maxAtOnce && (config.origin?.depth ?? 0) < maxDepth;
  },
  holdsAfter: (_, { before, input, events }) =>
    input.type !== "assign" ||
    Object.values(before.jobs).some(({ child }) => child?.id === input.child_id) ||
    events.some((event) => assigns(event) || event.type === "child.refused"),
});

/** The children that have yet to report, by their jobs. */
type Unreported = Readonly<Record<string, { asleep: boolean; stop: "none" | "cancelled" | "stalled" }>>;

function changed(children: Unreported, job: string, change: Partial<Unreported[string]>): Unreported {
  const child = children[job];
  return child === undefined ? children : { ...children, [job]: { ...child, ...change } };
}

function unreportedAfter(children: Unreported, event: Event): Unreported {
  if (assigns(event)) return { ...children, [event.data.job_id]: { asleep: false, stop: "none" } };
  const { type, data } = event;
  switch (type) {
    case "child.interrupted":
    case "child.resumed":
      return changed(children, data.job_id, { asleep: type === "child.interrupted" });
    case "job.stopping":
      return changed(children, data.job_id, { stop: data.reason === "stalled" ? "stalled" : "cancelled" });
    case "child.reported":
      return without(children, data.job_id);
    case "session.forked":
      return {};
    default:
      return children;
  }
}

const allAsleep = (children: Unreported): boolean => Object.values(children).every(({ asleep }) => asleep);

export const cancellation_cascades = sessionLaw<Unreported>({
  says: "a cancel stops every child, and a close or a timeout every live one; the turn ends only when its live children have reported",
  reads: "records",
  start: {},
  // A rewind stops only the children that it takes out of the conversation.
  holds: (children, event, { stopping }) =>
    stopping === null || stopping.reason === "rewind" || !endsTurn(event) || allAsleep(children),
  track: unreportedAfter,
  holdsAfter(children, { input, events }) {
    const stopsTurn = events.some(({ type, data }) => type === "turn.stopping" && data.reason !== "rewind");
    if (!stopsTurn && input.type !== "cancel" && input.type !== "close") return true;
    return Object.values(children).every(({ asleep, stop }) =>
      asleep ? input.type === "close" : stop !== "none",
    );
  },
});

export const child_sleeps_until_its_parent_goes_on = sessionLaw<Unreported>({
  says: "a new owner puts every child to sleep and starts none, and each is resumed once when its parent goes on",
  reads: "records",
  start: {},
  holds: (children, { type, data }) => type !== "child.resumed" || children[data.job_id]?.asleep === true,
  track: unreportedAfter,
  holdsAfter(children, { before, input, events }) {
    if (input.type === "open") return allAsleep(children);
    // A turn that is being closed does not go on.
    if (input.type === "resume" && before.stopping?.reason === "close")
      return !events.some(({ type }) => type === "child.resumed");
    const continues = input.type === "resume" || events.some(startsRun);
    return !continues || Object.values(children).every(({ asleep }) => !asleep);
  },
});

/** It tracks a record only when that is over, since it asks how a child stood before its report. */
export const report_wakes_its_parent = sessionLaw<Unreported>({
  says: "a mailed report ends its parent's wait, and starts a turn exactly when the parent has answered, stays open and has not cancelled the child",
  reads: "records",
  start: {},
  holdsAfter(children, { before, input, events }) {
    if (input.type !== "report") return true;
    const isMailed = events.some(({ type, data }) => type === "job.ended" && data.mailed);
    const movesOn = events.some(({ next }) => next.phase !== undefined);
    if (isMailed && before.phase === "waiting_for_jobs" && !movesOn) return false;

    const isIdle = before.phase === "answered" && input.turnId !== null;
    const wakes = isMailed && isIdle && children[input.work]?.stop !== "cancelled";
    return wakes === events.some(({ type }) => type === "turn.started");
  },
  trackAfter: (children, { events }) => events.reduce(unreportedAfter, children),
});

/** Remembers the job whose hand-back this record has journaled. */
export const hand_back_precedes_its_report = sessionLaw<string | null>({
  says: "a hand-back is journaled once, with the merge plan's step for each path, before its report and in the same record",
  reads: "records",
  start: null,
  holds(merged, { type, data }, _, input) {
    if (type !== "child.merged" && type !== "child.reported") return true;
    if (input.type !== "report" || input.work !== data.job_id) return false;
    const steps = input.child.handBack?.facts.map((path) => mergePlan(path));
    if (type === "child.merged") return merged === null && same(steps, data.steps);
    return steps === undefined || merged === data.job_id;
  },
  track(merged, { type, data }) {
    if (type === "child.merged") return data.job_id;
    return type === "child.reported" ? null : merged;
  },
  holdsAfter: (merged) => merged === null,
});

export const kept_work_is_named = sessionLaw({
  says: "a subagent's unfinished work is named in the record of its report, and that record merges nothing",
  reads: "records",
  holdsAfter(_, { input, events }) {
    const has = (wanted: Event["type"]): boolean => events.some(({ type }) => type === wanted);
    const isUnfinished =
      input.type === "report" && input.child.unfinished !== undefined && has("child.reported");
    return has("child.kept_aside") === isUnfinished && !(isUnfinished && has("child.merged"));
  },
});

export const child_usage_counts_once = sessionLaw({
  says: "a report adds the child's usage to its parent's totals once, and debits no budget, since the child has",
  reads: "records",
  holds(_, { type, next }, before, input) {
    if (input.type !== "report") return true;
    const total = type === "child.reported" ? addUsage(before.usage, input.child.usage) : before.usage;
    return type !== "budget.debited" && same(next.usage ?? before.usage, total);
  },
});
