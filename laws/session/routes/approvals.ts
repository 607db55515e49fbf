// Ties answers and a subagent's questions to their route: each is taken, and the turn waits or goes on accordingly.
import { APPROVAL_WORLDS } from "../worlds/approval-worlds.ts";
import { POLICY_EFFECT_WORLDS } from "../worlds/policy-effects.ts";
import { awaitsAnswer, awaitsOnlyQuestions, eventOf, has, shows } from "./facts.ts";
import { routeLaw } from "./form.ts";

const worlds = [...APPROVAL_WORLDS, ...POLICY_EFFECT_WORLDS].map(({ name }) => name);

/** A question about a call's writes is not the one about the call. */
const questionIdOf = (call: string, writes: unknown): string =>
  call.replace("call_", writes ? "write_" : "approval_");

export const answer_takes_effect_at_once = routeLaw({
  says: "an answer to an open question, or its expiry, is taken at once unless the turn is being closed; it wakes a suspended turn, and a yes to writes makes them again",
  worlds,
  on: {
    "approval.requested": ({ data }) => data.id === questionIdOf(data.tool_call.id, data.writes),
    "turn.unblocked": ({ data }, { before }) => data.was_suspended === (before.phase === "waiting"),
  },
  after: {
    approval(record) {
      const { before, input } = record;
      const [, call] =
        Object.entries(before.calls).find(
          ([id, it]) => awaitsAnswer(it) && questionIdOf(id, it.approval?.writes) === input.id,
        ) ?? [];
      const isTaken =
        call?.approval !== undefined &&
        call.arguments.$text === input.arguments &&
        before.phase !== "stopping" &&
        (input.answer !== null || input.waitedMs >= call.approval.timeoutMs);
      const decided = eventOf(record, "approval.decided");
      if (!isTaken || !decided) return !isTaken && !decided;
      return (
        (before.phase !== "waiting" || has(record, "turn.unblocked")) &&
        has(record, "writes.applying") === (decided.data.approved && call.approval?.writes !== undefined)
      );
    },
  },
});

export const subagents_question_reaches_its_parent = routeLaw({
  says: "a parent knows the open questions of each subagent that is awake, and a change in them wakes its suspended turn",
  worlds,
  after: {
    subagent_questions(record) {
      const { before, input } = record;
      const { work, approvals, suspended } = input;
      const told = eventOf(record, "child.asking");
      if (before.jobs[work]?.child?.asleep !== false) return told === undefined;
      const asking = approvals.length > 0 ? { approvals, suspended } : undefined;
      return (
        shows(told?.next.jobs?.[work]?.child, { asking, quietSince: input.now }) &&
        (before.phase !== "waiting" || has(record, "turn.unblocked"))
      );
    },
  },
});

export const turn_that_only_awaits_answers_is_blocked = routeLaw({
  says: "a turn whose calls all wait for an answer, or for subagents that do, is blocked, so its time limit stops",
  worlds,
  inState: (state) =>
    state.phase !== "running_tools" ||
    Boolean(state.errand || state.blocked) ||
    Object.values(state.calls).some((call) => !awaitsAnswer(call) && !awaitsOnlyQuestions(state, call)),
});
