// What the policies keep of a call once it has started, and how what it then does joins the past.
import { type CallFacts, matchTruth } from "../policies/facts.ts";
import { leavesOf } from "../policies/formula.ts";
import { memoryAfter } from "../policies/memory.ts";
import type { Machine } from "../policies/rules.ts";
import type { Judgement, Verdict } from "../policies/verdict.ts";
import type { Decision } from "./decision.ts";
import { workOf } from "./lookup.ts";
import { NO_PAST, policyContextOf } from "./policy-past.ts";
import type { JudgedCall } from "./schema/programs.ts";
import type { Next, SessionState } from "./schema/state.ts";

export const NOT_JUDGED: JudgedCall = { facts: {}, answered: {}, approved: [], used: {} };

export function atomsIn({ yes = [], unknown = {} }: CallFacts): string[] {
  return [...yes, ...Object.keys(unknown)];
}

export function isOpenWork({ calls, nestedCalls, jobs }: SessionState, id: string): boolean {
  return id in calls || nestedCalls?.[id] !== undefined || workOf(id) in jobs;
}

export function askingLaws(judgements: readonly Judgement[]): string[] {
  return judgements.filter(({ outcome }) => outcome === "ask").map(({ policy }) => policy.name);
}

/**
 * What a call's `tool.started` must assign. A call that has ended is kept until the next one starts, since a program that
 * it left in the background may not have started yet. An approval therefore never reaches a later call.
 */
export function keepJudgedCall(
  { state, config }: Decision,
  id: string,
  { disk: _, ...facts }: CallFacts,
  answered: JudgedCall["answered"],
  verdict: Verdict,
): Pick<Next, "judgedCalls"> {
  if (!config.shims && !config.judgesWrites) return {};
  const before = Object.entries(state.judgedCalls ?? {});
  const awaitsCheckpoint = (call: string): boolean =>
    state.checkpoint?.missed.map(workOf).includes(workOf(call)) ?? false;
  const kept = before.filter(([call]) => isOpenWork(state, call) || awaitsCheckpoint(call));
  const judged = { facts, answered, approved: askingLaws(verdict.judgements), used: {} };
  const isKept = atomsIn(facts).length + verdict.judgements.length > 0;
  if (!isKept && kept.length === before.length) return {};
  return { judgedCalls: { ...(isKept && { [id]: judged }), ...Object.fromEntries(kept) } };
}

export function matchesOf(machine: Machine) {
  return machine.type === "remember" ? machine.watches : [machine.match];
}

/** Whether the condition counts something with these facts, and does so for one of these atomic matches. */
export function counts(machine: Machine, facts: CallFacts, atoms: readonly string[]): boolean {
  return (
    machine.type !== "passed" &&
    matchesOf(machine).some(
      (match) => matchTruth(match, facts) !== "no" && leavesOf(match).some((atom) => atoms.includes(atom)),
    )
  );
}

/** What to assign so that each condition remembers the starts that `startsFor` gives it. */
export function pastWith(
  { state, code }: Decision,
  id: string,
  startsFor: (machine: Machine) => CallFacts[],
): Pick<Next, "policyPast"> {
  const context = policyContextOf(state, code);
  if (context === undefined) return {};
  const { version, memory } = state.policyPast ?? NO_PAST;
  let after = memory;
  for (const [condition, machine] of Object.entries(context.rules.conditions)) {
    const alone = { ...context, rules: { ...context.rules, conditions: { [condition]: machine } } };
    for (const facts of startsFor(machine)) after = memoryAfter(alone, after, { type: "started", id, facts });
  }
  return after === memory ? {} : { policyPast: { version: version + 1, memory: after } };
}

/** The same facts, with each of these atomic matches as one of which the engine cannot tell. */
export function inDoubt(facts: CallFacts, atoms: readonly string[]): CallFacts {
  const unknown = Object.fromEntries(atoms.map((atom) => [atom, "program" as const]));
  const yes = facts.yes?.filter((atom) => !atoms.includes(atom)) ?? [];
  return { ...facts, yes, unknown: { ...facts.unknown, ...unknown } };
}
