// Monitors of jobs, and of stopping.

import { configOf, traitsOf } from "../../model/session/lookup.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { BROKEN, deliveredBy, endsTurn, type Monitor, restoredBy, without } from "./monitor.ts";

function holdsChild({ jobs }: SessionState, job: string): boolean {
  return jobs[job]?.child !== undefined;
}

export const endsOnce: Monitor<string[]> = {
  start: [],
  see(open, { type, data }) {
    switch (type) {
      case "job.started":
        return open.includes(data.job_id) ? BROKEN : [...open, data.job_id];
      case "job.detached":
      case "job.stopping":
      case "job.killing":
      case "job.interrupted":
      case "job.restarted":
        return open.includes(data.job_id) ? open : BROKEN;
      case "job.ended":
        return open.includes(data.job_id) ? open.filter((id) => id !== data.job_id) : BROKEN;
      case "session.forked":
        return [];
      default:
        return open;
    }
  },
  rest(open, { before, input, events }) {
    // A child is a durable session, and an interrupted job runs again. No other job outlives the engine.
    const survives = (id: string) =>
      holdsChild(before, id) ||
      before.jobs[id]?.interrupted ||
      events.some(({ type, data }) => type === "job.interrupted" && data.job_id === id);
    const isOver = (id: string) =>
      input.type === "open" ? !survives(id) : "work" in input && input.work === id;
    return open.some(isOver) ? BROKEN : open;
  },
};

/** No safe job is lost while its turn and its model still want it. */
export const safeJobSurvives: Monitor<null> = {
  start: null,
  see(_, { type, data }, before, input) {
    if (type !== "job.ended" && type !== "job.restarted") return null;
    const open = before.jobs[data.job_id];
    const isSafe = data.owner === "model" && traitsOf(configOf(before), data.tool_name)?.replay === "safe";
    const isWanted = open !== undefined && !open.dismissed && open.job.stop.phase === "running";
    if (type === "job.restarted") return isSafe && isWanted && open.interrupted ? null : BROKEN;
    // A policy that has changed since the job started may refuse it.
    const hasPolicy = (configOf(before).rules.policy?.length ?? 0) > 0;
    const isOwed =
      input.type === "open" && input.rerunsJobs && isSafe && isWanted && !open.child && !hasPolicy;
    return isOwed ? BROKEN : null;
  },
};

/** The jobs whose ends this result holds: the one that the jobs tool took, or the reports that were collected. */
export function endsHandedOver({ type, data }: Event): string[] {
  if (type !== "tool.completed") return [];
  const taken = data.job_status !== undefined && data.job_id !== undefined ? [data.job_id] : [];
  return [...taken, ...(data.collected ?? [])];
}

function keeping<Value>(table: Record<string, Value>, kept: (value: Value) => boolean) {
  if (Object.values(table).every(kept)) return table;
  return Object.fromEntries(Object.entries(table).filter(([, value]) => kept(value)));
}

/** Remembers the ends not yet told, each with the sequence of its letter if it has one. */
export const toldAtMostOnce: Monitor<Record<string, number | null>> = {
  start: {},
  see(untold, event, before) {
    const { type, data } = event;
    const restored = restoredBy(event)?.mail.flatMap(([sequence, letter]) =>
      letter.kind === "job" ? [[letter.id, sequence]] : [],
    );
    if (restored !== undefined) return Object.fromEntries(restored);
    if (type === "job.recalled")
      return data.job_id in untold ? BROKEN : { ...untold, [data.job_id]: before.sequence + 1 };
    if (type === "job.ended") return { ...untold, [data.job_id]: data.mailed ? before.sequence + 1 : null };
    const delivered = deliveredBy(event);
    if (delivered !== null) {
      const letters = delivered.flatMap((sequence) => before.mail[sequence] ?? []);
      if (letters.some((letter) => letter.kind === "job" && !untold[letter.id])) return BROKEN;
      return keeping(untold, (letter) => letter === null || !delivered.includes(letter));
    }
    let left = untold;
    for (const job of endsHandedOver(event)) {
      if (!(job in left)) return BROKEN;
      left = without(left, job);
    }
    return left;
  },
  // An end without a letter can be handed over only by the decision that saw it.
  rest: (untold) => keeping(untold, (letter) => letter !== null),
};

export const toldUnlessCancelled: Monitor<Record<string, "cancelled" | "owed">> = {
  start: {},
  see(jobs, event, before, input) {
    const { type, data } = event;
    if (type === "session.forked") return {};
    if (type === "session.rewound" && input.type === "rewind") {
      const unknown = Object.keys(event.next.jobs ?? {}).filter((id) => !input.past.knownJobs.includes(id));
      return Object.fromEntries(unknown.map((id) => [id, "cancelled"]));
    }
    // A child that the model cancels still owes it a report.
    if (type === "job.stopping" && data.reason === "model" && !holdsChild(before, data.job_id))
      return { ...jobs, [data.job_id]: "cancelled" };
    if (type === "job.ended") {
      const isOwed = data.owner === "model" && !data.mailed && jobs[data.job_id] !== "cancelled";
      return isOwed ? { ...jobs, [data.job_id]: "owed" } : without(jobs, data.job_id);
    }
    return endsHandedOver(event).reduce((left, job) => without(left, job), jobs);
  },
  rest: (jobs) => (Object.values(jobs).includes("owed") ? BROKEN : jobs),
};

/** For each job, and for the turn, that has been asked to stop and not yet forced: when its grace ends. */
type Graces = Record<string, { until: number; askedAfter: number }>;

const TURN = "turn";

function forcedBy({ type, data }: Event): string | undefined {
  if (type === "turn.killing") return TURN;
  return type === "job.killing" ? data.job_id : undefined;
}

function gracesAfter(graces: Graces, event: Event, before: SessionState, now: number): Graces {
  const { type, data } = event;
  if (type === "session.forked") return {};
  if (type === "job.stopping" || type === "turn.stopping") {
    const grace = { until: now + configOf(before).rules.killGraceMs, askedAfter: before.sequence };
    return { ...graces, [type === "job.stopping" ? data.job_id : TURN]: grace };
  }
  // The crash that interrupts a child has killed whatever it ran.
  if (type === "job.ended" || type === "child.interrupted") return without(graces, data.job_id);
  const over = endsTurn(event) ? TURN : forcedBy(event);
  return over === undefined ? graces : without(graces, over);
}

export const killWaitsForGrace: Monitor<Graces> = {
  start: {},
  see(graces, event, before, { now }) {
    const forced = forcedBy(event);
    if (forced !== undefined && now < (graces[forced]?.until ?? Infinity)) return BROKEN;
    return gracesAfter(graces, event, before, now);
  },
};

export const killFollowsGrace: Monitor<Graces> = {
  start: {},
  see: (graces, event, before, { now }) => gracesAfter(graces, event, before, now),
  rest(graces, { before, input }) {
    // Even with no grace, the decision that asks does not also force.
    const askedEarlier = Object.values(graces).filter(({ askedAfter }) => askedAfter < before.sequence);
    return askedEarlier.some(({ until }) => until <= input.now) ? BROKEN : graces;
  },
};
