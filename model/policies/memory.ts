// What the conditions remember of the past, and how each event steps it.
import * as z from "zod";
import { Sha256 } from "../common/text.ts";
import { NO_CALLS, reaches, Tally, tallyStep } from "./at-least.ts";
import { atomTruth, type CallFacts, matchTruth, timesOf } from "./facts.ts";
import { type Formula, leavesOf } from "./formula.ts";
import { hasPassed, PassStatus, passStep } from "./passed.ts";
import { PossibleMemories, type UncertainCall, type UserCode } from "./remembered.ts";
import type { Machine, PolicyRules } from "./rules.ts";
import type { Truth } from "./truth.ts";

/** `call` is the latest such call, and `tree` the checkpoint that it started from or has left, while they matter. */
const Pass = z.strictObject({
  status: PassStatus,
  call: z.string().optional(),
  tree: Sha256.optional(),
});
type Pass = z.infer<typeof Pass>;

const NEVER_RAN: Pass = { status: "never_ran" };

/** By the id of a condition, which has no entry until an event concerns it. */
export const PolicyMemory = z.strictObject({
  tallies: z.record(z.string(), Tally).optional(),
  /** Each directory has its own, under `ID` and the directory's key. */
  passes: z.record(z.string(), Pass).optional(),
  remembered: z.record(z.string(), PossibleMemories).optional(),
});
export type PolicyMemory = z.infer<typeof PolicyMemory>;

export type PastEvent =
  | { type: "started"; id: string; facts: CallFacts; tree?: string | undefined }
  | { type: "ended"; id: string; facts: CallFacts; success: boolean }
  /** `by` is the call that changed files, or null if that is not known. `tree` is the checkpoint after the change. */
  | { type: "changed"; by: string | null; tree?: string; isSuspected?: true };

export interface PolicyContext {
  rules: PolicyRules;
  code: UserCode;
  /** Tells a subagent's own copy of the directory from the root's, which has "". */
  directory: string;
}

type MachineOf<Type> = Extract<Machine, { type: Type }>;

function passAfter({ match }: MachineOf<"passed">, pass: Pass, event: PastEvent): Pass {
  if (event.type === "changed") {
    // Each session in a directory reports the same change, some of them only after the call has started.
    if (event.tree !== undefined && event.tree === pass.tree) return pass;
    if (event.by === pass.call) return { ...pass, ...(event.tree && { tree: event.tree }) };
    if (event.isSuspected) return { ...pass, status: passStep(pass.status, "may_have_changed") };
    return { status: passStep(pass.status, "changed") };
  }
  if (event.type === "ended") {
    if (event.id !== pass.call) return pass;
    return { ...pass, status: passStep(pass.status, event.success ? "succeeded" : "failed") };
  }
  return isExactly(match, event.facts)
    ? { status: passStep(pass.status, "started"), call: event.id, ...(event.tree && { tree: event.tree }) }
    : pass;
}

/** Whether the call is one whose success counts for `passed`. One that cannot be read is not. */
export function isExactly(match: Formula, facts: CallFacts): boolean {
  const yes = facts.yes?.filter((atom) => facts.inexact?.[atom] === undefined) ?? [];
  return matchTruth(match, facts) === "yes" && matchTruth(match, { yes }) === "yes";
}

function watchedCall(
  id: string,
  { watches }: MachineOf<"remember">,
  call: string,
  facts: CallFacts,
): UncertainCall {
  const value = facts.values?.[id];
  const is = watches.map((match) => matchTruth(match, facts));
  return { id: call, is, value: value === undefined ? "null" : value };
}

function rememberedAfter(
  code: UserCode,
  id: string,
  machine: MachineOf<"remember">,
  memories: PossibleMemories | undefined,
  event: PastEvent,
): PossibleMemories | undefined {
  if (event.type === "changed")
    return code.step(id, memories, { type: "changed", by: event.by, isSure: !event.isSuspected });
  const call = watchedCall(id, machine, event.id, event.facts);
  if (call.is.every((truth) => truth === "no")) return memories;
  const seen = event.type === "ended" ? { type: event.type, success: event.success } : { type: event.type };
  return code.step(id, memories, { ...seen, ...call });
}

/** The same object if the event changes nothing. */
export function memoryAfter(context: PolicyContext, memory: PolicyMemory, event: PastEvent): PolicyMemory {
  let after = memory;
  const assign = <Value>(part: keyof PolicyMemory, key: string, was: Value, is: Value): void => {
    if (was !== is && JSON.stringify(was) !== JSON.stringify(is))
      after = { ...after, [part]: { ...after[part], [key]: is } };
  };
  for (const [id, machine] of Object.entries(context.rules.conditions)) {
    if (machine.type === "remember") {
      const was = memory.remembered?.[id];
      assign("remembered", id, was, rememberedAfter(context.code, id, machine, was, event));
    } else if (machine.type === "passed") {
      const was = passOf(context, memory, id);
      assign("passes", id + context.directory, was, passAfter(machine, was, event));
    } else if (event.type === "started") {
      const was = memory.tallies?.[id] ?? NO_CALLS;
      assign(
        "tallies",
        id,
        was,
        tallyStep(
          machine.count,
          was,
          matchTruth(machine.match, event.facts),
          timesOf(machine.match, event.facts),
        ),
      );
    }
  }
  return after;
}

export function passOf({ directory }: PolicyContext, memory: PolicyMemory, id: string): Pass {
  return memory.passes?.[id + directory] ?? NEVER_RAN;
}

/** One command can read a secret and then send it, or do four times what is capped at three. */
function earlierInCall(counted: Formula, judged: Formula, facts: CallFacts): number {
  if (facts.times === undefined) return 0;
  const acts = leavesOf(judged).filter((atom) => atomTruth(facts, atom) !== "no");
  const isSameAct = acts.length > 0 && acts.every((atom) => leavesOf(counted).includes(atom));
  return Math.max(0, timesOf(counted, facts) - Number(isSameAct));
}

/** Whether the condition holds for a call that is about to start. `match` is that of the policy which asks. */
export function conditionTruth(
  context: PolicyContext,
  memory: PolicyMemory,
  id: string,
  call: { id: string; facts: CallFacts },
  match: Formula,
): Truth {
  const machine = context.rules.conditions[id];
  if (machine === undefined) return "unknown";
  if (machine.type === "passed") {
    const { status } = passOf(context, memory, id);
    const mayEditFirst = leavesOf(match).some((atom) => call.facts.afterOtherWork?.includes(atom));
    return hasPassed(mayEditFirst ? passStep(status, "may_have_changed") : status);
  }
  if (machine.type === "atLeast")
    return reaches(
      machine.count,
      memory.tallies?.[id] ?? NO_CALLS,
      earlierInCall(machine.match, match, call.facts),
    );
  return context.code.holds(id, memory.remembered?.[id], watchedCall(id, machine, call.id, call.facts));
}
