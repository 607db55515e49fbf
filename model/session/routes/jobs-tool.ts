// The jobs tool has no effect of its own: it reads and changes the session's state, so it runs here.
import type { Decision } from "../decision.ts";
import { type StartedCall, summariesOf } from "../lookup.ts";
import type { Intent, Report } from "../schema/facts.ts";
import type { SessionState } from "../schema/state.ts";
import { progressOf, settleWithJobEnd, stopJob } from "./jobs.ts";
import { detached, NO_RESULT, settleCall } from "./results.ts";

type JobsIntent = Extract<Intent, { kind: "jobs" }>;

/** The open job that a call refers to: the one it names, or else the oldest. */
export function targetJobOf(state: SessionState, intent: JobsIntent): string | undefined {
  return Object.keys(state.jobs).find((id) => (intent.job ?? id) === id);
}

/** Settles the call at once, or leaves it waiting for a job's end. */
export function runJobsTool(decision: Decision, callId: string, intent: JobsIntent): void {
  const { state } = decision;
  const listing = { ...NO_RESULT, jobs: summariesOf(state) };
  if (intent.action === "list") {
    settleCall(decision, callId, "job", { ...listing, success: true, status: "finished" });
    return;
  }
  if (intent.action === "cancel" && intent.job === null && listing.jobs.length > 1) {
    settleCall(decision, callId, "job", {
      ...listing,
      success: false,
      status: "failed",
      cause: "job_not_named",
    });
    return;
  }

  const job = targetJobOf(state, intent);
  if (job !== undefined && intent.action === "cancel") {
    stopJob(decision, job, "model");
    return;
  }
  // A job may have ended since the model last heard of it.
  for (const [key, message] of Object.entries(state.mail)) {
    if (message.kind === "job" && (intent.job ?? message.id) === message.id) {
      settleWithJobEnd(decision, callId, message, [key]);
      return;
    }
  }
  if (job === undefined) {
    settleCall(decision, callId, "job", {
      ...listing,
      success: false,
      status: "failed",
      cause: "no_such_job",
    });
  }
}

/** Ends a wait whose budget has passed, with what the job has written so far. */
export function giveUpWaiting(
  decision: Decision,
  call: StartedCall,
  job?: { id: string; report: Report },
): void {
  const progress = job && {
    ...progressOf(decision, job.id, job.report),
    job_id: job.id,
    job_tool: decision.state.jobs[job.id]?.name,
  };
  const listing = { ...NO_RESULT, jobs: summariesOf(decision.state) };
  settleCall(decision, call.id, "wait", { ...listing, ...progress, ...detached(decision) });
}
