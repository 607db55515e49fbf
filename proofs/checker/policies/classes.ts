// The classes of calls that some matches can tell apart. Every real call gives those matches the same answers as one
// of the classes does. A class may stand for no real call, where `implies` does not see that two matches overlap.
import type { CallClass } from "../../../laws/session/worlds/state.ts";
import { type Atom, implies, tool } from "../../../model/policies/atoms.ts";
import type { Compiled } from "../../../model/policies/compile.ts";
import { type CallFacts, matchTruth, timesOf } from "../../../model/policies/facts.ts";
import { type Formula, leavesOf } from "../../../model/policies/formula.ts";
import { isExactly } from "../../../model/policies/memory.ts";
import type { Machine, PolicyRules } from "../../../model/policies/rules.ts";

export const MOST_CLASSES = 5000;

/** As many runs as a loop may make. */
const ANY_NUMBER = 1_000_000;

export class TooManyClasses extends Error {
  constructor() {
    super(
      `its matches tell more than ${MOST_CLASSES} classes of calls apart; split it into smaller policies`,
    );
  }
}

/** What makes a call: it matches this atom, or the engine cannot tell. */
interface Trait {
  atom: string;
  is: "exact" | "yes" | "unknown";
}

const READERS = ["bash", "read_file", "grep_files", "glob_files", "list_directory"];
const WRITERS = ["bash", "write_file", "edit_file"];

export function matchesOf(machine: Machine): Formula[] {
  return machine.type === "remember" ? machine.watches : [machine.match];
}

/** The atoms that stand together under one `anyOf` or `not`. Calls that agree on each such list stay alike when combined. */
function alternativesIn(formula: Formula): string[][] {
  if (typeof formula === "string") return [[formula]];
  if (formula.op === "all") return formula.of.flatMap(alternativesIn);
  const flat = (part: Formula): Formula[] =>
    typeof part !== "string" && part.op === "any" ? part.of.flatMap(flat) : [part];
  const parts = formula.of.flatMap(flat);
  const nested = parts.filter((part) => typeof part !== "string");
  return [parts.filter((part) => typeof part === "string"), ...nested.flatMap(alternativesIn)];
}

function firstOfEach<Item>(items: readonly Item[], keyOf: (item: Item) => string): Item[] {
  const firsts = new Map<string, Item>();
  for (const item of items) {
    const key = keyOf(item);
    if (!firsts.has(key)) firsts.set(key, item);
  }
  return [...firsts.values()];
}

const programOf = ({ data }: Atom) => (data.type === "command" ? data.patterns[0]?.[0] : undefined);

export class Classes {
  readonly #compiled: Compiled;
  readonly #ids: string[];
  readonly #tools: string[];
  readonly #implied = new Map<string, string[]>();

  constructor(compiled: Compiled) {
    this.#compiled = compiled;
    this.#ids = Object.keys(compiled.atoms);
    const named = Object.values(compiled.atoms).flatMap(({ data }) =>
      data.type === "tool" ? [data.name.replace(/\*$/, "other")] : [],
    );
    const files = ["write_file", "read_file", ...READERS, ...WRITERS];
    this.#tools = [...new Set([...files, ...named, "other_tool"])];
  }

  #atom(id: string): Atom {
    return this.#compiled.atoms[id] as Atom;
  }

  /** With the atom itself. */
  #impliedBy(id: string): string[] {
    const wider =
      this.#implied.get(id) ?? this.#ids.filter((it) => it === id || implies(this.#atom(id), this.#atom(it)));
    this.#implied.set(id, wider);
    return wider;
  }

  /** Whether a call of this tool can match. */
  isOpenTo(name: string, id: string): boolean {
    const { data } = this.#atom(id);
    if (data.type === "tool") return implies(tool(name), tool(data.name));
    if (data.type === "command") return name === "bash";
    return (data.type === "reads" ? READERS : WRITERS).includes(name);
  }

  /** Of a call that matches nothing but its tool's name. */
  factsOfTool(name: string): CallFacts {
    return this.#factsOf(this.#matchingAll(name), [], []);
  }

  #matchingAll(name: string): string[] {
    return this.#ids.filter((id) => implies(tool(name), this.#atom(id)));
  }

  #factsOf(forced: readonly string[], traits: readonly Trait[], tested: readonly string[]): CallFacts {
    const reached = (...kinds: Trait["is"][]) =>
      traits.filter(({ is }) => kinds.includes(is)).flatMap(({ atom }) => this.#impliedBy(atom));
    const yes = [...new Set([...forced, ...reached("exact", "yes")])];
    const unknown = reached("unknown").filter((id) => !yes.includes(id));
    const exact = traits.find(({ is }) => is === "exact")?.atom;
    const patternOf = (id: string): string => JSON.stringify(this.#atom(id).data);
    const inexact = yes.filter(
      (id) =>
        tested.includes(id) && programOf(this.#atom(id)) && (!exact || patternOf(id) !== patternOf(exact)),
    );
    return {
      ...(yes.length > 0 && { yes }),
      ...(unknown.length > 0 && { unknown: Object.fromEntries(unknown.map((id) => [id, "argument"])) }),
      ...(inexact.length > 0 && { inexact: Object.fromEntries(inexact.map((id) => [id, "compound"])) }),
    };
  }

  #wordsOf(name: string, traits: readonly Trait[], facts: CallFacts, asked: readonly string[]): string {
    const label = (id: string): string => this.#atom(id).label;
    const said = traits.map(({ atom, is }) => {
      if (is === "unknown") return `may match ${label(atom)}, for all that the engine can tell`;
      if (is === "exact") return `is exactly ${label(atom)}`;
      return `matches ${label(atom)}${facts.inexact?.[atom] ? " without being exactly that command" : ""}`;
    });
    const matched = asked.filter((id) => facts.yes?.includes(id));
    if (said.length === 0) said.push(matched[0] ? `matches ${label(matched[0])}` : `is of ${name}`);
    const narrower = asked.filter(
      (id) =>
        matchTruth(id, facts) === "no" &&
        this.isOpenTo(name, id) &&
        this.#impliedBy(id).some((it) => matched.includes(it)),
    );
    return said.join(" and ") + (narrower.length > 0 ? `, and not ${narrower.map(label).join(" or ")}` : "");
  }

  /** Breadth first over the sets of traits, so each class is shown by a smallest one. */
  #ofTool(
    name: string,
    formulas: readonly Formula[],
    tested: readonly string[],
    isSure: boolean,
  ): CallClass[] {
    const lists = formulas.flatMap(alternativesIn).map((of): Formula => ({ op: "any", of }));
    const asked = [...new Set(formulas.flatMap(leavesOf))];
    const forced = this.#matchingAll(name);
    const free = asked.filter((id) => this.isOpenTo(name, id) && !forced.includes(id));
    const callOf = (traits: Trait[]) => {
      const facts = this.#factsOf(forced, traits, tested);
      const exact = traits.find(({ is }) => is === "exact")?.atom;
      return { traits, facts, exact, key: `${exact} ${lists.map((list) => matchTruth(list, facts))}` };
    };
    const alone = (ids: string[], is: Trait["is"]) => ids.map((atom) => callOf([{ atom, is }]));
    // The widest first, so that `git push` stands for a class that `git push --force` is in too.
    free.sort((a, b) => this.#impliedBy(a).length - this.#impliedBy(b).length);
    const parts = firstOfEach(
      [...alone(free, "yes"), ...alone(isSure ? [] : free, "unknown")],
      ({ key }) => key,
    );
    const exact = alone(
      free.filter((id) => tested.includes(id) && programOf(this.#atom(id))),
      "exact",
    );

    const found = new Map([callOf([]), ...exact].map((call) => [call.key, call]));
    for (const call of found.values()) {
      for (const trait of parts.flatMap(({ traits }) => traits)) {
        const program = programOf(this.#atom(trait.atom));
        if (call.exact && program && program !== programOf(this.#atom(call.exact))) continue;
        const larger = callOf([...call.traits, trait]);
        if (!found.has(larger.key)) found.set(larger.key, larger);
      }
      if (found.size > MOST_CLASSES) throw new TooManyClasses();
    }
    return [...found.values()].map(({ traits, facts }) => ({
      tool: name,
      facts,
      words: this.#wordsOf(name, traits, facts, asked),
      isPlain: traits.length <= 1 && facts.unknown === undefined,
    }));
  }

  /** Each of `values` for the conditions that the call concerns, and the first for all others. */
  #withValues(call: CallClass, rules: PolicyRules): CallClass[] {
    const isConcerned = (id: string): boolean => {
      const asking = rules.policies.filter(({ when, unless }) =>
        [when, unless].flatMap(leavesOf).includes(id),
      );
      const machine = rules.conditions[id];
      const about = machine ? [...matchesOf(machine), ...asking.map(({ match }) => match)] : [];
      return about.some((match) => matchTruth(match, call.facts) !== "no");
    };
    const conditions = Object.entries(this.#compiled.remembered);
    let calls = [call];
    // Conditions with one function get one value.
    for (const read of new Set(conditions.flatMap(([, { value }]) => value ?? []))) {
      const readers = conditions.filter(([, { value }]) => value === read);
      const listed = new Set(
        readers.flatMap(([, { values = [] }]) => values.map((it) => JSON.stringify(it))),
      );
      const matters = readers.some(([id]) => isConcerned(id));
      if (listed.size === 0) continue;
      calls = calls.flatMap((each) =>
        [...listed].slice(0, matters ? undefined : 1).map((json) => {
          const values = { ...each.facts.values, ...Object.fromEntries(readers.map(([id]) => [id, json])) };
          const words = matters ? `${each.words}, with the value ${json}` : each.words;
          return { ...each, facts: { ...each.facts, values }, words };
        }),
      );
    }
    return calls;
  }

  /**
   * The classes for these policies and conditions, the simplest first. Their facts answer every match of the file.
   * `isSure` leaves out the calls of which the engine cannot tell, and the commands that repeat something.
   */
  of(rules: PolicyRules, isSure: boolean): CallClass[] {
    const machines = Object.values(rules.conditions);
    const formulas = [...rules.policies.map(({ match }) => match), ...machines.flatMap(matchesOf)];
    const of = (type: Machine["type"]) => machines.filter((it) => it.type === type).flatMap(matchesOf);
    const [tests, counted] = [of("passed"), of("atLeast")];
    const tested = tests.flatMap(leavesOf);
    const keyOf = ({ facts }: CallClass): string =>
      JSON.stringify([
        formulas.map((formula) => matchTruth(formula, facts)),
        tests.map((test) => isExactly(test, facts)),
        counted.map((match) => timesOf(match, facts)),

        facts.times && uncounted.map((formula) => matchTruth(formula, facts) === "no"),
      ]);
    const size = ({ facts, isPlain }: CallClass): number => (isPlain ? 0 : 1) + (facts.unknown ? 2 : 0);

    // A count also depends on whether a command does something that is judged and not counted.
    const uncounted = rules.policies.flatMap(({ match }) =>
      counted.map(
        (it): Formula => ({ op: "any", of: leavesOf(match).filter((id) => !leavesOf(it).includes(id)) }),
      ),
    );
    const single = this.#tools
      .flatMap((name) => this.#ofTool(name, [...formulas, ...uncounted], tested, isSure))
      .map((call) => (call.tool === "bash" ? repeated(call, counted, 1) : call));
    const repeating = isSure ? [] : single.flatMap((call) => repetitionsOf(call, counted));
    const sorted = [...single, ...repeating].sort((a, b) => size(a) - size(b));
    const classes = firstOfEach(sorted, keyOf).flatMap((call) => this.#withValues(call, rules));
    if (classes.length > MOST_CLASSES) throw new TooManyClasses();
    return classes;
  }
}

/** A shell command says how often it does what is counted. */
function repeated(call: CallClass, counted: readonly Formula[], count: number): CallClass {
  const atoms = counted.flatMap(leavesOf).filter((id) => matchTruth(id, call.facts) !== "no");
  const times = Object.fromEntries(atoms.map((id) => [id, count]));
  return atoms.length === 0 ? call : { ...call, facts: { ...call.facts, times } };
}

function repetitionsOf(call: CallClass, counted: readonly Formula[]): CallClass[] {
  if (call.facts.times === undefined) return [];
  return [
    { ...repeated(call, counted, 2), words: `${call.words}, twice in one command`, isPlain: false },
    { ...repeated(call, counted, ANY_NUMBER), words: `${call.words}, in a loop`, isPlain: false },
  ];
}
