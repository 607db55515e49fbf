// Moves an open turn as far as it can go.
import { nextMove } from "../next-move.ts";
import { startCalls } from "./calls.ts";
import { adviseWrapUp, roundsMeter, stoppedByCircles } from "./circles.ts";
import { measuresFirst } from "./compacting.ts";
import type { Decision } from "./decision.ts";
import { endAnswered, endEarly, finishStopping, stopTurn } from "./ending.ts";
import { awaitedJobs, modelOf, runTimeOf } from "./lookup.ts";
import { startRound } from "./requests.ts";
import { barredBy } from "./spending.ts";
import { readsBeforeEnd } from "./trees.ts";
import { runsTests, testsAccept } from "./verifying.ts";

/** Whatever stands in a request's way goes first, and an errand comes back here when it has reported. */
function generate(decision: Decision): void {
  const ending = barredBy(decision, modelOf(decision.state)) ?? stoppedByCircles(decision);
  if (ending !== null) {
    endEarly(decision, ending);
    return;
  }
  if (runsTests(decision, "before_request")) return;
  adviseWrapUp(decision);
  if (!measuresFirst(decision)) startRound(decision);
}

function answer(decision: Decision): void {
  if (readsBeforeEnd(decision) || runsTests(decision, "before_answer")) return;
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
  const move = nextMove({
    unanswered: state.replyOwed || Object.keys(state.mail).length > 0,
    rounds: state.rounds,
    maxRounds,
    runTime: runTimeOf(state),
    jobs: jobs.length,
    jobWait: { since: state.waitingSince, budgetMs: jobWaitMs },
    now: decision.now,
  });

  if (move === "generate") generate(decision);
  if (move === "answer") answer(decision);
  if (move === "timeout") stopTurn(decision, "timeout");
  if (move === "max_rounds") stopAtLastRound(decision);
  if (move === "wait" && state.phase !== "waiting_for_jobs") {
    decision.emit({
      type: "turn.waiting",
      rule: "next-move",
      data: { turn_id: decision.turnId, jobs, wait_ms: jobWaitMs },
      next: { phase: decision.phaseAfter("WAIT") },
    });
  }
}

/** Each step can lead to the phase of the next, and none leads back. */
export function advance(decision: Decision): void {
  if (decision.state.phase === "running_tools") startCalls(decision);
  if (decision.state.phase === "ready" && decision.state.ending) endEarly(decision, decision.state.ending);
  if (isBetweenRounds(decision)) makeNextMove(decision);
  if (decision.state.phase === "stopping") finishStopping(decision);
}
