// The life of a subagent on one task, from the opening of its session to its report. The engine does the work of
// the current phase and sends the outcome as an event. Every phase can be repeated, so after a crash the chart starts
// again. It has no context and no guards, so it is finite and can be enumerated whole.
import { createMachine, transition } from "xstate";
import * as z from "zod";
import { type SubagentState, type SubagentStop, subagentContinues } from "./child.ts";

export const SubagentPhase = z.enum([
  "opening",
  "opened",
  "running",
  "between_turns",
  "cancelling",
  "closing",
  "closed",
  "comparing",
  "merging",
  "reporting",
]);
export type SubagentPhase = z.infer<typeof SubagentPhase>;

export const SubagentEvent = z.enum([
  "DONE",
  "ERROR",
  "CONTINUE",
  "END",
  "NO_COPY",
  "ABANDONED",
  "IN_USE",
  "FINISHED",
  "UNFINISHED",
  "CHANGED",
  "UNCHANGED",
]);
export type SubagentEvent = z.infer<typeof SubagentEvent>;

const afterInboxCheck = { CONTINUE: "running", END: "cancelling", ERROR: "closing" } as const;

export const subagentChart = createMachine({
  id: "subagent",
  types: {} as { events: { type: SubagentEvent } },
  initial: "opening",
  states: {
    opening: { on: { DONE: "opened", ERROR: "closing" } },
    opened: { on: afterInboxCheck },
    running: { on: { DONE: "between_turns", ERROR: "closing" } },
    between_turns: { on: afterInboxCheck },
    // Closing a session does not cancel an interrupted turn or its subagents.
    cancelling: { on: { DONE: "closing", ERROR: "closing" } },
    closing: { on: { DONE: "closed", ERROR: "closed" } },
    closed: {
      on: {
        NO_COPY: "reporting",
        ABANDONED: "reporting",
        IN_USE: "reporting",
        FINISHED: "merging",
        UNFINISHED: "comparing",
      },
    },
    // Unfinished changes are kept aside. Merging an unchanged copy writes nothing, and lets it be removed.
    comparing: { on: { CHANGED: "reporting", UNCHANGED: "merging" } },
    merging: { on: { DONE: "reporting" } },
    reporting: {},
  },
});

/** The next phase, or null if the event cannot happen in this one. */
export function subagentStep(phase: SubagentPhase, type: SubagentEvent): SubagentPhase | null {
  const snapshot = subagentChart.resolveState({ value: phase });
  if (!snapshot.can({ type })) return null;
  return SubagentPhase.parse(transition(subagentChart, snapshot, { type })[0].value);
}

/** Whether it may still run a turn. Only then can it stall, however long a merge takes. */
export function mayRunAgain(phase: SubagentPhase): boolean {
  return ["opening", "opened", "running", "between_turns"].includes(phase);
}

/** Whether a message joins the current task. Otherwise it starts a new one, after the report. */
export function acceptsMessage(phase: SubagentPhase, stop: SubagentStop): boolean {
  return stop === "none" && mayRunAgain(phase);
}

/** The event of "opened" and "between_turns", once the inbox has been read. */
export function inboxEvent(phase: SubagentPhase, state: SubagentState, stop: SubagentStop): SubagentEvent {
  return subagentContinues(state, stop, phase === "between_turns") ? "CONTINUE" : "END";
}

export const CopyFacts = z.strictObject({
  hasCopy: z.boolean(),
  /** The parent can record nothing more, so its next owner runs the task again. */
  isAbandoned: z.boolean(),
  /** Another process has the subagent's session open, and may still be writing to the copy. */
  isInUse: z.boolean(),
  /** What `hasFinished` says. */
  isFinished: z.boolean(),
});
export type CopyFacts = z.infer<typeof CopyFacts>;

/** The event of "closed". */
export function copyEvent(facts: CopyFacts): SubagentEvent {
  if (!facts.hasCopy) return "NO_COPY";
  if (facts.isAbandoned) return "ABANDONED";
  if (facts.isInUse) return "IN_USE";
  return facts.isFinished ? "FINISHED" : "UNFINISHED";
}

/** "unknown" if the copy cannot be listed. */
export const CopyChanges = z.enum(["none", "some", "unknown"]);
export type CopyChanges = z.infer<typeof CopyChanges>;

/** The event of "comparing". */
export function comparisonEvent(changes: CopyChanges): SubagentEvent {
  return changes === "none" ? "UNCHANGED" : "CHANGED";
}
