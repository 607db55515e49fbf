// Gives an id to each distinct match and condition. Policies that are added at the end change no earlier id.
import type { TextRef } from "../common/text.ts";
import type { Atom } from "./atoms.ts";
import type { Condition, Match, NamedPolicy, Remembered } from "./definition.ts";
import type { Formula } from "./formula.ts";
import type { CompiledPolicy, Machine, PolicyRules } from "./rules.ts";

export interface Compiled {
  rules: PolicyRules;
  /** What the engine must ask of each call, by id. */
  atoms: Record<string, Atom>;
  /** The user's functions, by the id of their condition. */
  remembered: Record<string, Remembered>;
}

const NAMES = { any: "anyOf", all: "allOf", not: "not" } as const;

/** As it is written, such as `passed(command("npm test"))`. */
export function labelOf(part: Match | Condition): string {
  if ("of" in part) return `${NAMES[part.op]}(${part.of.map(labelOf).join(", ")})`;
  if (part.op === "remember") return `remember(${JSON.stringify(part.says)})`;
  if (part.op === "atLeast") return `atLeast(${part.count}, ${labelOf(part.match)})`;
  return "match" in part ? `${part.op}(${labelOf(part.match)})` : part.label;
}

/** Writes JSON in which each function is a number, since a function is only the same as itself. */
export function keyMaker(): (value: unknown) => string {
  const numbers = new Map<unknown, number>();
  const numbered = (_: string, value: unknown): unknown => {
    if (typeof value !== "function") return value;
    numbers.set(value, numbers.get(value) ?? numbers.size);
    return { $function: numbers.get(value) };
  };
  return (value) => JSON.stringify(value, numbered);
}

export function compile(policies: readonly NamedPolicy[], put: (text: string) => TextRef): Compiled {
  const compiled: Compiled = {
    rules: { policies: [], atoms: {}, conditions: {} },
    atoms: {},
    remembered: {},
  };
  const { rules } = compiled;
  const keyOf = keyMaker();
  const atomIds = new Map<string, string>();
  const conditionIds = new Map<string, string>();

  function matchOf(match: Match): Formula {
    if ("of" in match) return { op: match.op, of: match.of.map(matchOf) };
    const key = keyOf([match.data, match.test]);
    const id = atomIds.get(key) ?? `m${atomIds.size}`;
    atomIds.set(key, id);
    compiled.atoms[id] ??= match;
    rules.atoms[id] ??= put(match.label);
    return id;
  }

  function conditionOf(condition: Condition): Formula {
    if ("of" in condition) return { op: condition.op, of: condition.of.map(conditionOf) };
    const machine = machineOf(condition);
    const key = keyOf(condition.op === "remember" ? condition : { ...machine, label: null });
    const id = conditionIds.get(key) ?? `c${conditionIds.size}`;
    conditionIds.set(key, id);
    rules.conditions[id] ??= machine;
    if (condition.op === "remember") compiled.remembered[id] = condition;
    return id;
  }

  function machineOf(condition: Exclude<Condition, { of: unknown }>): Machine {
    const label = put(labelOf(condition));
    if (condition.op === "remember")
      return { type: "remember", label, watches: Object.values(condition.watches).map(matchOf) };
    const match = matchOf(condition.match);
    if (condition.op === "passed") return { type: "passed", label, match };
    return { type: "atLeast", label, match, count: condition.op === "atLeast" ? condition.count : 1 };
  }

  rules.policies = policies.map(
    ({ name, policy: { says, effect, match, when, unless } }): CompiledPolicy => ({
      name,
      says: put(says),
      effect,
      match: matchOf(match),
      ...(when && { when: conditionOf(when) }),
      ...(unless && { unless: conditionOf(unless) }),
    }),
  );
  return compiled;
}
