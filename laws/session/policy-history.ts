// The conditions of policies as the manual defines them, read from a history of calls and changes. It shares nothing
// with the machines that enforce them but the three-valued logic. The session laws and the audit both judge by it.
import { atomTruth, type CallFacts, matchTruth, timesOf } from "../../model/policies/facts.ts";
import { evaluate, type Formula, leavesOf } from "../../model/policies/formula.ts";
import type { PolicyMemory } from "../../model/policies/memory.ts";
import type { PossibleMemories, UncertainCall, UserCode } from "../../model/policies/remembered.ts";
import type { CompiledPolicy, Machine, PolicyRules } from "../../model/policies/rules.ts";
import { both, negate, type Truth } from "../../model/policies/truth.ts";
import { without } from "./reading.ts";

export type HistoryStep =
  /** `tree` is the latest checkpoint. */
  | { type: "started"; id: string; facts: CallFacts; tree?: string | undefined }
  | { type: "ended"; id: string; facts: CallFacts; success: boolean }
  /** `by` is the call that changed files, if that is known. Unless `isSure`, they only may have changed. */
  | { type: "changed"; by: string | null; isSure: boolean; tree?: string };

/** All that the definitions can still ask about a history. Each table is by the id of a condition. */
export interface History {
  /** The fewest and the most such calls that have started, up to the number that is asked for. */
  counts: Readonly<Record<string, [least: number, most: number]>>;
  /** The latest such call in each directory, unless it has failed or a file has changed since it started. */
  latest: Readonly<
    Record<string, { call: string | null; hasEnded: boolean; isInDoubt: boolean; tree?: string | undefined }>
  >;
  memories: Readonly<Record<string, PossibleMemories>>;
}

export const NO_HISTORY: History = { counts: {}, latest: {}, memories: {} };

export interface Reader {
  rules: PolicyRules;
  /** Tells a subagent's own copy of the directory from the root's, which has "". */
  directory: string;
  /** Without it, a condition in the general form is never known. */
  code?: UserCode | undefined;
}

export interface Call {
  id: string;
  facts: CallFacts;
}

type Remembering = Extract<Machine, { type: "remember" }>;

function watched(condition: string, { watches }: Remembering, { id, facts }: Call): UncertainCall {
  const value = facts.values?.[condition];
  return {
    id,
    is: watches.map((match) => matchTruth(match, facts)),
    value: value === undefined ? "null" : value,
  };
}

export function matchesOf(machine: Machine): Formula[] {
  return machine.type === "remember" ? machine.watches : [machine.match];
}

export function isWatchedBy(machine: Machine, facts: CallFacts): boolean {
  return matchesOf(machine).some((match) => matchTruth(match, facts) !== "no");
}

function latestAfter(
  latest: History["latest"],
  key: string,
  match: Formula,
  step: HistoryStep,
): History["latest"] {
  if (step.type === "started") {
    const { yes = [], inexact = {} } = step.facts;
    const exact = { yes: yes.filter((atom) => !(atom in inexact)) };
    const isIt = both(matchTruth(match, step.facts), matchTruth(match, exact)) === "yes";
    return isIt
      ? { ...latest, [key]: { call: step.id, hasEnded: false, isInDoubt: false, tree: step.tree } }
      : latest;
  }
  const run = latest[key];
  if (run === undefined) return latest;
  if (step.type === "ended") {
    if (step.id !== run.call) return latest;
    return step.success ? { ...latest, [key]: { ...run, hasEnded: true } } : without(latest, key);
  }
  // Every session in a directory reports a change, and some only later. The files are then still those that were tested.
  if (step.tree !== undefined && step.tree === run.tree) return latest;
  if (step.by !== null && step.by === run.call)
    return { ...latest, [key]: { ...run, tree: step.tree ?? run.tree } };
  return step.isSure ? without(latest, key) : { ...latest, [key]: { ...run, isInDoubt: true } };
}

function memoriesAfter(
  code: UserCode,
  id: string,
  machine: Remembering,
  memories: PossibleMemories | undefined,
  step: HistoryStep,
): PossibleMemories | undefined {
  if (step.type === "changed")
    return code.step(id, memories, { type: "changed", by: step.by, isSure: step.isSure });
  if (!isWatchedBy(machine, step.facts)) return memories;
  const call = watched(id, machine, step);
  const kind = step.type === "ended" ? { type: step.type, success: step.success } : { type: step.type };
  return code.step(id, memories, { ...kind, ...call });
}

export function historyAfter(
  { rules, directory, code }: Reader,
  history: History,
  step: HistoryStep,
): History {
  let { counts, latest, memories } = history;
  for (const [id, machine] of Object.entries(rules.conditions)) {
    if (machine.type === "passed") latest = latestAfter(latest, id + directory, machine.match, step);
    else if (machine.type === "remember") {
      const after = code && memoriesAfter(code, id, machine, memories[id], step);
      if (after !== undefined && `${after}` !== `${memories[id]}`) memories = { ...memories, [id]: after };
    } else if (step.type === "started" && isWatchedBy(machine, step.facts)) {
      const [least, most] = counts[id] ?? [0, 0];
      const sure = Number(matchTruth(machine.match, step.facts) === "yes");
      const possible = Math.max(1, timesOf(machine.match, step.facts));
      const upTo = (count: number): number => Math.min(count, machine.count);
      counts = { ...counts, [id]: [upTo(least + sure), upTo(most + possible)] };
    }
  }
  return { counts, latest, memories };
}

/** How many counted things a shell command may do before the last thing in it that the policy is about. */
function countedWithin(counted: Formula, { match }: CompiledPolicy, facts: CallFacts): number {
  if (facts.times === undefined) return 0;
  const judged = leavesOf(match).filter((atom) => atomTruth(facts, atom) !== "no");
  const isItselfCounted = judged.length > 0 && judged.every((atom) => leavesOf(counted).includes(atom));
  return Math.max(0, timesOf(counted, facts) - Number(isItselfCounted));
}

/** Whether the condition holds when this policy judges this call. */
export function conditionHolds(
  { rules, directory, code }: Reader,
  history: History,
  id: string,
  policy: CompiledPolicy,
  call: Call,
): Truth {
  const machine = rules.conditions[id] as Machine;
  if (machine.type === "remember")
    return code?.holds(id, history.memories[id], watched(id, machine, call)) ?? "unknown";
  if (machine.type === "passed") {
    const run = history.latest[id + directory];
    if (!run?.hasEnded) return "no";
    const mayEditFirst = call.facts.afterOtherWork?.some((atom) => leavesOf(policy.match).includes(atom));
    return run.isInDoubt || mayEditFirst ? "unknown" : "yes";
  }
  const [least, most] = history.counts[id] ?? [0, 0];
  if (least >= machine.count) return "yes";
  return most + countedWithin(machine.match, policy, call.facts) >= machine.count ? "unknown" : "no";
}

/** Whether the policy refuses the call, or asks about it. `holds` answers for its conditions. */
export function applies(
  { match, when, unless }: CompiledPolicy,
  facts: CallFacts,
  holds: (id: string) => Truth,
): Truth {
  const matches = matchTruth(match, facts);
  if (matches === "no") return "no";
  const whenHolds = when === undefined ? "yes" : evaluate(when, holds);
  return both(matches, both(whenHolds, unless === undefined ? "yes" : negate(evaluate(unless, holds))));
}

/** The history that a memory stands for, for a journal that is told what other sessions did and does not hold it. */
export function historyIn({ tallies = {}, passes = {}, remembered = {} }: PolicyMemory): History {
  const counts = Object.entries(tallies).map(([id, { sure, possible }]) => [id, [sure, possible]]);
  const latest = Object.entries(passes)
    .filter(([, { status }]) => !["never_ran", "failed", "files_changed"].includes(status))
    .map(([key, { status, call = null, tree }]) => [
      key,
      { call, hasEnded: !status.startsWith("running"), isInDoubt: status.endsWith("uncertain"), tree },
    ]);
  return { counts: Object.fromEntries(counts), latest: Object.fromEntries(latest), memories: remembered };
}
