// Moves an open turn as far as it can go.

import { nextMove, outOfTime } from "../../turn/next-move.ts";
import { awaitsAskingSubagent } from "../approval-lookup.ts";
import type { Decision } from "../decision.ts";
import { awaitedJobs, modelJobs, modelOf, runTimeLimitOf } from "../lookup.ts";
import { blockIfStuck, unblockIfFree } from "./blocked-turn.ts";
import { checkBudgets } from "./budgets.ts";
import { startCalls } from "./calls.ts";
import { measuresFirst } from "./compaction.ts";
import { verifiesFinalTree } from "./final-tree.ts";
import { stopJob } from "./jobs.ts";
import { adviseWrapUp, checkRepeats, roundsMeter } from "./repeats.ts";
import { startRound } from "./requests.ts";
import { snapshotsBeforeEnd } from "./snapshots.ts";
import { endAnswered, endEarly, finishStopping, stopTurn } from "./turn-end.ts";
import { runsTests, testsAccept } from "./verify.ts";

/** Anything that must precede the request goes first. After a task has reported, this runs again. */
function generate(decision: Decision): void {
  const ending = checkBudgets(decision, modelOf(decision.state)) ?? checkRepeats(decision);
  if (ending !== null) {
    endEarly(decision, ending);
    return;
  }
  if (runsTests(decision, "before_request")) return;
  adviseWrapUp(decision);
  if (!measuresFirst(decision)) startRound(decision);
}

function waitFor(decision: Decision, jobs: string[], waitMs: number): void {
  if (decision.state.phase === "waiting_for_jobs") return;
  decision.emit({
    type: "turn.waiting",
    rule: "next-move",
    data: { turn_id: decision.turnId, jobs, wait_ms: waitMs },
    next: { phase: decision.phaseAfter("WAIT") },
  });
}

/** A job or a subagent could write after the verdict, so each is stopped. The model hears of it and answers again. */
function stopJobsForTests(decision: Decision): void {
  if (outOfTime(runTimeLimitOf(decision.state), decision.now)) {
    stopTurn(decision, "timeout");
    return;
  }
  const jobs = modelJobs(decision.state);
  for (const id of jobs) stopJob(decision, id, "verification");
  waitFor(decision, jobs, decision.config.rules.killGraceMs);
}

function answer(decision: Decision): void {
  const isVerified = verifiesFinalTree(decision.state);
  if (isVerified && modelJobs(decision.state).length > 0) {
    stopJobsForTests(decision);
    return;
  }
  if (snapshotsBeforeEnd(decision, {}, isVerified) || runsTests(decision, "before_answer")) return;
  if (testsAccept(decision)) endAnswered(decision);
  else if (isBetweenRounds(decision)) makeNextMove(decision);
}

function stopAtLastRound(decision: Decision): void {
  const meter = roundsMeter(decision);
  const why = {
    reason: "max_rounds",
    bound: meter.limit,
    ...(decision.config.progress && { meter }),
  } as const;
  endEarly(decision, { rule: "next-move", outcome: "limit", why });
}

function isBetweenRounds({ state }: Decision): boolean {
  return state.phase === "ready" || state.phase === "waiting_for_jobs";
}

function makeNextMove(decision: Decision): void {
  const { state } = decision;
  const { maxRounds, jobWaitMs } = decision.config.rules;
  const jobs = awaitedJobs(state);
  const unanswered = state.replyOwed || Object.keys(state.mail).length > 0;
  // A subagent that waits for a person is never given up on.
  if (!unanswered && awaitsAskingSubagent(state)) {
    waitFor(decision, jobs, jobWaitMs);
    return;
  }
  const move = nextMove({
    unanswered,
    rounds: state.rounds,
    maxRounds,
    runTime: runTimeLimitOf(state),
    jobs: jobs.length,
    jobWait: { since: state.waitingSince, budgetMs: jobWaitMs },
    now: decision.now,
  });

  if (move === "generate") generate(decision);
  if (move === "answer") answer(decision);
  if (move === "timeout") stopTurn(decision, "timeout");
  if (move === "max_rounds") stopAtLastRound(decision);
  if (move === "wait") waitFor(decision, jobs, jobWaitMs);
}

/** Each step can lead to the phase of the next, and none leads back. */
export function advance(decision: Decision): void {
  unblockIfFree(decision);
  if (decision.state.phase === "running_tools") startCalls(decision);
  if (decision.state.phase === "ready" && decision.state.ending) endEarly(decision, decision.state.ending);
  if (isBetweenRounds(decision)) makeNextMove(decision);
  if (decision.state.phase === "stopping") finishStopping(decision);
  blockIfStuck(decision);
}
