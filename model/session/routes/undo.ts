// Routes an undo through its plan. The plan is journaled before any file is touched.
import { hasRoomForMail } from "../../calls/mail.ts";
import { isOpen } from "../../turn/turn.ts";
import { touchesPath, undoPlan } from "../../workspace/undo.ts";
import type { Decision } from "../decision.ts";
import { liveJobs } from "../lookup.ts";
import type { InputOf } from "../schema/inputs.ts";
import type { SessionState } from "../schema/state.ts";

/** Whether something of the session could write while its files are taken back. */
export function isTooBusyToUndo(state: SessionState): boolean {
  return isOpen(state.phase) || liveJobs(state).length > 0;
}

export function startUndo(decision: Decision, { to, forced, paths, facts }: InputOf<"undo">): void {
  const isBusy = isTooBusyToUndo(decision.state);
  const steps = isBusy ? [] : undoPlan(facts, forced);
  const data = { to, forced, paths, steps };
  if (isBusy || steps.includes("conflict")) {
    const cause = isBusy ? "busy" : "conflict";
    decision.emit({ type: "undo.refused", rule: "undo", data: { ...data, cause }, next: {} });
    return;
  }
  // The model is told of the plan rather than of its end, so that it also hears of an undo that was killed.
  const mailed = steps.some(touchesPath) && hasRoomForMail(Object.keys(decision.state.mail).length);
  decision.emit({
    type: "undo.started",
    rule: "undo",
    data: { ...data, mailed },
    next: mailed ? { mail: { [decision.nextSequence]: { kind: "reminder" } } } : {},
  });
}

export function completeUndo(decision: Decision, { failures }: InputOf<"undone">): void {
  decision.emit({ type: "undo.completed", rule: "undo", data: { failures }, next: {} });
}
