// A turn that needs an answer is blocked: its time limit stops, and its jobs get their wait. Then it is suspended, and
// needs no process. It continues as the same run, so an approval grants no rounds, time or money anew.
import { waitPoll } from "../../calls/wait.ts";
import { isBlocked, jobWaitWhileBlocked, openQuestions } from "../approval-lookup.ts";
import type { Decision } from "../decision.ts";
import { awaitedJobs, startedCalls } from "../lookup.ts";
import type { SessionState } from "../schema/state.ts";
import { markDirty } from "./snapshots.ts";

function stoppedClock({ state, now, config }: Decision): NonNullable<SessionState["blocked"]> {
  return { since: now, ranMs: Math.min(now - state.runStartedAt, config.rules.timeoutMs ?? 0) };
}

function block(decision: Decision): void {
  const waits = startedCalls(decision.state);
  const held = Object.fromEntries(waits.map(({ id, ...call }) => [id, { ...call, startedAt: null }]));
  decision.emit({
    type: "turn.blocked",
    rule: "approval",
    data: { turn_id: decision.turnId, calls: waits.map(({ id }) => id) },
    next: { blocked: stoppedClock(decision), calls: held },
  });
}

function unblock(decision: Decision, { ranMs }: { ranMs: number }): void {
  const { state, now } = decision;
  const continuation = Object.keys(state.calls).length > 0 ? "CONTINUE_CALLS" : "CONTINUE";
  decision.emit({
    type: "turn.unblocked",
    rule: "approval",
    data: { turn_id: decision.turnId, was_suspended: state.phase === "waiting" },
    next: {
      ...(state.phase === "waiting" && { phase: decision.phaseAfter(continuation) }),
      blocked: null,
      runStartedAt: now - ranMs,
      waitingSince: now,
      // Anyone may have changed the files meanwhile.
      ...markDirty(state),
    },
  });
}

export function suspendTurn(decision: Decision): void {
  const { state } = decision;
  decision.emit({
    type: "turn.suspended",
    rule: "approval",
    data: {
      turn_id: decision.turnId,
      iterations: state.iterations,
      usage: state.turnUsage,
      approvals: openQuestions(state),
    },
    next: {
      phase: decision.phaseAfter("SUSPEND"),
      blocked: state.blocked ?? stoppedClock(decision),
      request: null,
      stopping: null,
    },
  });
}

/** Opens a suspended turn again. If it still needs an answer, the same decision blocks it again. */
export function continueIfSuspended(decision: Decision): void {
  const { phase, blocked } = decision.state;
  if (phase === "waiting" && blocked) unblock(decision, blocked);
}

export function unblockIfFree(decision: Decision): void {
  const { state } = decision;
  if (state.blocked && state.phase !== "waiting" && !isBlocked(state)) unblock(decision, state.blocked);
}

export function blockIfStuck(decision: Decision): void {
  if (!decision.state.blocked && isBlocked(decision.state)) block(decision);
  const { state } = decision;
  const wait = jobWaitWhileBlocked(state);
  if (wait === null) return;
  const working = awaitedJobs(state).filter((id) => !state.jobs[id]?.child?.asking?.suspended);
  if (waitPoll(wait, decision.now, working.length === 0) !== "wait") suspendTurn(decision);
}
