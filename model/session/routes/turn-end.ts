// The ways that a turn ends.

import { RUNNING, stopStep } from "../../calls/stop.ts";
import { isWorking } from "../../turn/turn.ts";
import { openQuestions } from "../approval-lookup.ts";
import type { Decision } from "../decision.ts";
import { awaitedJobs, hasRunningWork, jobsWhere, resetSlots, startedCalls, summariesOf } from "../lookup.ts";
import type { DataOf } from "../schema/events.ts";
import type { StopReason } from "../schema/reasons.ts";
import type { Ending, SessionState } from "../schema/state.ts";
import { withdrawQuestions } from "./approvals.ts";
import { suspendTurn } from "./blocked-turn.ts";
import { cancelIdleCalls } from "./calls.ts";
import { stopJob } from "./jobs.ts";
import { timeMeter } from "./repeats.ts";
import { snapshotsBeforeEnd } from "./snapshots.ts";

function turnTotals(decision: Decision): DataOf<"turn.completed"> {
  const { state } = decision;
  return {
    turn_id: decision.turnId,
    iterations: state.iterations,
    answer: state.answer,
    usage: state.turnUsage,
    abandoned_jobs: summariesOf(state, awaitedJobs(state)),
  };
}

export function endAnswered(decision: Decision): void {
  decision.emit({
    type: "turn.completed",
    rule: "next-move",
    data: turnTotals(decision),
    // After any other end the tests' first run is kept, or a new prompt would make a regression "red already".
    next: { phase: decision.phaseAfter("ANSWER"), ...resetSlots(decision.state, ["verifying"]) },
  });
}

const EARLY_ENDS = {
  failed: { type: "turn.failed", event: "FAIL" },
  limit: { type: "turn.limited", event: "LIMIT" },
  cancelled: { type: "turn.cancelled", event: "CANCEL" },
} as const;

export function endEarly(decision: Decision, ending: Ending): void {
  // A stopping turn comes back to its end by itself.
  if (snapshotsBeforeEnd(decision, decision.state.phase === "stopping" ? {} : { ending })) return;
  const { type, event } = EARLY_ENDS[ending.outcome];
  decision.emit({
    type,
    rule: ending.rule,
    data: { ...turnTotals(decision), ...ending.why },
    next: {
      phase: decision.phaseAfter(event),
      request: null,
      stopping: null,
      ...resetSlots(decision.state, ["ending"]),
    },
  });
}

function runningCalls(state: SessionState): string[] {
  return startedCalls(state).flatMap((call) => (hasRunningWork(call) ? [call.id] : []));
}

/** A rewind chooses among the jobs by its own rule. A subagent that a crash has interrupted is not waited for. */
function jobsStoppedFor(state: SessionState, reason: StopReason): string[] {
  return reason === "rewind"
    ? []
    : jobsWhere(state, ({ owner, child }) => owner === "model" && !child?.asleep);
}

/** Asks the request, the calls and the model's jobs to stop, all at once, so that one grace period covers them. */
export function stopTurn(decision: Decision, reason: StopReason): void {
  if (!isWorking(decision.state.phase)) return;
  if (reason !== "close") withdrawQuestions(decision);
  const stop = stopStep(RUNNING, { kind: "stop", now: decision.now }).state;
  decision.emit({
    type: "turn.stopping",
    rule: "stop",
    data: { turn_id: decision.turnId, reason, calls: runningCalls(decision.state) },
    next: { phase: decision.phaseAfter("STOP"), stopping: { reason, stop } },
  });
  for (const id of jobsStoppedFor(decision.state, reason)) stopJob(decision, id, reason);
}

export function tickStoppingTurn(decision: Decision): void {
  const { stopping } = decision.state;
  if (stopping === null) return;
  const graceMs = decision.config.rules.killGraceMs;
  const { state: stop, signal } = stopStep(stopping.stop, { kind: "tick", now: decision.now, graceMs });
  if (signal === null) return;
  decision.emit({
    type: "turn.killing",
    rule: "stop",
    data: { turn_id: decision.turnId, calls: runningCalls(decision.state) },
    next: { stopping: { ...stopping, stop } },
  });
}

/** Ends a stopping turn once everything that it had in flight has reported. A close keeps its questions open. */
export function finishStopping(decision: Decision): void {
  const suspends = decision.state.stopping?.reason === "close" && openQuestions(decision.state).length > 0;
  // An approval whose call had yet to start goes with the call.
  if (!suspends) withdrawQuestions(decision);
  cancelIdleCalls(decision, suspends);
  const { state } = decision;
  const inFlight = state.request !== null && state.request.sentAt !== null;
  if (state.stopping === null || inFlight || state.errand) return;
  if (startedCalls(state).length > 0 || jobsStoppedFor(state, state.stopping.reason).length > 0) return;

  const { reason } = state.stopping;
  if (suspends) {
    suspendTurn(decision);
    return;
  }
  if (reason !== "timeout") {
    endEarly(decision, { rule: "stop", outcome: "cancelled", why: { reason } });
    return;
  }
  const meter = timeMeter(decision);
  const why = { reason, bound: meter.limit, ...(decision.config.progress && { meter }) };
  endEarly(decision, { rule: "stop", outcome: "limit", why });
}
