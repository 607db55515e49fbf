// Rewinds and forks.
import { evolve } from "../../../model/session/evolve.ts";
import { rewindTargetAt, SESSION_START, trackJobEnds } from "../../../model/session/rewind-target.ts";
import type { DataOf, Event } from "../../../model/session/schema/events.ts";
import type { Past } from "../../../model/session/schema/inputs.ts";
import {
  ConversationState,
  type OptionalSlots,
  type SessionState,
  UNASSIGNED,
} from "../../../model/session/schema/state.ts";
import { same } from "../../law.ts";
import type { SessionRecord } from "../../session-law.ts";
import {
  eventOf,
  has,
  hasBlockedLongEnough,
  isAskedToStop,
  isSuspended,
  jobIds,
  listing,
  shows,
} from "./facts.ts";
import { type Context, routeLaw } from "./form.ts";

function stopsLaterJobs(
  record: SessionRecord,
  type: "session.rewound" | "session.left",
  through: number,
): boolean {
  const { before, input, after } = record;
  const orphans = jobIds(before, ({ sequence }) => sequence > through);
  const event = eventOf(record, type);
  return (
    same(event?.data.orphans, orphans) &&
    same(event?.next.rewinding, { since: input.now, orphans }) &&
    jobIds(after, (job) => job.sequence > through && !isAskedToStop(job)).length === 0
  );
}

function awaitedOrphans({ rewinding, jobs }: SessionState): string[] {
  return (rewinding?.orphans ?? []).filter((id) => jobs[id] !== undefined && !isSuspended(jobs[id]));
}

export const rewind_stops_the_jobs_that_it_undoes = routeLaw({
  says: "a rewind, or a move to a fork, stops every job that started after its target, and answers when those have ended or the blocking budget has passed",
  on: {
    "rewind.completed"({ data }, { before, now }) {
      const { since = null, orphans = [] } = before.rewinding ?? {};
      const stopping_jobs = orphans.filter((id) => id in before.jobs);
      return (
        (awaitedOrphans(before).length === 0 || hasBlockedLongEnough(before, since, now)) &&
        shows(data, { stopping_jobs, stopped_jobs: orphans.filter((id) => !stopping_jobs.includes(id)) })
      );
    },
  },
  after: {
    rewind: (record) => stopsLaterJobs(record, "session.rewound", record.input.past.committedThrough),
    leave: (record) => stopsLaterJobs(record, "session.left", record.input.committedThrough),
  },
  inState: (state) => state.rewinding === null || awaitedOrphans(state).length > 0,
});

const SLOTS = Object.keys(ConversationState.shape) as (keyof ConversationState)[];
const IN_FLIGHT = ["blocked", "request", "stopping", "errand", "compacting", "ending"];
const AT_REST = ["idle", "answered", "failed", "limit", "cancelled"];

function bringsBack(event: Event, { before, input }: Context): boolean {
  if (input.type !== "rewind" && input.type !== "fork") return false;
  const { conversation } = input.past;
  const after = evolve(before, event);
  const held = Object.entries(conversation.calls).map(([id, call]) => [
    id,
    { ...call, startedAt: null, approval: undefined },
  ]);
  return SLOTS.every((slot) => {
    if (!(slot in before || slot in conversation)) return !(slot in after);
    if (slot === "calls") return same(after.calls, Object.fromEntries(held));
    if (slot === "phase")
      return after.phase === (AT_REST.includes(conversation.phase) ? conversation.phase : "interrupted");
    if (IN_FLIGHT.includes(slot)) return after[slot] === null;
    return same(
      after[slot],
      slot in conversation ? conversation[slot] : UNASSIGNED[slot as keyof OptionalSlots],
    );
  });
}

const NO_OUTPUT = { output: { produced_bytes: 0, kept_bytes: 0, dropped_bytes: 0 } };

function leftBehind({
  job_id,
  owner,
  tool_name,
  arguments: input,
}: DataOf<"job.restarted">): DataOf<"job.recalled"> {
  return { job_id, owner, tool_name, arguments: input, status: "lost", left_behind: true, result: NO_OUTPUT };
}

function recalls({ events, after }: SessionRecord, ends: DataOf<"job.recalled">[]): boolean {
  const told = events.filter((event) => event.type === "job.recalled");
  return (
    Object.keys(after.calls).length === 0 &&
    same(
      told.map(({ data }) => data),
      ends,
    ) &&
    told.every(({ data, next }) =>
      shows(Object.values(next.mail ?? {})[0], { kind: "job", id: data.job_id, status: data.status }),
    )
  );
}

export const rewind_brings_back_the_conversation = routeLaw({
  says: "a rewind or a fork brings back the conversation with nothing in flight, and the model hears what became of each job that it knew and of no other",
  on: { "session.rewound": bringsBack, "session.forked": bringsBack },
  after: {
    rewind: (record) =>
      recalls(record, record.input.past.endedJobs) &&
      Object.entries(record.after.jobs).every(
        ([id, job]) => job.dismissed !== record.input.past.knownJobs.includes(id),
      ),
    fork(record) {
      const { before, input, after } = record;
      const known = listing(before).filter(({ job_id }) => input.past.knownJobs.includes(job_id));
      return (
        recalls(record, [...input.past.endedJobs, ...known.map(leftBehind)]) &&
        has(record, "session.configured") === (input.latest !== null) &&
        shows(after, { jobs: {}, rewinding: null, nestedCalls: before.nestedCalls && {} })
      );
    },
  },
});

function recallOf(end: DataOf<"job.ended">): DataOf<"job.recalled"> {
  const {
    job_id,
    owner,
    tool_name,
    arguments: input,
    status,
    success,
    duration_ms,
    written_bytes,
    mailed,
    usage,
    ...result
  } = end;
  return { job_id, owner, tool_name, arguments: input, status, left_behind: false, result };
}

/** The jobs that the conversation at `target` knows, and the ends which it has missed by the end of the record. */
function jobsAt(events: readonly Event[], count: number, target: SessionState) {
  const last = events[count - 1];
  const running = listing(target, ({ dismissed }) => !dismissed).map(({ stopping: _, ...job }) => job);
  const missed: DataOf<"job.recalled">[] = [];
  for (const { type, data } of events.slice(count)) {
    if (type === "job.started")
      running.push({
        job_id: data.job_id,
        owner: data.owner,
        tool_name: data.tool_name,
        arguments: data.arguments,
      });
    if (type === "job.recalled") missed.push(data);
    const isTaken =
      type === "tool.completed" &&
      data.job_status &&
      last?.type === "job.ended" &&
      last.data.job_id === data.job_id;
    if (isTaken && !last.data.mailed) missed.push(recallOf(last.data));
  }
  const knownJobs = [...missed, ...running].map(({ job_id }) => job_id);
  const ends = events
    .slice(count)
    .flatMap(({ type, data }) =>
      type === "job.ended" && knownJobs.includes(data.job_id) ? [recallOf(data)] : [],
    );
  return {
    knownJobs,
    endedJobs: [...missed, ...ends],
    running: running.filter((job) => !ends.some(({ job_id }) => job_id === job.job_id)),
  };
}

const FORK = {
  type: "session.forked",
  rule: "rewind",
  data: { name: null, from: "", to: 0 },
  next: {},
} as const;

function isTargetTrue({ before, events }: SessionRecord, named: number): boolean {
  // A defective reply stays with its reminder.
  const count = Math.max(named, events.findIndex(({ type }) => type === "input.reminder") + 1);
  const state = events.slice(0, count).reduce(evolve, before);
  const target = rewindTargetAt(before, events, before.sequence + named);
  const { running, ...jobs } = jobsAt(events, count, state);
  const conversation = Object.fromEntries(SLOTS.map((slot) => [slot, state[slot]]));
  const past = {
    to: state.sequence,
    committedThrough: before.sequence + events.length,
    conversation,
    ...jobs,
  };
  return (
    same<unknown>(target, { past, running }) &&
    same(trackJobEnds(target, FORK).past.endedJobs, [...jobs.endedJobs, ...running.map(leftBehind)])
  );
}

const START: Partial<Past> = { to: 0, committedThrough: 0, knownJobs: [], endedJobs: [] };

export const any_event_can_be_a_target = routeLaw({
  says: "the target of a rewind is the conversation just after that event, with every job that it knows and each end that it would miss",
  worlds: ["calls", "replies", "no_waiting", "rewind_into_waits", "rewind_to_reports", "rewind_past_a_fork"],
  after: { create: () => shows(SESSION_START.past, START) },
  afterAny: (record) => record.events.every((_, index) => isTargetTrue(record, index + 1)),
});
