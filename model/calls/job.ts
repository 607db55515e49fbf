// A job is work that continues after its call has returned. It counts its output, can be stopped, and
// ends once.
import * as z from "zod";
import { Count, MAX_COUNT } from "../common/count.ts";
import { RUNNING, Stop, StopRequest, type StopSignal, stopStep, Tick } from "./stop.ts";

/** The most bytes that a job keeps, or null to keep them all. */
export const Cap = Count.nullable();
export type Cap = z.infer<typeof Cap>;

export const JobEnd = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("exit"), code: z.int() }),
  /** The owner's report that the work died of a signal or an abort. */
  z.strictObject({ kind: z.literal("kill") }),
  /** The engine died, and the work with it. */
  z.strictObject({ kind: z.literal("lost") }),
]);
export type JobEnd = z.infer<typeof JobEnd>;

export const Job = z.strictObject({ kept: Count, dropped: Count, stop: Stop, end: JobEnd.nullable() });
export type Job = z.infer<typeof Job>;

export const JobEvent = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("output"), bytes: Count }),
  StopRequest,
  Tick,
  ...JobEnd.options,
]);
export type JobEvent = z.infer<typeof JobEvent>;

export interface JobStep {
  state: Job;
  /** The signal to send now. */
  signal: StopSignal | null;
  /** The job's end, on the one step that ends it. */
  ended: JobEnd | null;
}

export const NEW_JOB: Job = { kept: 0, dropped: 0, stop: RUNNING, end: null };

function countOutput(cap: Cap, job: Job, bytes: number): Job {
  const counted = Math.min(bytes, Math.max(0, MAX_COUNT - job.kept - job.dropped));
  const kept = cap === null ? counted : Math.min(counted, Math.max(0, cap - job.kept));
  return { ...job, kept: job.kept + kept, dropped: job.dropped + (counted - kept) };
}

/** A call that detaches brings along the bytes that it has written. */
export function jobStart(cap: Cap, written: number): Job {
  return countOutput(cap, NEW_JOB, written);
}

export function jobStep(cap: Cap, job: Job, event: JobEvent): JobStep {
  if (job.end !== null) return { state: job, signal: null, ended: null };

  switch (event.kind) {
    case "output":
      return { state: countOutput(cap, job, event.bytes), signal: null, ended: null };
    case "stop":
    case "tick": {
      const { state, signal } = stopStep(job.stop, event);
      return { state: { ...job, stop: state }, signal, ended: null };
    }
    default:
      return { state: { ...job, end: event }, signal: null, ended: event };
  }
}

export function isRunning(job: Job): boolean {
  return job.end === null && job.stop.phase === "running";
}

export const JobStatus = z.enum(["finished", "failed", "cancelled", "lost"]);
export type JobStatus = z.infer<typeof JobStatus>;

/** A job that exits has finished, whatever its code. One that dies unasked has failed. */
export function jobStatus(stop: Stop, end: JobEnd): JobStatus {
  if (end.kind === "lost") return "lost";
  if (end.kind === "exit") return "finished";
  return stop.phase === "running" ? "failed" : "cancelled";
}
