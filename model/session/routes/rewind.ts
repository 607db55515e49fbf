// Routes a rewind, a fork and the leaving of a fork's source through the rewind rule.

import { NO_USAGE } from "../../common/usage.ts";
import { isOrphan, phaseAfterRewind, rewindAnswers, rewindJob } from "../../turn/rewind.ts";
import { isOpen } from "../../turn/turn.ts";
import type { Decision } from "../decision.ts";
import { blockingWait, capOf, jobsWhere, liveJobs, resetSlots, summariesOf } from "../lookup.ts";
import { leftBehind } from "../rewind-target.ts";
import type { DataOf } from "../schema/events.ts";
import type { InputOf, Past } from "../schema/inputs.ts";
import { type Next, type OptionalSlots, type SessionState, UNASSIGNED } from "../schema/state.ts";
import { endJob } from "./jobs.ts";
import { NO_RESULT, settleCall } from "./results.ts";

function removing(table: object): Record<string, null> {
  return Object.fromEntries(Object.keys(table).map((key) => [key, null]));
}

/** Assigns the conversation as it was, less whatever was in flight then. */
function restoreConversation(state: SessionState, { conversation }: Past): Next {
  const calls = Object.entries(conversation.calls).map(([id, { approval: _, ...call }]) => [
    id,
    { ...call, startedAt: null },
  ]);
  return {
    ...resetSlots(state, Object.keys(UNASSIGNED) as (keyof OptionalSlots)[]),
    ...conversation,
    phase: phaseAfterRewind(conversation.phase),
    request: null,
    stopping: null,
    ...resetSlots(conversation, ["errand", "compacting", "ending", "blocked"]),
    calls: { ...removing(state.calls), ...Object.fromEntries(calls) },
    mail: { ...removing(state.mail), ...conversation.mail },
  };
}

/** They may well have run since, so none is run again. */
function closeBatch(decision: Decision): void {
  for (const id of Object.keys(decision.state.calls)) {
    settleCall(decision, id, "rewind", {
      ...NO_RESULT,
      success: false,
      status: "interrupted",
      cause: "rewound",
    });
  }
}

/** Tells the model of the end of a job that the restored conversation last saw running. */
function recall(decision: Decision, data: DataOf<"job.recalled">): void {
  const { job_id: id, tool_name: name, status, result } = data;
  const mail = { [decision.nextSequence]: { kind: "job", id, name, status, result } } as const;
  decision.emit({ type: "job.recalled", rule: "rewind", data, next: { mail } });
}

function orphansOf(state: SessionState, committedThrough: number): string[] {
  return jobsWhere(state, (open) => isOrphan(committedThrough, open));
}

function stopOrphans(decision: Decision, committedThrough: number): void {
  for (const [id, open] of Object.entries(decision.state.jobs)) {
    const cap = capOf(decision.config, open);
    const { state: job, signal } = rewindJob(cap, committedThrough, open, decision.now);
    if (signal === null) continue;
    const data = { job_id: id, reason: "rewind" } as const;
    decision.emit({ type: "job.stopping", rule: "rewind", data, next: { jobs: { [id]: { ...open, job } } } });
    if (open.interrupted) endJob(decision, id, null);
  }
}

export function rewindSession(decision: Decision, { past }: InputOf<"rewind">): void {
  const { state, now } = decision;
  if (isOpen(state.phase)) throw new Error("a turn must end before it is rewound");
  const orphans = orphansOf(state, past.committedThrough);
  // The model hears of a job's end only if the restored conversation knows the job.
  const jobs = Object.entries(state.jobs).map(([id, open]) => [
    id,
    { ...open, dismissed: !past.knownJobs.includes(id) },
  ]);
  decision.emit({
    type: "session.rewound",
    rule: "rewind",
    data: { to: past.to, orphans },
    next: {
      ...restoreConversation(state, past),
      jobs: Object.fromEntries(jobs),
      rewinding: { since: now, orphans },
    },
  });
  closeBatch(decision);
  for (const ended of past.endedJobs) recall(decision, ended);
  stopOrphans(decision, past.committedThrough);
}

/** The state is the source's, after the record that holds the target. */
export function forkSession(decision: Decision, { name, from, past }: InputOf<"fork">): void {
  const { state } = decision;
  decision.emit({
    type: "session.forked",
    rule: "rewind",
    data: { name, from, to: past.to },
    next: {
      ...restoreConversation(state, past),
      jobs: removing(state.jobs),
      ...(state.nestedCalls && { nestedCalls: removing(state.nestedCalls) }),
      rewinding: null,
      usage: NO_USAGE,
    },
  });
  closeBatch(decision);
  for (const ended of past.endedJobs) recall(decision, ended);
  for (const job of summariesOf(state, past.knownJobs)) recall(decision, leftBehind(job));
}

/** The caller has moved to a fork. This conversation stays as it is, so it is told of the jobs' ends. */
export function leaveForFork(decision: Decision, { fork: id, committedThrough }: InputOf<"leave">): void {
  const orphans = orphansOf(decision.state, committedThrough);
  const next = { rewinding: { since: decision.now, orphans } };
  decision.emit({ type: "session.left", rule: "rewind", data: { fork: id, orphans }, next });
  stopOrphans(decision, committedThrough);
}

export function pollRewind(decision: Decision): void {
  const { rewinding, jobs } = decision.state;
  if (rewinding === null) return;
  const stopping = rewinding.orphans.filter((id) => id in jobs);
  const awaited = liveJobs(decision.state).filter((id) => stopping.includes(id));
  if (!rewindAnswers(blockingWait(decision.config, rewinding.since), decision.now, awaited.length)) return;
  decision.emit({
    type: "rewind.completed",
    rule: "rewind",
    data: { stopped_jobs: rewinding.orphans.filter((id) => !(id in jobs)), stopping_jobs: stopping },
    next: { rewinding: null },
  });
}
