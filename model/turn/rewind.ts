// A rewind takes the conversation back to an earlier event, and undoes no effect. Jobs that started after
// that event are stopped, and the others continue.
import * as z from "zod";
import { type Cap, Job, type JobStep, jobStep } from "../calls/job.ts";
import { type Wait, waitPoll } from "../calls/wait.ts";
import { Count } from "../common/count.ts";
import type { Phase } from "./turn.ts";

/** A job, with the sequence of the event that started it. */
export const PlacedJob = z.strictObject({ sequence: Count, job: Job });
export type PlacedJob = z.infer<typeof PlacedJob>;

/** `committedThrough` is the last event of the record that holds the target: all of it was one commit. */
export function isOrphan(committedThrough: number, placed: PlacedJob): boolean {
  return placed.sequence > committedThrough;
}

export function rewindJob(cap: Cap, committedThrough: number, placed: PlacedJob, now: number): JobStep {
  if (isOrphan(committedThrough, placed)) return jobStep(cap, placed.job, { kind: "stop", now });
  return { state: placed.job, signal: null, ended: null };
}

/** A rewind answers when its orphans have ended, or when the blocking budget has passed. */
export function rewindAnswers(wait: Wait, now: number, orphansLeft: number): boolean {
  return waitPoll(wait, now, orphansLeft === 0) !== "wait";
}

/** What was in flight at the target is no longer running, so a turn that was open there must be resumed. */
export function phaseAfterRewind(atTarget: Phase): Phase {
  const atRest = ["idle", "answered", "failed", "limit", "cancelled"].includes(atTarget);
  return atRest ? atTarget : "interrupted";
}
