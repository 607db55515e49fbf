// Whether new policies allow anything that old ones refused or asked about.

import type { CallClass } from "../../../laws/session/worlds/state.ts";
import { TEXT } from "../../../laws/session/worlds/state.ts";
import { type Atom, implies } from "../../../model/policies/atoms.ts";
import { compile } from "../../../model/policies/compile.ts";
import type { NamedPolicy } from "../../../model/policies/definition.ts";
import { matchTruth } from "../../../model/policies/facts.ts";
import { type Formula, leavesOf } from "../../../model/policies/formula.ts";
import type { CompiledPolicy, PolicyRules } from "../../../model/policies/rules.ts";
import { Outcome } from "../../../model/policies/verdict.ts";
import { matchesOf } from "./classes.ts";
import {
  type Histories,
  historyInWords,
  MOST_IN_FLIGHT,
  PolicySet,
  rulesOf,
  type State,
  searchUnder,
} from "./histories.ts";
import { inNormalForm } from "./normal-form.ts";
import { caught, type PolicyOutcome, untriedValuesIn } from "./outcome.ts";

const rankOf = (outcome: Outcome): number => Outcome.options.indexOf(outcome);
const isSame = (one: unknown, other: unknown): boolean => JSON.stringify(one) === JSON.stringify(other);

/** Whether `wide` holds whenever `narrow` does, since it is the same but for counts. This spares a search up to a large cap. */
function follows(rules: PolicyRules, narrow: Formula | undefined, wide: Formula | undefined): boolean {
  if (typeof narrow === "string" && typeof wide === "string" && narrow !== wide) {
    const [one, other] = [rules.conditions[narrow], rules.conditions[wide]];
    return (
      one?.type === "atLeast" &&
      other?.type === "atLeast" &&
      isSame(one.match, other.match) &&
      one.count >= other.count
    );
  }
  if (typeof narrow !== "object" || typeof wide !== "object") return narrow === wide;
  const [from, to] = narrow.op === "not" ? [wide.of, narrow.of] : [narrow.of, wide.of];
  return (
    narrow.op === wide.op &&
    from.length === to.length &&
    from.every((part, at) => follows(rules, part, to[at]))
  );
}

function keeps(rules: PolicyRules, next: CompiledPolicy, old: CompiledPolicy): boolean {
  return (
    rankOf(next.effect) >= rankOf(old.effect) &&
    isSame(next.match, old.match) &&
    (!next.when || follows(rules, old.when, next.when)) &&
    (!next.unless || follows(rules, next.unless, old.unless))
  );
}

function atomsOf({ policies, conditions }: PolicyRules): string[] {
  return [...policies.map(({ match }) => match), ...Object.values(conditions).flatMap(matchesOf)].flatMap(
    leavesOf,
  );
}

/** The conditions of one side that the other lacks and that read a value from a call. */
function ownValueReaders(set: PolicySet, side: PolicyRules, other: PolicyRules) {
  return Object.keys(side.conditions)
    .filter((id) => !(id in other.conditions))
    .flatMap((id) => (set.compiled.remembered[id]?.value ? [set.compiled.remembered[id]] : []));
}

/** A new `test` that may hold of one of these calls, for all that its source says. */
function newTestFor(
  set: PolicySet,
  calls: CallClass[],
  next: PolicyRules,
  old: PolicyRules,
): Atom | undefined {
  const { atoms } = set.compiled;
  const known = atomsOf(old);
  const untested = ({ test: _, ...atom }: Atom): Atom => atom;
  const mayHold = (id: string, { tool, facts }: CallClass): boolean => {
    const atom = untested(atoms[id] as Atom);
    const matched = Object.entries(atoms).filter(([it]) => matchTruth(it, facts) !== "no");
    const overlaps = matched.some(([, it]) => implies(untested(it), atom));
    return set.classes.isOpenTo(tool, id) && (atom.data.type === "tool" || overlaps);
  };
  const id = atomsOf(next).find(
    (it) => atoms[it]?.test && !known.includes(it) && calls.some((call) => mayHold(it, call)),
  );
  return atoms[id ?? ""];
}

function compareWith(
  set: PolicySet,
  policy: CompiledPolicy,
  next: PolicyRules,
  old: PolicyRules,
): PolicyOutcome {
  const { rules } = set.compiled;
  const keeper = next.policies.find((it) => keeps(rules, it, policy));
  if (keeper) return { verdict: "exhaustive", bound: `${keeper.name} says the same, or more`, states: 0 };

  const outcomesAt = (histories: Histories, { memory }: State, call: CallClass) => ({
    was: histories.verdict(memory, call, [policy]).outcome,
    is: histories.verdict(memory, call).outcome,
  });
  let group = rulesOf(rules, [policy]);
  const search = (isSure: boolean) =>
    searchUnder(
      set,
      { subjects: [policy], enforced: next.policies, isSure },
      (histories) => {
        group = rulesOf(rules, [policy, ...histories.enforced]);
        const own = histories.calls.filter(({ facts }) => matchTruth(policy.match, facts) !== "no");
        return histories.search((state) => {
          const call = own.find((it) => {
            const { was, is } = outcomesAt(histories, state, it);
            return rankOf(is) < rankOf(was);
          });
          return call && { call, ...outcomesAt(histories, state, call) };
        });
      },
      // A policy that asks is taken in too, so that the verdict which is printed is that of the whole file.
      (whole, { memory }, { call, is }) =>
        whole.verdict(memory, call).judgements.find(({ outcome }) => rankOf(outcome) > rankOf(is))?.policy,
    );
  const before = set.states;
  // A history of plain calls is easier to read.
  const plain = search(true);
  const result = plain.kind === "found" ? plain : search(false);
  const states = set.states - before;
  const unknown = (reason: string): PolicyOutcome => ({ verdict: "unknown", reason, states });

  const [gone, added] = [
    ownValueReaders(set, rulesOf(rules, [policy]), next),
    ownValueReaders(set, group, old),
  ];
  const differing = added.find(({ value }) => gone.some((it) => it.value !== value));
  if (differing)
    return unknown(
      `the value function of "${differing.says}" differs from the old one, and functions cannot be compared`,
    );
  if (result.kind === "cut")
    return unknown(`no history of up to ${result.depth} steps is newly allowed, and the search gave up`);
  if (result.kind === "none") {
    const [sampled] = Object.keys(group.conditions).flatMap((id) =>
      set.compiled.remembered[id]?.value ? [id] : [],
    );
    if (sampled === undefined)
      return {
        verdict: "exhaustive",
        bound: `every history, with up to ${MOST_IN_FLIGHT} watched calls in flight`,
        states,
      };
    return unknown(
      untriedValuesIn(set, group) ??
        `nothing is newly allowed with the listed values of "${set.compiled.remembered[sampled]?.says}", which says nothing of other values`,
    );
  }

  const { call, was, is } = result.found;
  const outcome = `${is === "ask" ? "is now put to a person" : "is now allowed"}, and ${was === "ask" ? "needed an approval" : "was refused"}`;
  const counterexample = { history: historyInWords(result.steps, { call, outcome }) };
  const calls = [call, ...result.steps.flatMap((step) => (step.type === "start" ? [step.call] : []))];
  const test = newTestFor(set, calls, next, old);
  if (test === undefined)
    return { verdict: "refuted", reason: "the new policies allow more", counterexample, states };
  const reason = `the test of ${test.label} is new or has changed, and functions cannot be compared. Depending on it, this may be newly allowed`;
  return { ...unknown(reason), counterexample };
}

/** For each old policy, whether the new ones together are at least as strict, on every history that they allow. */
export function comparePolicies(next: readonly NamedPolicy[], old: readonly NamedPolicy[]): PolicyOutcome[] {
  const compiled = compile(inNormalForm([...next, ...old]), () => TEXT);
  const { rules } = compiled;
  const set = new PolicySet(compiled);
  const nextRules = rulesOf(rules, rules.policies.slice(0, next.length));
  const oldRules = rulesOf(rules, rules.policies.slice(next.length));
  return oldRules.policies.map((policy) => caught(() => compareWith(set, policy, nextRules, oldRules)));
}
