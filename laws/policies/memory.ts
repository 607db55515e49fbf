// One step from any memory is compared with the plain definitions, so by induction the two agree on every history.
import * as z from "zod";
import { Tally } from "../../model/policies/at-least.ts";
import type { Formula } from "../../model/policies/formula.ts";
import {
  conditionTruth,
  memoryAfter,
  type PastEvent,
  type PolicyMemory,
} from "../../model/policies/memory.ts";
import { PassStatus } from "../../model/policies/passed.ts";
import type { UserCode } from "../../model/policies/remembered.ts";
import type { CompiledPolicy, Machine } from "../../model/policies/rules.ts";
import { Truth } from "../../model/policies/truth.ts";
import { law, same } from "../law.ts";
import { conditionHolds, type HistoryStep, historyAfter, historyIn } from "../session/policy-history.ts";
import { factsOf } from "./facts.ts";

const label = { $text: "", bytes: 0 };

/** It remembers all that it is shown, and answers with what it is asked, so that no difference is lost. */
const code: UserCode = {
  step: (id, memories, event) => [JSON.stringify([id, memories, event])],
  holds: (id, memories, call) => JSON.stringify([id, memories, call]) as Truth,
};

function contextOf(machine: Machine) {
  return { rules: { policies: [], atoms: {}, conditions: { c: machine } }, code, directory: "/copy" };
}

/** Whether the memory after the event stands for the history after it, and is a new object only if it differs. */
function stepAgrees(machine: Machine, memory: PolicyMemory, event: PastEvent): boolean {
  const context = contextOf(machine);
  const after = memoryAfter(context, memory, event);
  const step = event.type === "changed" ? { ...event, isSure: !event.isSuspected } : event;
  return (
    same(historyIn(after), historyAfter(context, historyIn(memory), step as HistoryStep)) &&
    (after === memory) === same(after, memory)
  );
}

function answerAgrees(machine: Machine, memory: PolicyMemory, event: PastEvent, match: Formula): boolean {
  if (event.type === "changed") return true;
  const [context, policy] = [contextOf(machine), { match } as CompiledPolicy];
  const wanted = conditionHolds(context, historyIn(memory), "c", policy, event);
  return conditionTruth(context, memory, "c", event, match) === wanted;
}

const CallId = z.enum(["one", "other"]);
const Tree = z.enum(["tested", "edited"]).optional();

const RunEvent = z.union([
  z.strictObject({ type: z.literal("started"), tree: Tree, is: Truth, isInexact: z.boolean() }),
  z.strictObject({ type: z.literal("ended"), id: CallId, success: z.boolean() }),
  z.strictObject({ type: z.literal("changed"), by: CallId.nullable(), tree: Tree, isSure: z.boolean() }),
]);

function pastEventOf(event: z.infer<typeof RunEvent>): PastEvent {
  if (event.type === "ended") return { ...event, facts: { yes: ["a"] } };
  if (event.type === "changed") {
    const { type, by, tree, isSure } = event;
    return { type, by, ...(tree && { tree }), ...(!isSure && { isSuspected: true }) };
  }
  const facts = {
    ...factsOf({ a: event.is }),
    ...(event.isInexact && { inexact: { a: "pipeline" as const } }),
  };
  return { type: "started", id: "other", facts, tree: event.tree };
}

const AFTER_OTHER_WORK: PastEvent = { type: "started", id: "other", facts: { afterOtherWork: ["b"] } };

export const passed_follows_its_definition = law({
  says: "after any event, `passed` stands as its definition says: only the latest exact run counts, its own changes and late reports of the tested tree do not undo it, and other directories keep theirs",
  forAll: { status: PassStatus, hasTree: z.boolean(), isNegated: z.boolean(), event: RunEvent },
  given: ({ status, isNegated, event }) =>
    (event.type === "started" || !isNegated) &&
    (event.type !== "ended" || event.id === "other" || status.startsWith("running")),
  holds({ status, hasTree, isNegated, event }) {
    const machine: Machine = { type: "passed", label, match: isNegated ? { op: "not", of: ["a"] } : "a" };
    const own = { status, call: "one", ...(hasTree && { tree: "tested" }) };
    const memory: PolicyMemory = {
      passes: { c: { status: "passed", call: "root" }, ...(status !== "never_ran" && { "c/copy": own }) },
    };
    const past = pastEventOf(event);
    const { status: after = "never_ran" } =
      memoryAfter(contextOf(machine), memory, past).passes?.["c/copy"] ?? {};
    const hasFailed = event.type === "ended" && event.id === "one" && !event.success;
    return (
      stepAgrees(machine, memory, past) &&
      answerAgrees(machine, memory, past, "b") &&
      ["a", "b"].every((match) => answerAgrees(machine, memory, AFTER_OTHER_WORK, match)) &&
      (!hasFailed || after === "failed")
    );
  },
});

const Match = z.enum(["a", "b", "either", "not a"]);

function formulaOf(match: z.infer<typeof Match>): Formula {
  if (match === "either") return { op: "any", of: ["a", "b"] };
  return match === "not a" ? { op: "not", of: ["a"] } : match;
}

const COUNT = 3;

export const at_least_follows_its_definition = law({
  says: "`atLeast` counts each start as its definition says and nothing else, and reckons with what a command does before the part that is judged",
  forAll: {
    earlier: z.enum(["none", "one", "two, of which one is unsure"]),
    counted: z.enum(["a", "either"]),
    judged: Match,
    a: Truth,
    b: z.enum(["no", "yes"]),
    times: z.int().min(0).max(COUNT),
  },
  holds({ earlier, counted, judged, a, b, times }) {
    const machine: Machine = { type: "atLeast", label, match: formulaOf(counted), count: COUNT };
    const tally = Tally.parse({ sure: 1, possible: earlier === "one" ? 1 : 2 });
    const memory = earlier === "none" ? {} : { tallies: { c: tally } };
    const call = { id: "one", facts: { ...factsOf({ a, b }), ...(times > 0 && { times: { a: times } }) } };
    return (
      stepAgrees(machine, memory, { type: "started", ...call }) &&
      stepAgrees(machine, memory, { type: "ended", ...call, success: true }) &&
      answerAgrees(machine, memory, { type: "started", ...call }, formulaOf(judged))
    );
  },
});

export const own_condition_sees_what_it_watches = law({
  says: "a condition in the general form is shown each change, and the start and the end of each call that it may watch, with that call's value",
  forAll: {
    type: z.enum(["started", "ended", "changed"]),
    isSo: z.boolean(),
    a: Truth,
    b: Truth,
    value: z.enum(["1"]).nullable().optional(),
    isFirst: z.boolean(),
  },
  holds({ type, isSo, a, b, value, isFirst }) {
    const machine: Machine = { type: "remember", label, watches: ["a", "b"] };
    const memory = isFirst ? {} : { remembered: { c: ["0"] } };
    const facts = { ...factsOf({ a, b }), ...(value !== undefined && { values: { c: value } }) };
    const event: PastEvent =
      type === "changed"
        ? { type, by: "one", ...(isSo && { isSuspected: true }) }
        : { type, id: "one", facts, success: isSo };
    return stepAgrees(machine, memory, event) && answerAgrees(machine, memory, event, "a");
  },
});

export const missing_condition_is_unknown = law({
  says: "a condition that was not compiled is never taken to hold or to fail",
  forAll: { a: Truth },
  holds({ a }) {
    const context = contextOf({ type: "passed", label, match: "a" });
    return conditionTruth(context, {}, "missing", { id: "one", facts: factsOf({ a }) }, "a") === "unknown";
  },
});
