// When a process that keeps sessions for others may close or hand over one, and when it resumes one by itself.
import * as z from "zod";
import { Count } from "../common/count.ts";
import { Phase } from "../turn/turn.ts";

export const SessionActivity = z.strictObject({
  turnIsOpen: z.boolean(),
  /** Running jobs and subagents. */
  jobs: Count,
  /** Running calls that could not be run again. */
  unsafeCalls: Count,
  /** Callers that it has yet to answer. */
  callers: Count,
});
export type SessionActivity = z.infer<typeof SessionActivity>;

/** Closing an idle session stops nothing that was asked for. */
export function isIdle(session: SessionActivity): boolean {
  return !session.turnIsOpen && session.jobs === 0 && session.callers === 0;
}

/** Whether the next owner could continue with nothing lost but a request. */
export function canHandOver(session: SessionActivity): boolean {
  return session.jobs === 0 && session.unsafeCalls === 0;
}

export const RestoredSession = z.strictObject({
  /** Whether a crash interrupted its turn or a subagent, and nobody has resumed or rewound that since. */
  wasCut: z.boolean(),
  phase: Phase,
});
export type RestoredSession = z.infer<typeof RestoredSession>;

/** A resume would also reopen a turn that has failed, hit a limit or been cancelled, which is for a caller to ask. */
export function resumesAutomatically(session: RestoredSession): boolean {
  return session.wasCut && (session.phase === "interrupted" || session.phase === "answered");
}

const MAX_CRASHES = 3;

/** Each try may pay for a request, so a session that keeps crashing is left for a caller to resume. */
export function resumesAfterCrashes(breaks: number): boolean {
  return breaks < MAX_CRASHES;
}
