import { initialTransition } from "xstate";
import * as z from "zod";
import { SubagentState, SubagentStop } from "../../model/subagents/child.ts";
import {
  acceptsMessage,
  CopyChanges,
  CopyFacts,
  comparisonEvent,
  copyEvent,
  inboxEvent,
  mayRunAgain,
  SubagentEvent,
  SubagentPhase,
  subagentChart,
  subagentStep,
} from "../../model/subagents/subagent-life.ts";
import { invariant, law, machine } from "../law.ts";

function firstPhase(): SubagentPhase {
  return SubagentPhase.parse(initialTransition(subagentChart)[0].value);
}

/** A search asks for each step thousands of times, and the chart is slow to answer. */
const steps = new Map<string, SubagentPhase | null>();

function cachedStep(phase: SubagentPhase, event: SubagentEvent): SubagentPhase | null {
  const key = `${phase} ${event}`;
  if (!steps.has(key)) steps.set(key, subagentStep(phase, event));
  return steps.get(key) ?? null;
}

/** The phases that one or more of these events can lead to. */
function phasesAfter(start: SubagentPhase, events: readonly SubagentEvent[]): SubagentPhase[] {
  const next = (phase: SubagentPhase) => events.flatMap((event) => cachedStep(phase, event) ?? []);
  const found = new Set(next(start));
  for (const phase of found) for (const later of next(phase)) found.add(later);
  return [...found];
}

/** The phases that follow once a subagent's session has closed, up to its merge or its report. */
function phasesAfterClose(facts: CopyFacts, changes: CopyChanges): (SubagentPhase | null)[] {
  const closed = subagentStep("closing", "DONE");
  const first = closed && subagentStep(closed, copyEvent(facts));
  return first === "comparing" ? [first, subagentStep(first, comparisonEvent(changes))] : [first];
}

const life = machine({
  setting: z.null(),
  state: SubagentPhase,
  event: SubagentEvent,
  initial: () => firstPhase(),
  step: (_, phase, event) => ({ state: subagentStep(phase, event) ?? phase }),
});

const canHappen = ({ state, event }: { state: SubagentPhase; event: SubagentEvent }): boolean =>
  subagentStep(state, event) !== null;

export const subagent_can_always_report = law({
  says: "every phase of a subagent can be reached, its report can be reached from each, and nothing follows the report",
  forAll: { phase: SubagentPhase },
  holds: ({ phase }) => {
    const later = phasesAfter(phase, SubagentEvent.options);
    return (
      [firstPhase(), ...phasesAfter(firstPhase(), SubagentEvent.options)].includes(phase) &&
      (phase === "reporting" ? later.length === 0 : later.includes("reporting"))
    );
  },
});

export const stopped_subagent_reports = law({
  says: "once a subagent is cancelled or has stalled, it starts no turn and no phase comes twice, so it reaches its report",
  forAll: { phase: SubagentPhase, state: SubagentState, stop: SubagentStop },
  given: ({ stop }) => stop !== "none",
  holds: ({ phase, state, stop }) => {
    const events = SubagentEvent.options.filter(
      (event) => event !== "CONTINUE" || inboxEvent(phase, state, stop) === event,
    );
    const later = phasesAfter(phase, events);
    return !later.includes("running") && !later.includes(phase) && [phase, ...later].includes("reporting");
  },
});

export const subagent_error_ends_in_a_report = law({
  says: "whichever operation on a subagent's session throws, the session is closed, runs no further turn, and reports",
  restates: true,
  forAll: { phase: SubagentPhase },
  given: ({ phase }) => [phase, ...phasesAfter(phase, SubagentEvent.options)].includes("closing"),
  holds: ({ phase }) => subagentStep(phase, "ERROR") === (phase === "closing" ? "closed" : "closing"),
});

export const failed_turn_is_retried_only_on_request = law({
  says: "a subagent whose turn has just failed ends even with a message unread, but runs again when a new task reopens it",
  forAll: { turn: z.enum(["failed", "limit", "cancelled"]) },
  holds: ({ turn }) => {
    const after = (phase: SubagentPhase | null) =>
      phase && subagentStep(phase, inboxEvent(phase, { turn, unread: true }, "none"));
    return (
      after(subagentStep("running", "DONE")) === "cancelling" &&
      after(subagentStep(firstPhase(), "DONE")) === "running"
    );
  },
});

export const copy_is_touched_only_after_close = invariant(life, {
  says: "a subagent's copy is compared or merged, and its report made, only after its session was closed, and it merges at most once",
  ghost: z.enum(["open", "closed", "merged", "merged_twice"]),
  start: () => "open" as const,
  given: canHappen,
  track: ({ state, ghost }) => {
    if (state === "merging") return ghost === "closed" ? "merged" : "merged_twice";
    return state === "closing" && ghost === "open" ? "closed" : ghost;
  },
  holds: ({ state, ghost }) =>
    ghost !== "merged_twice" &&
    (ghost !== "open") === ["closed", "comparing", "merging", "reporting"].includes(state),
});

export const subagent_leaves_nothing_interrupted = invariant(life, {
  says: "unless an operation threw, a subagent's session is cancelled before it is closed, so no interrupted turn or descendant outlives the report",
  ghost: z.boolean(),
  start: () => false,
  given: canHappen,
  track: ({ state, event, ghost }) => ghost || state === "cancelling" || event === "ERROR",
  holds: ({ state, ghost }) => ghost || state !== "closing",
});

export const accepted_message_is_not_missed = invariant(life, {
  says: "after a subagent accepts a message, it reads its inbox again before it ends, unless an operation throws",
  // Whether a message may have been accepted since the inbox was last read.
  ghost: z.boolean(),
  start: () => false,
  given: canHappen,
  track: ({ state, event, ghost }) =>
    !["CONTINUE", "END", "ERROR"].includes(event) && (ghost || acceptsMessage(state, "none")),
  holds: ({ state, ghost }) => !ghost || phasesAfter(state, SubagentEvent.options).includes("running"),
});

export const only_a_working_subagent_stalls_or_takes_messages = law({
  says: "a subagent can stall exactly while another turn can follow, and takes a message exactly then unless it was stopped",
  forAll: { phase: SubagentPhase, stop: SubagentStop },
  holds: ({ phase, stop }) => {
    const turnCanFollow = phasesAfter(phase, SubagentEvent.options).includes("running");
    return (
      mayRunAgain(phase) === turnCanFollow &&
      acceptsMessage(phase, stop) === (turnCanFollow && stop === "none")
    );
  },
});

export const unfinished_changes_stay_in_the_copy = law({
  says: "the copy of a subagent that did not finish is merged only if it is known to be unchanged",
  forAll: { facts: CopyFacts, changes: CopyChanges },
  given: ({ facts, changes }) => !facts.isFinished && changes !== "none",
  holds: ({ facts, changes }) => phasesAfterClose(facts, changes).at(-1) === "reporting",
});

export const copy_is_never_merged_under_a_writer = law({
  says: "no copy is read or merged while another process may be writing it, or while the parent cannot record the merge",
  forAll: { facts: CopyFacts, changes: CopyChanges },
  given: ({ facts }) => facts.isInUse || facts.isAbandoned || !facts.hasCopy,
  holds: ({ facts, changes }) => phasesAfterClose(facts, changes)[0] === "reporting",
});

export const finished_work_is_merged = law({
  says: "otherwise a finished subagent's copy is always merged, and an unchanged copy is never left behind",
  restates: true,
  forAll: { facts: CopyFacts, changes: CopyChanges },
  given: ({ facts, changes }) =>
    facts.hasCopy && !facts.isInUse && !facts.isAbandoned && (facts.isFinished || changes === "none"),
  holds: ({ facts, changes }) => phasesAfterClose(facts, changes).at(-1) === "merging",
});

export const skipped_merge_names_a_true_cause = law({
  says: "the reason for leaving a copy alone is true, so a parent is told of another process only if one has the session open",
  restates: true,
  forAll: { facts: CopyFacts },
  holds: ({ facts }) => {
    const event = copyEvent(facts);
    return (
      (event === "NO_COPY") === !facts.hasCopy &&
      (event !== "ABANDONED" || facts.isAbandoned) &&
      (event === "IN_USE") === (facts.hasCopy && facts.isInUse && !facts.isAbandoned)
    );
  },
});
