// The ways in which a policy that is enforced can still fail its author: it never fires, it never lets through what it
// means to allow, or calls that overlap get round it.

import type { CallClass } from "../../../laws/session/worlds/state.ts";
import { matchTruth } from "../../../model/policies/facts.ts";
import { evaluate, type Formula, leavesOf } from "../../../model/policies/formula.ts";
import type { PolicyMemory } from "../../../model/policies/memory.ts";
import type { CompiledPolicy, PolicyRules } from "../../../model/policies/rules.ts";
import { matchesOf } from "./classes.ts";
import {
  breadthFirst,
  Histories,
  historyInWords,
  isState,
  MOST_IN_FLIGHT,
  type PolicySet,
  type Searched,
  START,
  type State,
  type Step,
  searchUnder,
} from "./histories.ts";

/** Null stands for a question that was answered in full, with no mistake. */
export type Answer =
  | { verdict: "refuted" | "vacuous" | "unknown"; reason: string; history?: string[] }
  | { verdict: "bounded"; bound: string }
  | null;

/** How many states are asked whether a call is shut out from there on. */
const MOST_STATES_ASKED = 3000;

const matches = (match: Formula, { facts }: CallClass): boolean => matchTruth(match, facts) === "yes";
const namesOf = (policies: Iterable<CompiledPolicy>): string =>
  [...policies].map(({ name }) => name).join(", ");

const alone = (set: PolicySet, policy: CompiledPolicy) => ({
  subjects: [policy],
  enforced: set.compiled.rules.policies,
  isSure: true,
});

function gaveUp(question: string, depth: number): Answer {
  const advice = "If it counts up to a large number, give its condition values that get there in fewer calls";
  return {
    verdict: "unknown",
    reason: `${question} in no history of up to ${depth} steps, and the search gave up. ${advice}`,
  };
}

/** It applies, and not merely because the engine cannot tell. */
function fires(histories: Histories, memory: PolicyMemory, call: CallClass, policy: CompiledPolicy): boolean {
  const [judged] = histories.verdict(memory, call, [policy]).judgements;
  const truthOf = (formula: Formula) => evaluate(formula, (id) => judged?.conditions[id] ?? "unknown");
  const { when, unless } = policy;
  return (
    judged?.match === "yes" && (!when || truthOf(when) === "yes") && (!unless || truthOf(unless) === "no")
  );
}

export function neverFires(set: PolicySet, policy: CompiledPolicy): Answer {
  let last: Histories | undefined;
  const result = searchUnder(set, alone(set, policy), (histories) => {
    last = histories;
    return histories.search(({ memory }) =>
      histories.calls.find((call) => fires(histories, memory, call, policy)),
    );
  });
  if (result.kind !== "none") return result.kind === "cut" ? gaveUp("it fires", result.depth) : null;
  const others = last?.enforced.filter((other) => other !== policy) ?? [];
  const cause = !last?.calls.some((call) => matches(policy.match, call))
    ? "no call matches it"
    : `no history meets its conditions${others.length > 0 ? `, with ${namesOf(others)} in force` : ""}`;
  return { verdict: "vacuous", reason: `it can never fire: ${cause}` };
}

const refuserOf = (histories: Histories, { memory }: State, call: CallClass, policies = histories.enforced) =>
  histories.verdict(memory, call, policies).judgements.find(({ outcome }) => outcome === "deny")?.policy;

/** A policy with a condition, or one that asks, means to allow some call that it matches. */
export function neverAllows(set: PolicySet, policy: CompiledPolicy): Answer {
  if (policy.effect === "deny" && !policy.when && !policy.unless) return null;
  let last: Histories | undefined;
  const search = (histories: Histories) => {
    last = histories;
    const own = histories.calls.filter((call) => matches(policy.match, call));
    return histories.search((state) => own.find((call) => !refuserOf(histories, state, call)));
  };
  const result = searchUnder(set, alone(set, policy), search, refuserOf);
  if (result.kind !== "none") return result.kind === "cut" ? gaveUp("it allows a call", result.depth) : null;
  const others = last?.enforced.filter((other) => other !== policy) ?? [];
  const words = last?.calls.find((call) => matches(policy.match, call))?.words;
  const cause =
    others.length > 0 ? `with ${namesOf(others)} in force` : "since its own conditions never let it";
  return {
    verdict: "refuted",
    reason: `it shuts out for good what it means to allow: a call that ${words} can never start, ${cause}`,
  };
}

function onlyGrows(formula: Formula, conditions: PolicyRules["conditions"]): boolean {
  if (typeof formula === "string") return conditions[formula]?.type === "atLeast";
  return formula.op !== "not" && formula.of.every((part) => onlyGrows(part, conditions));
}

/**
 * A history after which the policy refuses for ever, only because others refuse what would satisfy it. That another
 * policy refuses the call itself from some point on is what that one is for, and no mistake.
 */
export function deadEnd(set: PolicySet, policy: CompiledPolicy): Answer {
  if (policy.effect !== "deny" || (!policy.when && !policy.unless)) return null;
  const { policies: all, conditions } = set.compiled.rules;
  const machines = [policy.when, policy.unless].flatMap(leavesOf).flatMap((id) => conditions[id] ?? []);
  // Counts never go down, so no later call can satisfy a cap.
  if (!policy.unless && policy.when && onlyGrows(policy.when, conditions)) return null;
  const isWatched = (call: CallClass) => machines.flatMap(matchesOf).some((match) => matches(match, call));
  const wayOut = (histories: Histories, from: State) => {
    const own = histories.calls.filter((call) => matches(policy.match, call));
    return histories.search(
      (state) => own.find((call) => !refuserOf(histories, state, call, [policy])),
      from,
    );
  };

  // The policies that can refuse a call on some way out, which are the only ones that can block it.
  for (const subjects = [policy]; ; ) {
    let asked = 0;
    let rivals: CompiledPolicy[] = [];
    const search = (histories: Histories): Searched<string> => {
      const unhindered = new Histories(set, histories.enforced, [policy]);
      const outside = all.filter((other) => other.effect === "deny" && !histories.enforced.includes(other));
      const rivalsOf = (calls: readonly CallClass[]) =>
        outside.filter(({ match }) => calls.some((call) => matches(match, call)));
      if (histories.enforced.length === 1 && rivalsOf(histories.calls.filter(isWatched)).length === 0)
        return { kind: "none" };
      return histories.search((state) => {
        if (++asked > MOST_STATES_ASKED) return "gave up";
        const way = wayOut(histories, state);
        if (way.kind === "cut") return "gave up";
        if (way.kind === "none") return wayOut(unhindered, state).kind === "found" ? "dead end" : undefined;
        rivals = rivalsOf(way.steps.flatMap((step) => (step.type === "start" ? [step.call] : [])));
        return rivals.length > 0 ? "rivals" : undefined;
      });
    };
    const result = searchUnder(set, { ...alone(set, policy), subjects }, search);
    if (result.kind === "none") return null;
    if (result.kind === "cut" || result.found === "gave up")
      return { verdict: "bounded", bound: `dead ends were looked for in the first ${asked - 1} states` };
    if (result.found === "rivals") subjects.push(...rivals);
    else {
      const cause = `what would satisfy it is then refused by ${namesOf(subjects.slice(1)) || "another policy"}`;
      const reason = `after this history it shuts out for good what it means to allow: ${cause}`;
      return { verdict: "refuted", reason, history: historyInWords(result.steps) };
    }
  }
}

/** A history, beside what would be remembered if each of its calls had ended as soon as it started. */
interface Overlap {
  state: State;
  serial: PolicyMemory;
  /** How each running call is going to end. */
  outcomes: Readonly<Record<string, boolean>>;
}

function overlapsAfter(histories: Histories, { state, serial, outcomes }: Overlap, step: Step): Overlap[] {
  // What a call changes itself has no place in an order where it takes no time.
  if (step.type === "end" ? step.success !== outcomes[step.id] : step.type === "change" && step.by !== null)
    return [];
  const after = histories.take(state, step);
  if (!isState(after)) return [];
  if (step.type === "change")
    return [{ state: after, serial: histories.memoryAfter(serial, { type: "changed", by: null }), outcomes }];
  if (step.type === "end") {
    const { [step.id]: _, ...others } = outcomes;
    return [{ state: after, serial, outcomes: others }];
  }
  if (step.count > 1) return [];
  return (step.lasts ? [true, false] : [true]).map((success) => ({
    state: after,
    serial: histories.afterWhole(serial, step.id, step.call, success),
    outcomes: step.lasts ? { ...outcomes, [step.id]: success } : outcomes,
  }));
}

/** A history in which the policy allows a call that it would refuse, had the same calls run one after another. */
export function race(set: PolicySet, policy: CompiledPolicy): Answer {
  const conditions = [policy.when, policy.unless].flatMap(leavesOf);
  if (!conditions.some((id) => id in set.compiled.remembered)) return null;
  let isAboutOverlap = true;
  const search = (histories: Histories) => {
    const own = histories.calls.filter((call) => matches(policy.match, call));
    const allows = (memory: PolicyMemory, call: CallClass) =>
      histories.verdict(memory, call, [policy]).outcome === "allow";
    const keyOf = ({ state, serial, outcomes }: Overlap) =>
      `${histories.keyOf(state)} ${JSON.stringify([serial, Object.entries(outcomes).sort()])}`;
    const start: Overlap = { state: START, serial: START.memory, outcomes: {} };
    const find = <Found>(inFlight: number, goal: (overlap: Overlap) => Found | undefined) => {
      const next = (overlap: Overlap, key: string) =>
        histories
          .stepsFrom(overlap.state, key, inFlight)
          .flatMap((step) => overlapsAfter(histories, overlap, step).map((after) => ({ step, after })));
      return breadthFirst(set, start, keyOf, next, goal);
    };
    const isRace = ({ state, serial, outcomes }: Overlap) => {
      const call = own.find(
        (it) => allows(state.memory, it) && !allows(serial, it) && !refuserOf(histories, state, it),
      );
      return call && { call, outcomes };
    };

    isAboutOverlap = find(1, ({ serial }) => own.find((call) => allows(serial, call))).kind === "none";
    // The likeliest race needs only one job, and outlasts it.
    const ofOne = find(1, (overlap) =>
      Object.keys(overlap.outcomes).length === 0 ? isRace(overlap) : undefined,
    );
    return ofOne.kind === "found" ? ofOne : find(MOST_IN_FLIGHT, isRace);
  };
  const result = searchUnder(set, alone(set, policy), search, (whole, state, { call }) =>
    refuserOf(whole, state, call),
  );
  // One that allows a call only while another runs, such as a server, is meant that way.
  if (result.kind === "none" || isAboutOverlap) return null;
  if (result.kind === "cut")
    return {
      verdict: "bounded",
      bound: `its memory does not settle, so races were looked for in histories of up to ${result.depth} steps`,
    };

  const { call, outcomes } = result.found;
  const later = Object.entries(outcomes).map(([id, success]): Step => ({ type: "end", id, success }));
  const history = historyInWords(result.steps, { call, outcome: "is allowed" });
  return {
    verdict: "refuted",
    reason:
      "calls that overlap get round it: it allows the last call, and would refuse it had they run one by one.\n" +
      'Let its step act when a call has "started" too, or use passed() or atLeast()',
    history: [...history, ...historyInWords([...result.steps, ...later]).slice(history.length - 1)],
  };
}
