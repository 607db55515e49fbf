// Monitors of a parent's children.

import { addUsage } from "../../model/common/usage.ts";
import { configOf } from "../../model/session/lookup.ts";
import type { Event, EventOf } from "../../model/session/schema/events.ts";
import { subagentJobs, subagentLimitsOf } from "../../model/session/subagent-lookup.ts";
import { mergePlan } from "../../model/subagents/merge.ts";
import { same } from "../law.ts";
import { BROKEN, endsTurn, type Monitor, without } from "./monitor.ts";

function assigns(event: Event): event is EventOf<"child.spawned" | "child.reassigned"> {
  return event.type === "child.spawned" || event.type === "child.reassigned";
}

/** Remembers each assignment, by its job, until that has ended. */
export const reportsOnce: Monitor<Record<string, "assigned" | "working" | "reported">> = {
  start: {},
  see(stages, event) {
    if (assigns(event))
      return event.data.job_id in stages ? BROKEN : { ...stages, [event.data.job_id]: "assigned" };
    const { type, data, next } = event;
    switch (type) {
      case "job.started": {
        const isAssigned = stages[data.job_id] === "assigned";
        if (isAssigned !== (next.jobs?.[data.job_id]?.child !== undefined)) return BROKEN;
        return isAssigned ? { ...stages, [data.job_id]: "working" } : stages;
      }
      case "child.reported":
        return stages[data.job_id] === "working" ? { ...stages, [data.job_id]: "reported" } : BROKEN;
      case "job.ended":
        if (!(data.job_id in stages)) return stages;
        return stages[data.job_id] === "reported" ? without(stages, data.job_id) : BROKEN;
      case "session.forked":
        return {};
      default:
        return stages;
    }
  },
  rest(stages, { input }) {
    if (input.type === "report" && input.work in stages) return BROKEN;
    return Object.values(stages).every((stage) => stage === "working") ? stages : BROKEN;
  },
};

/** Remembers whether each child is at work. A child is never forgotten, as it must never be made again. */
export const spawnsOnce: Monitor<Record<string, boolean>> = {
  start: {},
  see(atWork, { type, data }) {
    switch (type) {
      case "child.spawned":
        return data.child_id in atWork ? BROKEN : { ...atWork, [data.child_id]: true };
      case "child.reassigned":
        return atWork[data.child_id] === false ? { ...atWork, [data.child_id]: true } : BROKEN;
      case "child.reported":
        return { ...atWork, [data.child_id]: false };
      case "session.forked":
        return {};
      default:
        return atWork;
    }
  },
};

export const startsWithinLimits: Monitor<null> = {
  start: null,
  see(_, event, before, input) {
    if (!assigns(event)) return null;
    const config = configOf(before);
    const { maxDepth, maxAtOnce } = subagentLimitsOf(config);
    const hasRoom = input.type === "assign" && input.running < maxAtOnce;
    return hasRoom && (config.origin?.depth ?? 0) < maxDepth ? null : BROKEN;
  },
  rest(_, { before, input, events }) {
    if (input.type !== "assign" || subagentJobs(before).some(({ child }) => child.id === input.child_id))
      return null;
    return events.some((event) => assigns(event) || event.type === "child.refused") ? null : BROKEN;
  },
};

/** The children that have yet to report, by their jobs. */
type Unreported = Readonly<Record<string, { asleep: boolean; stop: "none" | "cancelled" | "stalled" }>>;

function unreportedAfter(children: Unreported, event: Event): Unreported {
  if (assigns(event)) return { ...children, [event.data.job_id]: { asleep: false, stop: "none" } };
  const { type, data } = event;
  const changed = (job: string, change: Partial<Unreported[string]>): Unreported => {
    const child = children[job];
    return child === undefined ? children : { ...children, [job]: { ...child, ...change } };
  };
  switch (type) {
    case "child.interrupted":
    case "child.resumed":
      return changed(data.job_id, { asleep: type === "child.interrupted" });
    case "job.stopping":
      return changed(data.job_id, { stop: data.reason === "stalled" ? "stalled" : "cancelled" });
    case "child.reported":
      return without(children, data.job_id);
    case "session.forked":
      return {};
    default:
      return children;
  }
}

export const stopCascades: Monitor<Unreported> = {
  start: {},
  see(children, event, before) {
    // A rewind stops only the children that it takes out of the conversation.
    const endsStop = endsTurn(event) && before.stopping !== null && before.stopping.reason !== "rewind";
    if (endsStop && Object.values(children).some(({ asleep }) => !asleep)) return BROKEN;
    return unreportedAfter(children, event);
  },
  rest(children, { input, events }) {
    const stopsTurn = events.some(({ type, data }) => type === "turn.stopping" && data.reason !== "rewind");
    if (!stopsTurn && input.type !== "cancel" && input.type !== "close") return children;
    const isSettled = Object.values(children).every(({ asleep, stop }) =>
      asleep ? input.type === "close" : stop !== "none",
    );
    return isSettled ? children : BROKEN;
  },
};

const GOING_ON = new Set<Event["type"]>(["turn.started", "turn.resumed"]);

export const sleepsUntilResumed: Monitor<Unreported> = {
  start: {},
  see(children, event) {
    const isWokenTwice = event.type === "child.resumed" && !children[event.data.job_id]?.asleep;
    return isWokenTwice ? BROKEN : unreportedAfter(children, event);
  },
  rest(children, { input, events }) {
    const all = Object.values(children);
    if (input.type === "open") return all.every(({ asleep }) => asleep) ? children : BROKEN;
    const goesOn = input.type === "resume" || events.some(({ type }) => GOING_ON.has(type));
    return goesOn && all.some(({ asleep }) => asleep) ? BROKEN : children;
  },
};

/** It follows a record only when that is over, since it asks how a child stood before its report. */
export const wakesItsParent: Monitor<Unreported> = {
  start: {},
  see: (children) => children,
  rest(children, { before, input, events }) {
    if (input.type === "report") {
      const isMailed = events.some(({ type, data }) => type === "job.ended" && data.mailed);
      const movesOn = events.some(({ next }) => next.phase !== undefined);
      if (isMailed && before.phase === "waiting_for_jobs" && !movesOn) return BROKEN;

      const isIdle = before.phase === "answered" && input.turnId !== null;
      const wakes = isMailed && isIdle && children[input.work]?.stop !== "cancelled";
      if (wakes !== events.some(({ type }) => type === "turn.started")) return BROKEN;
    }
    return events.reduce(unreportedAfter, children);
  },
};

/** Remembers the job whose hand-back this record has journaled. */
export const handsBackFirst: Monitor<string | null> = {
  start: null,
  see(merged, { type, data }, _, input) {
    if (type !== "child.merged" && type !== "child.reported") return merged;
    if (input.type !== "report" || input.work !== data.job_id) return BROKEN;
    const steps = input.child.handBack?.facts.map((path) => mergePlan(path));
    if (type === "child.merged") return merged === null && same(steps, data.steps) ? data.job_id : BROKEN;
    return steps === undefined || merged === data.job_id ? null : BROKEN;
  },
  rest: (merged) => (merged === null ? merged : BROKEN),
};

export const namesKeptWork: Monitor<null> = {
  start: null,
  see: () => null,
  rest(_, { input, events }) {
    const has = (wanted: Event["type"]): boolean => events.some(({ type }) => type === wanted);
    const isUnfinished =
      input.type === "report" && input.child.unfinished !== undefined && has("child.reported");
    return has("child.kept_aside") === isUnfinished && !(isUnfinished && has("child.merged")) ? null : BROKEN;
  },
};

export const usageCountsOnce: Monitor<null> = {
  start: null,
  see(_, { type, next }, before, input) {
    if (input.type !== "report") return null;
    if (type === "budget.debited") return BROKEN;
    const total = type === "child.reported" ? addUsage(before.usage, input.child.usage) : before.usage;
    return same(next.usage ?? before.usage, total) ? null : BROKEN;
  },
};
