// Rewrites policies so that what is the same gets one id: a list becomes an `anyOf` of its items, and parts whose
// functions are the same become one object. `implies` can then relate matches that were written in different ways.
import type { Atom, AtomData } from "../../../model/policies/atoms.ts";
import type { Condition, Match, NamedPolicy } from "../../../model/policies/definition.ts";
import { isSameCode } from "./same-code.ts";

function itemsOf(data: AtomData): [AtomData, string | string[]][] {
  if (data.type === "tool") return [[data, data.name]];
  if (data.type === "command")
    return data.patterns.map((pattern) => [{ ...data, patterns: [pattern] }, pattern.join(" ")]);
  const exceptions = data.globs.filter((glob) => glob.startsWith("!"));
  return data.globs
    .filter((glob) => !exceptions.includes(glob))
    .map((glob) => [glob, ...exceptions])
    .map((globs) => [{ ...data, globs }, globs.length === 1 ? globs.join() : globs]);
}

/** Gives the first value that it was given of those that are the same. */
function interning<Value>(isSame: (one: Value, other: Value) => boolean): (value: Value) => Value {
  const firsts = new Map<Value, Value>();
  return (value) => {
    const first = firsts.get(value) ?? [...firsts.values()].find((it) => isSame(it, value)) ?? value;
    firsts.set(value, first);
    return first;
  };
}

export function inNormalForm(policies: readonly NamedPolicy[]): NamedPolicy[] {
  const sharedFunction = interning<unknown>((a, b) => String(a) === String(b) && isSameCode(a, b));
  const shared = <Code>(code: Code): Code => sharedFunction(code) as Code;
  const sharedAtom = interning<Atom>(
    (a, b) => a.test === b.test && JSON.stringify(a.data) === JSON.stringify(b.data),
  );
  const sharedCondition = interning<Condition>(isSameCode);

  function matchOf(match: Match): Match {
    if (match.op !== "atom") return { ...match, of: match.of.map(matchOf) };
    const items = itemsOf(match.data);
    const test = match.test && shared(match.test);
    const atoms = items.map(([data, written]): Atom => {
      const own = `${data.type}(${JSON.stringify(written)}${test ? `, ${test.name || "…"}` : ""})`;
      const atom = { ...match, data, label: items.length === 1 ? match.label : own };
      return test ? sharedAtom({ ...atom, test }) : atom;
    });
    return atoms.length === 1 ? (atoms[0] as Atom) : { kind: "lawful.match", op: "any", of: atoms };
  }

  function conditionOf(condition: Condition): Condition {
    if ("of" in condition) return { ...condition, of: condition.of.map(conditionOf) };
    if (condition.op !== "remember") return { ...condition, match: matchOf(condition.match) };
    const watches = Object.entries(condition.watches).map(([name, match]) => [name, matchOf(match)]);
    const value = condition.value && { value: shared(condition.value) };
    return sharedCondition({ ...condition, ...value, watches: Object.fromEntries(watches) });
  }

  return policies.map(({ name, policy }) => {
    const { match, when, unless } = policy;
    const conditions = {
      ...(when && { when: conditionOf(when) }),
      ...(unless && { unless: conditionOf(unless) }),
    };
    return { name, policy: { ...policy, match: matchOf(match), ...conditions } };
  });
}
