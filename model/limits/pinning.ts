// Which messages survive compaction word for word, and which entries are dropped together. Sizes are tokens.
//
// The current task is always pinned. The user's other messages share a budget: the conversation's first
// message has the first claim on it, and then the later ones, from the newest to the oldest.
import * as z from "zod";
import { MIN_ROOM } from "./compaction.ts";

/** `overhead` is the system prompt and the tools. The result is negative if they leave no room for work. */
export function pinBudget(trigger: number, overhead: number, task: number): number {
  return Math.floor((trigger - overhead - task - MIN_ROOM) / 4);
}

/** A message that does not fit is skipped, so one long paste does not push out the short messages before it. */
export function pinStep(budget: number, message: number): { budget: number; isPinned: boolean } {
  return message <= budget ? { budget: budget - message, isPinned: true } : { budget, isPinned: false };
}

export interface UserMessages {
  task: number;
  /** 0 if the first message is the task. */
  first: number;
  /** The others, newest first. */
  later: readonly number[];
}

export function choosePinned(
  trigger: number,
  overhead: number,
  messages: UserMessages,
): { first: boolean; later: boolean[] } {
  const first = pinStep(pinBudget(trigger, overhead, messages.task), messages.first);
  let { budget } = first;
  let later: boolean[] = [];
  for (const message of messages.later) {
    const step = pinStep(budget, message);
    budget = step.budget;
    later = [...later, step.isPinned];
  }
  return { first: first.isPinned, later };
}

/** A "task" is the message that opened a turn. A "message" is any other, from the user or the engine. */
export const EntryKind = z.enum(["task", "message", "reply", "results"]);
export type EntryKind = z.infer<typeof EntryKind>;

/**
 * A task starts a round, so that an oversized batch before it can be dropped. Its first reply joins it, or a
 * pass could drop a round that holds only the pinned task, and free nothing.
 */
export function opensRound(kind: EntryKind, roundHasReply: boolean): boolean {
  return kind === "task" || (kind === "reply" && roundHasReply);
}
