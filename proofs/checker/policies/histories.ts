// The histories that policies can see: calls start and end, and files change, in any order. They go through the real
// `judge` and `memoryAfter`. Sessions, jobs, crashes and rewinds add no other step, so this has few states.

import type { CallClass } from "../../../laws/session/worlds/state.ts";
import { NO_CALLS } from "../../../model/policies/at-least.ts";
import type { Compiled } from "../../../model/policies/compile.ts";
import { matchTruth } from "../../../model/policies/facts.ts";
import { leavesOf } from "../../../model/policies/formula.ts";
import { memoryAfter, type PolicyContext, type PolicyMemory } from "../../../model/policies/memory.ts";
import { type UserCode, userCodeOf } from "../../../model/policies/remembered.ts";
import type { CompiledPolicy, PolicyRules } from "../../../model/policies/rules.ts";
import { judge, type Verdict } from "../../../model/policies/verdict.ts";
import { Classes, matchesOf } from "./classes.ts";

/** Of the calls whose end a condition waits for. */
export const MOST_IN_FLIGHT = 2;

/** A search gives up after so many steps. */
export const MOST_STEPS = 150_000;

/** A longer run of equal calls up to a cap is also tried as one step. */
const LONG_RUN = 8;

export type Step =
  /** Unless it `lasts`, each of the `count` calls ends at once. */
  | { type: "start"; id: string; call: CallClass; count: number; lasts: boolean }
  | { type: "end"; id: string; success: boolean }
  | { type: "change"; by: string | null };

export interface State {
  memory: PolicyMemory;
  running: Readonly<Record<string, CallClass>>;
}

export const START: State = { memory: {}, running: {} };

/** Some of a file's policies, with only the conditions that they name. Ids stay as they are. */
export function rulesOf(all: PolicyRules, policies: readonly CompiledPolicy[]): PolicyRules {
  const named = policies.flatMap(({ when, unless }) => [when, unless].flatMap(leavesOf));
  const conditions = Object.entries(all.conditions).filter(([id]) => named.includes(id));
  return { ...all, policies: [...policies], conditions: Object.fromEntries(conditions) };
}

/** What all the searches of one file share. */
export class PolicySet {
  readonly compiled: Compiled;
  readonly code: UserCode;
  readonly classes: Classes;
  /** How many states all its searches have met. */
  states = 0;

  constructor(compiled: Compiled) {
    this.compiled = compiled;
    this.code = userCodeOf(compiled.remembered);
    this.classes = new Classes(compiled);
  }
}

/** The histories of a group of policies. Only those that are `enforced` refuse calls, and every question is approved. */
export class Histories {
  readonly set: PolicySet;
  readonly enforced: readonly CompiledPolicy[];
  readonly #context: PolicyContext;
  readonly #isSure: boolean;
  #calls: CallClass[] | undefined;

  constructor(set: PolicySet, group: readonly CompiledPolicy[], enforced = group, isSure = true) {
    this.set = set;
    this.enforced = enforced;
    this.#context = { rules: rulesOf(set.compiled.rules, group), code: set.code, directory: "" };
    this.#isSure = isSure;
  }

  get calls(): readonly CallClass[] {
    this.#calls ??= this.set.classes.of(this.#context.rules, this.#isSure);
    return this.#calls;
  }

  verdict(memory: PolicyMemory, { facts }: CallClass, policies = this.enforced): Verdict {
    const rules = { ...this.#context.rules, policies: policies as CompiledPolicy[] };
    return judge({ ...this.#context, rules }, memory, { id: "call_next", facts });
  }

  memoryAfter(memory: PolicyMemory, event: Parameters<typeof memoryAfter>[2]): PolicyMemory {
    return memoryAfter(this.#context, memory, event);
  }

  /** The memory after a call that starts and ends with nothing in between. */
  afterWhole(memory: PolicyMemory, id: string, { facts }: CallClass, success = true): PolicyMemory {
    const started = this.memoryAfter(memory, { type: "started", id, facts });
    return this.memoryAfter(started, { type: "ended", id, facts, success });
  }

  /** If a call only adds to counts: those counts, and how many more such calls get the verdict that it got. */
  #stride(before: PolicyMemory, after: PolicyMemory): { counts: string[]; more: number } {
    const counts = Object.keys(after.tallies ?? {}).filter(
      (id) => after.tallies?.[id] !== before.tallies?.[id],
    );
    const isOnlyCounted = after.passes === before.passes && after.remembered === before.remembered;
    const room = counts.map((id) => {
      const [machine, was, is] = [
        this.#context.rules.conditions[id],
        before.tallies?.[id] ?? NO_CALLS,
        after.tallies?.[id],
      ];
      const addsOne = is?.sure === was.sure + 1 && is.possible === was.possible + 1;
      // Near the cap, what a command itself does first can change its verdict.
      return addsOne && machine?.type === "atLeast" ? machine.count - is.possible - 1 : 0;
    });
    return { counts, more: isOnlyCounted && counts.length > 0 ? Math.max(0, Math.min(...room)) : 0 };
  }

  /** The state after the step, or the policy that refuses it. */
  take(state: State, step: Step): State | CompiledPolicy {
    const { running } = state;
    let { memory } = state;
    if (step.type === "change")
      return { running, memory: this.memoryAfter(memory, { ...step, type: "changed" }) };
    if (step.type === "end") {
      const { [step.id]: ended, ...others } = running;
      const event = { ...step, type: "ended", facts: ended?.facts ?? {} } as const;
      return { running: others, memory: this.memoryAfter(memory, event) };
    }
    const { id, call } = step;
    for (let left = step.count; left > 0; left--) {
      const refusal = this.verdict(memory, call).judgements.find(({ outcome }) => outcome === "deny");
      if (refusal) return refusal.policy;
      if (step.lasts) {
        const started = this.memoryAfter(memory, { type: "started", id, facts: call.facts });
        return { running: { ...running, [id]: call }, memory: started };
      }
      const after = this.afterWhole(memory, id, call);
      const { counts, more } = this.#stride(memory, after);
      const skipped = Math.min(more, left - 1);
      memory = skipped > 0 ? countedOn(after, counts, skipped) : after;
      left -= skipped;
    }
    return { running, memory };
  }

  /** Every step that may be tried. `inUse` is a text with the ids that a new call must not have. */
  stepsFrom({ memory, running }: State, inUse: string, mostInFlight = MOST_IN_FLIGHT): Step[] {
    const machines = Object.values(this.#context.rules.conditions);
    if (machines.length === 0) return [];
    const waiting = machines.filter(({ type }) => type !== "atLeast");
    const used = new Set(inUse.match(/call_\d+/g));
    let serial = 1;
    while (used.has(`call_${serial}`)) serial += 1;
    const id = `call_${serial}`;
    const open = Object.keys(running);

    const starts = this.calls.flatMap((call): Step[] => {
      const lasts = waiting.flatMap(matchesOf).some((match) => matchTruth(match, call.facts) !== "no");
      const one = { type: "start", id, call, count: 1, lasts } as const;
      if (lasts) return open.length < mostInFlight ? [one] : [];
      const { more } = this.#stride(memory, this.afterWhole(memory, id, call));
      return more > LONG_RUN ? [{ ...one, count: more + 1 }, one] : [one];
    });
    const ends = open.flatMap((it) =>
      [true, false].map((success): Step => ({ type: "end", id: it, success })),
    );
    const changes = waiting.length === 0 ? [] : [null, ...open].map((by): Step => ({ type: "change", by }));
    return [...starts, ...ends, ...changes];
  }

  keyOf({ memory, running }: State): string {
    const calls = Object.entries(running).map(([id, call]) => `${id}:${this.calls.indexOf(call)}`);
    return `${JSON.stringify(memory)} ${calls.sort()}`;
  }

  /** The state after these steps, or the first policy that refuses one. */
  run(steps: readonly Step[], from = START): State | CompiledPolicy {
    let state: State | CompiledPolicy = from;
    for (const step of steps) if (isState(state)) state = this.take(state, step);
    return state;
  }

  /** The first state, breadth first, at which `goal` gives something. */
  search<Found>(goal: (state: State) => Found | undefined, from = START): Searched<Found> {
    const next = (state: State, key: string) =>
      this.stepsFrom(state, key).flatMap((step) => {
        const after = this.take(state, step);
        return isState(after) ? [{ step, after }] : [];
      });
    return breadthFirst(this.set, from, (state) => this.keyOf(state), next, goal);
  }
}

export function isState(taken: State | CompiledPolicy): taken is State {
  return "memory" in taken;
}

function countedOn(memory: PolicyMemory, counts: readonly string[], more: number): PolicyMemory {
  const tallies = Object.entries(memory.tallies ?? {}).map(([id, { sure, possible }]) => {
    const added = counts.includes(id) ? more : 0;
    return [id, { sure: sure + added, possible: possible + added }];
  });
  return { ...memory, tallies: Object.fromEntries(tallies) };
}

export type Searched<Found> =
  | { kind: "found"; steps: Step[]; found: Found }
  | { kind: "none" }
  /** It met every history of up to `depth` steps, and then gave up. */
  | { kind: "cut"; depth: number };

export function breadthFirst<Node, Found>(
  set: PolicySet,
  start: Node,
  keyOf: (node: Node) => string,
  next: (node: Node, key: string) => { step: Step; after: Node }[],
  goal: (node: Node) => Found | undefined,
): Searched<Found> {
  interface Visit {
    node: Node;
    depth: number;
    from?: { visit: Visit; step: Step };
  }
  const visits = new Map<string, Visit>([[keyOf(start), { node: start, depth: 0 }]]);
  let taken = 0;
  for (const [key, visit] of visits) {
    set.states += 1;
    const found = goal(visit.node);
    if (found !== undefined) {
      const steps: Step[] = [];
      for (let at = visit; at.from; at = at.from.visit) steps.push(at.from.step);
      return { kind: "found", steps: steps.reverse(), found };
    }
    if (taken > MOST_STEPS) return { kind: "cut", depth: visit.depth - 1 };
    for (const { step, after } of next(visit.node, key)) {
      const reached = keyOf(after);
      // A large memory makes each step slower.
      taken += 1 + (reached.length >> 8);
      if (!visits.has(reached))
        visits.set(reached, { node: after, depth: visit.depth + 1, from: { visit, step } });
    }
  }
  return { kind: "none" };
}

/**
 * Searches the histories of `subjects` under the `enforced` policies, of which it takes in as few as it can. Leaving
 * one out only allows more histories, so what is not found without it is not there with it. What is found is run again
 * under all of them, and one that `objects` or refuses a step joins the next search.
 */
export function searchUnder<Found>(
  set: PolicySet,
  { subjects, enforced, isSure }: { subjects: CompiledPolicy[]; enforced: CompiledPolicy[]; isSure: boolean },
  search: (histories: Histories) => Searched<Found>,
  objects: (whole: Histories, state: State, found: Found) => CompiledPolicy | undefined = () => undefined,
): Searched<Found> {
  const whole = new Histories(set, [...new Set([...subjects, ...enforced])], enforced);
  for (const group = new Set(subjects); ; ) {
    const inForce = enforced.filter((policy) => group.has(policy));
    const result = search(new Histories(set, [...group], inForce, isSure));
    if (result.kind !== "found") return result;
    const end = whole.run(result.steps);
    const objection = isState(end) ? objects(whole, end, result.found) : end;
    if (objection === undefined) return result;
    if (group.has(objection))
      throw new Error(`${objection.name} judged one history in two ways; its functions must be pure`);
    group.add(objection);
  }
}

/** One line for each step, or for each run of equal calls. */
export function historyInWords(
  steps: readonly Step[],
  last?: { call: CallClass; outcome: string },
): string[] {
  const numbers = new Map<string, number>();
  const lines: string[] = [];
  let made = 0;
  for (let at = 0; at < steps.length; at++) {
    const step = steps[at] as Step;
    if (step.type === "end")
      lines.push(`Call ${numbers.get(step.id)} ${step.success ? "succeeds" : "fails"}.`);
    else if (step.type === "change")
      lines.push(step.by === null ? "A file is edited." : `Call ${numbers.get(step.by)} changes a file.`);
    else if (step.lasts) {
      numbers.set(step.id, ++made);
      const following = steps[at + 1];
      const endsAtOnce = following?.type === "end" && following.id === step.id;
      lines.push(
        `Call ${made} starts${endsAtOnce ? "" : ", and continues as a job"}. It ${step.call.words}.`,
      );
    } else {
      let { count } = step;
      for (
        let next = steps[at + 1];
        next?.type === "start" && next.call === step.call;
        next = steps[++at + 1]
      )
        count += next.count;
      lines.push(
        count === 1
          ? `Call ${made + 1} runs. It ${step.call.words}.`
          : `Calls ${made + 1} to ${made + count} run. Each ${step.call.words}.`,
      );
      made += count;
    }
  }
  return last ? [...lines, `Call ${made + 1} ${last.outcome}. It ${last.call.words}.`] : lines;
}
