// Routes the calls of a batch through the batch, tool-call and wait rules.

import { batchVerdict } from "../../calls/batch.ts";
import { afterCrash, callOpen, callStep, NO_PROGRESS, type Settle } from "../../calls/tool-call.ts";
import { waitPoll } from "../../calls/wait.ts";
import { questionIdOf, waitsForAskingSubagents } from "../approval-lookup.ts";
import type { Decision } from "../decision.ts";
import {
  blockingWait,
  clientCalls,
  hasRunningWork,
  jobSlotsTaken,
  limitsOf,
  mayDetach,
  pendingJobEnds,
  requestedCapOf,
  type StartedCall,
  traitsOf,
  workOf,
} from "../lookup.ts";
import type { Report, WorkEnd } from "../schema/facts.ts";
import type { OpenCall, SessionState } from "../schema/state.ts";
import { askAbout, isStoppedByQuestion } from "./approvals.ts";
import { mustQueue } from "./cells.ts";
import { endJob, startJob } from "./jobs.ts";
import { runJobsTool } from "./jobs-tool.ts";
import { emitVerdict, factsOf, judgeCall, recordStart, refusalBy, restsOnFiles } from "./policies.ts";
import { callMayWrite, refusalCauseOf, refuseCall } from "./refusals.ts";
import { detached, type EndedWork, NO_RESULT, resultOf, settleCall, succeeded } from "./results.ts";
import { markDirty, snapshotsBeforeVerdict, snapshotsBeforeWrite } from "./snapshots.ts";
import { appliesWrites } from "./written-calls.ts";

/** A rerun gets a whole wait again, whether or not the attempt before the crash had used up its own. */
function startCall(
  decision: Decision,
  id: string,
  { waitExpired: _, approved: _earlier, approval, ...call }: OpenCall,
  writes: boolean,
): void {
  if (writes && snapshotsBeforeWrite(decision)) return;
  const verdict = judgeCall(decision, id, call.intent);
  if (verdict.outcome === "deny") {
    settleCall(decision, id, "verdict", refusalBy(decision, id, call.intent, verdict));
    return;
  }
  const asker = verdict.judgements.find(({ outcome }) => outcome === "ask");
  if (asker !== undefined && approval === undefined) {
    emitVerdict(decision, id, factsOf(call.intent), verdict);
    askAbout(decision, id, call, asker.policy);
    return;
  }
  if (restsOnFiles(decision, verdict) && snapshotsBeforeVerdict(decision)) return;
  const watched = recordStart(decision, id, call.intent, verdict);
  const queued = mustQueue(decision, call) && ({ queued: true } as const);
  decision.emit({
    type: "tool.started",
    rule: "tool-call",
    data: {
      tool_call: { id, name: call.name, arguments: call.arguments },
      rerun: callOpen(call.attempts).journal === "rerun",
      ...queued,
      ...(approval && { approval_id: questionIdOf(id, approval) }),
    },
    next: {
      calls: {
        [id]: {
          ...call,
          attempts: call.attempts + 1,
          startedAt: decision.now,
          ...queued,
          ...(approval && { approved: true }),
        },
      },
      ...(writes && markDirty(decision.state)),
      ...watched,
    },
  });
  if (call.intent.kind === "jobs") runJobsTool(decision, id, call.intent);
}

interface CallsAhead {
  readersAhead: number;
  writersAhead: number;
}

function admitCall(decision: Decision, id: string, call: OpenCall, ahead: CallsAhead): void {
  if (isStoppedByQuestion(decision, id, call) || appliesWrites(decision, id, call)) return;
  const traits = traitsOf(decision.config, call.name);
  const failed = { ...NO_RESULT, success: false, status: "failed" } as const;
  if (traits === undefined) {
    const { offered } = decision.config;
    const known = offered && { offered_tools: offered };
    settleCall(decision, id, "batch", { ...failed, cause: "unknown_tool", ...known });
    return;
  }
  if (call.intent.kind === "malformed") {
    const { maxNesting } = call.intent;
    const limit = maxNesting !== undefined && { max_nesting: maxNesting };
    settleCall(decision, id, "batch", { ...failed, cause: "malformed_arguments", ...limit });
    return;
  }

  // The program that reopened the session may no longer call the tool safe.
  if (call.attempts > 0 && afterCrash(traits.replay, false) === "interrupted") {
    settleCall(decision, id, "tool-call", { ...NO_RESULT, success: false, status: "interrupted" });
    return;
  }

  if (refuseCall(decision, id, traits, call) || waitsForAskingSubagents(decision.state, call)) return;

  const jobs = jobSlotsTaken(decision.state);
  const turn = batchVerdict({ readOnly: traits.readOnly, detaches: traits.detaches, jobs, ...ahead });
  if (turn === "start") startCall(decision, id, call, callMayWrite(traits, call));
  if (turn === "busy") {
    settleCall(decision, id, "batch", {
      ...NO_RESULT,
      success: false,
      status: "busy",
      cause: "too_many_jobs",
    });
  }
}

/** A client is asked once. After a crash the call only waits again, or the client would run it twice. */
function askClient(decision: Decision, before: SessionState): void {
  const tool_calls = clientCalls(decision.state)
    .filter(({ id }) => before.calls[id]?.attempts === 0)
    .map(({ id, name, arguments: input }) => ({ id, name, arguments: input }));
  if (tool_calls.length > 0)
    decision.emit({ type: "tool.call_requested", rule: "tool-call", data: { tool_calls }, next: {} });
}

/** Starts each call of the batch that need not wait for an earlier one. */
export function startCalls(decision: Decision): void {
  // The call that waits for a snapshot must not settle meanwhile, or its batch would close during the task.
  if (decision.state.errand) return;
  const before = decision.state;
  const ahead: CallsAhead = { readersAhead: 0, writersAhead: 0 };
  for (const [id, call] of Object.entries(decision.state.calls)) {
    if (call.startedAt === null) admitCall(decision, id, call, ahead);
    if (decision.state.calls[id] === undefined) continue;
    if (traitsOf(decision.config, call.name)?.readOnly) ahead.readersAhead += 1;
    else ahead.writersAhead += 1;
  }
  askClient(decision, before);
}

export function detachCall(decision: Decision, call: StartedCall, report: Report): void {
  const id = workOf(call.id);
  const result = resultOf(limitsOf(decision.config, call), report);
  settleCall(decision, call.id, "wait", { ...result, ...detached(decision), job_id: id });
  startJob(decision, id, {
    owner: "model",
    name: call.name,
    arguments: call.arguments,
    narrowTo: requestedCapOf(call),
    startedAt: call.startedAt,
    report,
  });
}

/** Runs the tool-call rule on the call's totals, since the journal does not hold each report. */
function settleOf(call: OpenCall, report: Report, end: WorkEnd, aborted: boolean): Settle {
  const progress = {
    bytes: report.output.bytes,
    warnings: report.warnings?.count ?? 0,
    usage: report.usage ?? NO_PROGRESS.usage,
  };
  const reported = callStep(callOpen(call.attempts - 1).state, { kind: "report", progress });
  const { settle } = callStep(reported.state, { kind: "end", threw: end.kind === "threw", aborted });
  if (settle === null) throw new Error("an open call did not settle at its end");
  return settle;
}

export function endCall(decision: Decision, call: StartedCall, ended: EndedWork): void {
  const { report, end, fingerprint } = ended;
  const aborted = decision.state.phase === "stopping";
  const poll = waitPoll(blockingWait(decision.config, call.startedAt), decision.now, true);
  if (poll === "detach" && mayDetach(decision.config, call) && !aborted) {
    detachCall(decision, call, report);
    endJob(decision, workOf(call.id), ended);
    return;
  }

  const { status } = settleOf(call, report, end, aborted);
  const result = resultOf(limitsOf(decision.config, call), report, end);
  const refusal = end.kind === "threw" ? end.barrier : undefined;
  const cause = refusal && refusalCauseOf(refusal);
  if (refusal && cause) {
    const refused = { success: false, status: "refused", cause, ...result } as const;
    settleCall(decision, call.id, refusal.rule, refused, [], fingerprint);
  } else {
    const taken = pendingJobEnds(decision.state, report.collected ?? []);
    const collected = taken.length > 0 && { collected: taken.map(({ job }) => job) };
    const settled = { success: succeeded(end), status, ...result, ...collected };
    settleCall(
      decision,
      call.id,
      "tool-call",
      settled,
      taken.map(({ key }) => key),
      fingerprint,
    );
  }
}

/** Settles the calls that have no work to wait for: those held back or queued, and those of the jobs tool. */
export function cancelIdleCalls(decision: Decision, keepsHeld: boolean): void {
  for (const [id, call] of Object.entries(decision.state.calls)) {
    if (hasRunningWork(call) || (keepsHeld && call.startedAt === null)) continue;
    settleCall(decision, id, "stop", {
      ...NO_RESULT,
      success: false,
      status: "cancelled",
      ...((call.attempts === 0 || call.queued) && { cause: "not_started" }),
    });
  }
}
