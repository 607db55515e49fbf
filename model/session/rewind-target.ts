// What a rewind or a fork goes back to: the conversation at an earlier event, and what has become of the
// jobs that were running then. It is folded from recorded events, and arrives as part of the input.

import { evolve, NEW_SESSION } from "./evolve.ts";
import { conversationOf } from "./lookup.ts";
import { NO_RESULT } from "./routes/results.ts";
import type { DataOf, Event } from "./schema/events.ts";
import type { Past } from "./schema/inputs.ts";
import type { SessionState } from "./schema/state.ts";

type Recalled = DataOf<"job.recalled">;
type JobIdentity = Pick<Recalled, "job_id" | "owner" | "tool_name" | "arguments">;

export interface RewindTarget {
  past: Past;
  /** The known jobs that were still running at the last event seen. */
  running: JobIdentity[];
}

export const SESSION_START: RewindTarget = {
  past: {
    to: 0,
    committedThrough: 0,
    conversation: conversationOf(NEW_SESSION),
    knownJobs: [],
    endedJobs: [],
  },
  running: [],
};

/** Picks out the identity, since a recalled job's schema takes no other fields. */
function identityOf(job: JobIdentity): JobIdentity {
  return { job_id: job.job_id, owner: job.owner, tool_name: job.tool_name, arguments: job.arguments };
}

export function leftBehind(job: JobIdentity): Recalled {
  return { ...identityOf(job), status: "lost", left_behind: true, result: NO_RESULT };
}

function recalledFrom(end: DataOf<"job.ended">): Recalled {
  // The usage was charged when the job ended.
  const { success: _s, duration_ms: _d, written_bytes: _w, mailed: _m, usage: _u, ...fields } = end;
  const { job_id, owner, tool_name, arguments: input, status, ...result } = fields;
  return { job_id, owner, tool_name, arguments: input, status, left_behind: false, result };
}

/** The jobs whose ends the model would be told of. */
function jobsKnownIn({ jobs }: SessionState): JobIdentity[] {
  return Object.entries(jobs)
    .filter(([, open]) => !open.dismissed)
    .map(([job_id, open]) => identityOf({ ...open, job_id, tool_name: open.name }));
}

/** A defective reply is never separated from its reminder, or a request could end with the model's own message. */
function eventsKept(events: readonly Event[], named: number): number {
  const reminder = events.findIndex(({ type }) => type === "input.reminder");
  return Math.max(named, reminder + 1);
}

/** Jobs that ended by the target, but whose ends only the rest of its record would have told the model. */
function undeliveredEnds(target: Event | undefined, later: readonly Event[]): Recalled[] {
  return later.flatMap(({ type, data }) => {
    if (type === "job.recalled") return [data];
    if (type !== "tool.completed" || data.job_status === undefined || target?.type !== "job.ended") return [];
    return target.data.job_id === data.job_id && !target.data.mailed ? [recalledFrom(target.data)] : [];
  });
}

/** `events` are those of the record that holds the target, and `before` is the state before it. */
export function rewindTargetAt(before: SessionState, events: readonly Event[], target: number): RewindTarget {
  const kept = events.slice(0, eventsKept(events, target - before.sequence));
  const later = events.slice(kept.length);
  const atTarget = kept.reduce(evolve, before);

  const startedLater = later.flatMap(({ type, data }) => (type === "job.started" ? [identityOf(data)] : []));
  const running = [...jobsKnownIn(atTarget), ...startedLater];
  const endedJobs = undeliveredEnds(kept.at(-1), later);
  const past = {
    to: atTarget.sequence,
    committedThrough: before.sequence + events.length,
    conversation: conversationOf(atTarget),
    knownJobs: [...endedJobs, ...running].map((job) => job.job_id),
    endedJobs,
  };
  return later.reduce(trackJobEnds, { past, running });
}

function endsAt({ type, data }: Event, running: readonly JobIdentity[]): Recalled[] {
  if (type === "session.forked") return running.map(leftBehind);
  const isKnownEnd = type === "job.ended" && running.some((job) => job.job_id === data.job_id);
  return isKnownEnd ? [recalledFrom(data)] : [];
}

/** Folded over the events after the target's record. */
export function trackJobEnds(target: RewindTarget, event: Event): RewindTarget {
  const { past, running } = target;
  const ended = endsAt(event, running);
  if (ended.length === 0) return target;
  return {
    past: { ...past, endedJobs: [...past.endedJobs, ...ended] },
    running: running.filter((job) => !ended.some((end) => end.job_id === job.job_id)),
  };
}
