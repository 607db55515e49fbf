// When a process that keeps sessions for others may let one go, and when it goes on with one unasked.
import * as z from "zod";
import { Count } from "../common/count.ts";
import { Phase } from "../turn/turn.ts";

export const SessionActivity = z.strictObject({
  turnIsOpen: z.boolean(),
  /** Running jobs and children. */
  jobs: Count,
  /** Calls at work that could not be run again. */
  unsafeCalls: Count,
  /** Callers that it has yet to answer. */
  callers: Count,
});
export type SessionActivity = z.infer<typeof SessionActivity>;

/** Closing an idle session stops nothing that was asked for. */
export function isIdle(session: SessionActivity): boolean {
  return !session.turnIsOpen && session.jobs === 0 && session.callers === 0;
}

/** Whether the next owner could go on with nothing lost but a request. */
export function canHandOver(session: SessionActivity): boolean {
  return session.jobs === 0 && session.unsafeCalls === 0;
}

export const RestoredSession = z.strictObject({
  /** Whether a crash cut its turn or a child short, and nobody has since gone on with that or taken it back. */
  wasCut: z.boolean(),
  phase: Phase,
});
export type RestoredSession = z.infer<typeof RestoredSession>;

/** A resume would also reopen a turn that has failed, hit a limit or been cancelled, which is for a caller to ask. */
export function resumesAutomatically(session: RestoredSession): boolean {
  return session.wasCut && (session.phase === "interrupted" || session.phase === "answered");
}

const MAX_CRASHES = 3;

/** Each try may pay for a request, so a session that keeps breaking off is left for a caller to resume. */
export function resumesAfterCrashes(breaks: number): boolean {
  return breaks < MAX_CRASHES;
}
