// Routes jobs through the job, wait and mail rules.

import { hasRoomForJob } from "../../calls/batch.ts";
import { type JobEnd, type JobEvent, jobStart, jobStatus, jobStep, NEW_JOB } from "../../calls/job.ts";
import { endIsMailed } from "../../calls/mail.ts";
import { waitPoll } from "../../calls/wait.ts";
import { NO_USAGE, usageSince } from "../../common/usage.ts";
import type { Decision } from "../decision.ts";
import { blockingWait, capOf, limitsOf, startedCalls } from "../lookup.ts";
import type { DataOf } from "../schema/events.ts";
import type { Report, WorkEnd, WorkResult } from "../schema/facts.ts";
import type { InputOf } from "../schema/inputs.ts";
import type { OpenJob, PendingMessage } from "../schema/state.ts";
import { releaseKernel } from "./cells.ts";
import { countJobRepeats } from "./repeats.ts";
import { type EndedWork, NO_RESULT, resultOf, settleCall, succeeded } from "./results.ts";
import { markDirty } from "./snapshots.ts";

type JobSource = Pick<OpenJob, "owner" | "name" | "arguments" | "narrowTo" | "startedAt" | "child"> & {
  report?: Report;
};

function openJob(decision: Decision, id: string): OpenJob {
  const open = decision.state.jobs[id];
  if (open === undefined) throw new Error(`${id} is not an open job`);
  return open;
}

export function identityOf(id: string, open: OpenJob): DataOf<"job.restarted"> {
  return { job_id: id, owner: open.owner, tool_name: open.name, arguments: open.arguments };
}

export function startJob(decision: Decision, id: string, { report, ...source }: JobSource): void {
  const written = report?.output.bytes ?? 0;
  const open: OpenJob = {
    ...source,
    sequence: decision.nextSequence,
    blocking: source.owner === "user",
    dismissed: false,
    charged: report?.usage ?? NO_USAGE,
    job: NEW_JOB,
  };
  decision.emit({
    type: "job.started",
    rule: "job",
    data: { ...identityOf(id, open), written_bytes: written },
    next: { jobs: { [id]: { ...open, job: jobStart(capOf(decision.config, open), written) } } },
  });
}

export function startCommand(decision: Decision, input: InputOf<"command">): void {
  if (hasRoomForJob(Object.keys(decision.state.jobs).length)) {
    const source = { name: "bash", arguments: input.arguments, narrowTo: null, startedAt: decision.now };
    startJob(decision, input.job, { owner: "user", ...source });
  } else {
    decision.emit({
      type: "input.refused",
      rule: "batch",
      data: { id: input.job, cause: "too_many_jobs" },
      next: {},
    });
  }
}

export function stopJob(decision: Decision, id: string, reason: DataOf<"job.stopping">["reason"]): void {
  const open = openJob(decision, id);
  const { state, signal } = jobStep(capOf(decision.config, open), open.job, {
    kind: "stop",
    now: decision.now,
  });
  if (signal === null) return;
  // A cancelled subagent still reports, since its work is handed back.
  const dismissed = open.dismissed || (reason === "model" && open.child === undefined);
  decision.emit({
    type: "job.stopping",
    rule: "job",
    data: { job_id: id, reason },
    next: { jobs: { [id]: { ...open, job: state, dismissed } } },
  });
  // It has no work that could report its end.
  if (open.interrupted) endJob(decision, id, null);
}

export function tickJob(decision: Decision, id: string): void {
  const open = openJob(decision, id);
  const tick: JobEvent = { kind: "tick", now: decision.now, graceMs: decision.config.rules.killGraceMs };
  const { state, signal } = jobStep(capOf(decision.config, open), open.job, tick);
  if (signal === null) return;
  decision.emit({
    type: "job.killing",
    rule: "job",
    data: { job_id: id },
    next: { jobs: { [id]: { ...open, job: state } } },
  });
}

/** What a job has written so far. Its usage is charged when it ends, so it is left out. */
export function progressOf(decision: Decision, id: string, { usage: _, ...report }: Report): WorkResult {
  return resultOf(limitsOf(decision.config, openJob(decision, id)), report);
}

/** Stops blocking the user who waits for a job, once the budget has passed. */
export function pollCommand(decision: Decision, id: string, report: Report): void {
  const open = openJob(decision, id);
  if (
    !open.blocking ||
    waitPoll(blockingWait(decision.config, open.startedAt), decision.now, false) !== "detach"
  ) {
    return;
  }
  decision.emit({
    type: "job.detached",
    rule: "wait",
    data: { job_id: id, ...progressOf(decision, id, report) },
    next: { jobs: { [id]: { ...open, blocking: false } } },
  });
}

/** The call of the jobs tool that is still waiting for this job, if there is one. */
function callWaitingFor(decision: Decision, id: string): string | undefined {
  return startedCalls(decision.state).find(
    ({ intent, startedAt }) =>
      intent.kind === "jobs" &&
      (intent.job ?? id) === id &&
      waitPoll(blockingWait(decision.config, startedAt), decision.now, true) === "settle",
  )?.id;
}

function jobEndOf(end: WorkEnd | undefined): JobEnd {
  if (end === undefined) return { kind: "lost" };
  return end.kind === "threw" ? { kind: "kill" } : { kind: "exit", code: end.exitCode ?? 0 };
}

export function settleWithJobEnd(
  decision: Decision,
  callId: string,
  message: PendingMessage & { kind: "job" },
  takenMail: readonly string[] = [],
): void {
  const job = { job_id: message.id, job_tool: message.name, job_status: message.status };
  // A wait stands in for the job's own result, so it fails if the job did.
  const intent = decision.state.calls[callId]?.intent;
  const isWait = decision.config.judgesJobsAtEnd && intent?.kind === "jobs" && intent.action === "wait";
  const success = !isWait || (message.status === "finished" && !message.result.exit_code);
  settleCall(decision, callId, "wait", { ...message.result, ...job, success, status: "finished" }, takenMail);
}

/** Ends a job as its owner reported, or as lost without a report. */
export function endJob(decision: Decision, id: string, ending: EndedWork | null): void {
  if (ending !== null) pollCommand(decision, id, ending.report);
  const open = openJob(decision, id);
  const cap = capOf(decision.config, open);
  const unseenBytes = Math.max(0, (ending?.report.output.bytes ?? 0) - open.job.kept - open.job.dropped);
  const counted = jobStep(cap, open.job, { kind: "output", bytes: unseenBytes }).state;
  const { state: job, ended } = jobStep(cap, counted, jobEndOf(ending?.end));
  if (ended === null) throw new Error(`${id} has ended already`);

  const { usage, ...result } = ending
    ? resultOf(limitsOf(decision.config, open), ending.report, ending.end)
    : NO_RESULT;
  const uncharged = usage && usageSince(open.charged, usage);
  const message = { kind: "job", id, name: open.name, status: jobStatus(job.stop, ended), result } as const;
  const failure =
    ending === null || succeeded(ending.end) ? null : { result, fingerprint: ending.fingerprint };
  const waitingCall = callWaitingFor(decision, id);
  const mailed = endIsMailed({
    owner: open.owner,
    taken: waitingCall !== undefined,
    dismissed: open.dismissed,
    mailWaiting: Object.keys(decision.state.mail).length,
  });
  decision.emit({
    type: "job.ended",
    rule: "job",
    data: {
      ...identityOf(id, open),
      status: message.status,
      success: ending !== null && succeeded(ending.end),
      duration_ms: decision.now - open.startedAt,
      written_bytes: job.kept + job.dropped,
      mailed,
      ...result,
      ...(uncharged && { usage: uncharged }),
    },
    next: {
      jobs: { [id]: null },
      ...releaseKernel(decision, id),
      ...decision.charge(uncharged),
      ...markDirty(decision.state),
      ...((message.status === "finished" || message.status === "failed") &&
        countJobRepeats(decision, open, failure)),
      ...(mailed && { mail: { [decision.nextSequence]: message } }),
    },
  });
  if (waitingCall !== undefined) settleWithJobEnd(decision, waitingCall, message);
}
