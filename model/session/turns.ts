// Starts turns, and moves an open one as far as it can go.
import { hasRoomForMail } from "../mail.ts";
import { nextMove } from "../next-move.ts";
import { turnStep } from "../turn.ts";
import { NO_USAGE } from "../usage.ts";
import { startCalls } from "./calls.ts";
import type { Decision } from "./decision.ts";
import { endAnswered, endEarly, finishStopping, stopTurn } from "./ending.ts";
import type { InputOf, Message } from "./inputs.ts";
import { awaitedJobs, cleared, runTimeOf } from "./lookup.ts";
import { startRound } from "./requests.ts";
import type { Next } from "./state.ts";

function freshRun(decision: Decision): Next {
  const counts = { rounds: 0, reminders: 0, ...cleared(decision.state, ["corrections"]) };
  return { runStartedAt: decision.now, ...counts, warnedOfShortfall: false };
}

function startTurn(decision: Decision, turnId: string, messageId: string): void {
  decision.emit({
    type: "turn.started",
    rule: "turn",
    data: { turn_id: turnId, input_message_id: messageId },
    next: {
      phase: decision.phaseAfter("START"),
      turnId,
      iterations: 0,
      turnUsage: NO_USAGE,
      answer: [],
      ...freshRun(decision),
    },
  });
}

export function resumeTurn(decision: Decision): void {
  const hasCalls = Object.keys(decision.state.calls).length > 0;
  decision.emit({
    type: "turn.resumed",
    rule: "turn",
    data: { turn_id: decision.turnId },
    next: { phase: decision.phaseAfter(hasCalls ? "RESUME_CALLS" : "RESUME"), ...freshRun(decision) },
  });
}

function can(decision: Decision, event: "START" | "RESUME"): boolean {
  return turnStep(decision.state.phase, event) !== null;
}

/** Whether the message found room. */
export function postMessage(decision: Decision, { id, text }: Message): boolean {
  if (!hasRoomForMail(Object.keys(decision.state.mail).length)) {
    decision.emit({ type: "input.refused", rule: "mail", data: { id, cause: "too_much_mail" }, next: {} });
    return false;
  }
  decision.emit({
    type: "input.message",
    rule: "mail",
    data: { message: { id, role: "user", content: [{ type: "text", text }] } },
    next: { mail: { [decision.nextSequence]: { kind: "message", id } } },
  });
  return true;
}

export function takeMessage(decision: Decision, input: InputOf<"message">): void {
  postMessage(decision, input.message);
  if (input.turnId === null) return;
  // A refused message still starts the turn, since only a request empties the mail.
  if (can(decision, "START")) startTurn(decision, input.turnId, input.message.id);
  else if (can(decision, "RESUME")) resumeTurn(decision);
}

/** Goes on with an unfinished turn, or else starts one for a message that is waiting. */
export function resume(decision: Decision, input: InputOf<"resume">): void {
  const waiting = Object.values(decision.state.mail).find((letter) => letter.kind === "message");
  if (can(decision, "RESUME")) resumeTurn(decision);
  else if (can(decision, "START") && waiting !== undefined) startTurn(decision, input.turnId, waiting.id);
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

  if (move === "generate") startRound(decision);
  if (move === "answer") endAnswered(decision);
  if (move === "timeout") stopTurn(decision, "timeout");
  if (move === "max_rounds") endEarly(decision, "next-move", "limit", { reason: move, bound: maxRounds });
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
  if (decision.state.phase === "ready" || decision.state.phase === "waiting_for_jobs") makeNextMove(decision);
  if (decision.state.phase === "stopping") finishStopping(decision);
}
