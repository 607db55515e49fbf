// Starts and resumes turns, and takes their messages.

import { hasRoomForMail } from "../../calls/mail.ts";
import { NO_USAGE } from "../../common/usage.ts";
import { turnStep } from "../../turn/turn.ts";
import type { Decision } from "../decision.ts";
import { resetSlots } from "../lookup.ts";
import type { InputOf } from "../schema/inputs.ts";
import type { Next } from "../schema/state.ts";
import type { UserMessage } from "../schema/turns.ts";
import { continueIfSuspended } from "./blocked-turn.ts";
import { markDirty } from "./snapshots.ts";

function freshRun(decision: Decision): Next {
  const { state } = decision;
  return {
    runStartedAt: decision.now,
    rounds: 0,
    reminders: 0,
    warnedOfShortfall: false,
    ...resetSlots(state, ["corrections", "repeats", "timeouts", "wrappedUp", "fallback", "omitted"]),
    // Anyone may have changed the files between two runs.
    ...markDirty(state),
    ...(state.verifying && { verifying: { ...state.verifying, stale: true, repairs: 0 } }),
  };
}

function reportUnlistedModels(decision: Decision): void {
  for (const [model, stand_in] of Object.entries(decision.config.standIns ?? {})) {
    const data = { turn_id: decision.turnId, model, stand_in };
    decision.emit({ type: "provider.unlisted", rule: "session", data, next: {} });
  }
}

export function startTurn(decision: Decision, turnId: string, messageId: string): void {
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
      ...resetSlots(decision.state, ["tree"]),
    },
  });
  reportUnlistedModels(decision);
}

export function resumeTurn(decision: Decision): void {
  const hasCalls = Object.keys(decision.state.calls).length > 0;
  decision.emit({
    type: "turn.resumed",
    rule: "turn",
    data: { turn_id: decision.turnId },
    next: { phase: decision.phaseAfter(hasCalls ? "RESUME_CALLS" : "RESUME"), ...freshRun(decision) },
  });
  reportUnlistedModels(decision);
}

function can(decision: Decision, event: "START" | "RESUME"): boolean {
  return turnStep(decision.state.phase, event) !== null;
}

export function postMessage(decision: Decision, { id, text, images }: UserMessage): void {
  if (!hasRoomForMail(Object.keys(decision.state.mail).length)) {
    decision.emit({ type: "input.refused", rule: "mail", data: { id, cause: "too_much_mail" }, next: {} });
    return;
  }
  decision.emit({
    type: "input.message",
    rule: "mail",
    data: { message: { id, role: "user", content: [{ type: "text", text }] }, ...(images && { images }) },
    next: { mail: { [decision.nextSequence]: { kind: "message", id } } },
  });
}

export function takeMessage(decision: Decision, input: InputOf<"message">): void {
  postMessage(decision, input.message);
  if (input.turnId === null) return;
  continueIfSuspended(decision);
  // A refused message still starts the turn, since only a request empties the queue.
  if (can(decision, "START")) startTurn(decision, input.turnId, input.message.id);
  else if (can(decision, "RESUME")) resumeTurn(decision);
}

/** Continues an unfinished turn, or else starts one for a message that is waiting. */
export function takeResume(decision: Decision, input: InputOf<"resume">): void {
  continueIfSuspended(decision);
  const waiting = Object.values(decision.state.mail).find((message) => message.kind === "message");
  if (can(decision, "RESUME")) resumeTurn(decision);
  else if (can(decision, "START") && waiting !== undefined) startTurn(decision, input.turnId, waiting.id);
}
