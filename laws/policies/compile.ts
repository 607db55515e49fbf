import * as z from "zod";
import { command, tool } from "../../model/policies/atoms.ts";
import { type Compiled, compile, labelOf } from "../../model/policies/compile.ts";
import type { Condition, Match, NamedPolicy } from "../../model/policies/definition.ts";
import type { Formula } from "../../model/policies/formula.ts";
import { law, same } from "../law.ts";
import { allOf, anyOf, atLeast, happened, not, passed, policy, remember } from "../policy.ts";

const put = (text: string) => ({ $text: text, bytes: text.length });
const test = (answer: boolean) => () => answer;
const [A, B] = [command("a"), tool("b")];
const seen = (says: string) =>
  remember({ says, watches: { A, B }, start: 0, step: (count) => count, holds: test(true) });

/** Each with its source. The last two matches, and the last two conditions, differ only in a function. */
const MATCHES: [Match, string][] = [
  [A, 'command("a")'],
  [anyOf(command("a"), not(B)), 'anyOf(command("a"), not(tool("b")))'],
  [tool("b", test(true)), 'tool("b", …)'],
  [tool("b", test(false)), 'tool("b", …)'],
];
const CONDITIONS: [Condition, string][] = [
  [happened(A), 'happened(command("a"))'],
  [atLeast(1, A), 'atLeast(1, command("a"))'],
  [atLeast(2, A), 'atLeast(2, command("a"))'],
  [passed(A), 'passed(command("a"))'],
  [allOf(passed(B), not(happened(B))), 'allOf(passed(tool("b")), not(happened(tool("b"))))'],
  [seen("seen"), 'remember("seen")'],
  [seen("seen"), 'remember("seen")'],
];

const twoPolicies = {
  first: z.int().min(0).max(3),
  second: z.int().min(0).max(3),
  when: z.int().min(0).max(6),
  unless: z.int().min(0).max(6),
};
type Picked = Record<keyof typeof twoPolicies, number>;

function policiesOf({ first, second, when, unless }: Picked): NamedPolicy[] {
  const matchAt = (index: number) => MATCHES[index]?.[0] as Match;
  const conditionAt = (index: number) => CONDITIONS[index]?.[0] as Condition;
  return [
    { name: "one", policy: policy({ says: "one", deny: matchAt(first), when: conditionAt(when) }) },
    { name: "two", policy: policy({ says: "two", ask: matchAt(second), unless: conditionAt(unless) }) },
  ];
}

/** Whether the formula has the shape of what was written, with an id that stands for each leaf. */
function standsFor(
  compiled: Compiled,
  formula: Formula | undefined,
  part: Match | Condition | undefined,
): boolean {
  if (formula === undefined || part === undefined) return formula === part;
  const eachStands = (formulas: Formula[], parts: (Match | Condition)[]): boolean =>
    formulas.length === parts.length && formulas.every((it, at) => standsFor(compiled, it, parts[at]));
  if ("of" in part)
    return typeof formula !== "string" && formula.op === part.op && eachStands(formula.of, part.of);
  if (typeof formula !== "string") return false;
  if (part.op === "atom") {
    const atom = compiled.atoms[formula];
    const isLabelled = compiled.rules.atoms[formula]?.$text === part.label;
    return isLabelled && same(atom?.data, part.data) && atom?.test === part.test;
  }
  const machine = compiled.rules.conditions[formula];
  if (compiled.remembered[formula] !== (part.op === "remember" ? part : undefined)) return false;
  if (part.op === "remember")
    return machine?.type === "remember" && eachStands(machine.watches, Object.values(part.watches));
  const count = part.op === "atLeast" ? part.count : 1;
  const isOfItsKind =
    part.op === "passed"
      ? machine?.type === "passed"
      : machine?.type === "atLeast" && machine.count === count;
  return isOfItsKind && machine?.type !== "remember" && standsFor(compiled, machine?.match, part.match);
}

export const compiled_policy_is_the_one_written = law({
  says: "each compiled policy has the name, the effect, the matches and the conditions that were written, and two that differ, if only in a function, never share an id",
  forAll: twoPolicies,
  holds(picked) {
    const written = policiesOf(picked);
    const compiled = compile(written, put);
    return written.every(({ name, policy: { says, effect, match, when, unless } }, at) => {
      const own = compiled.rules.policies[at];
      return (
        same([own?.name, own?.says.$text, own?.effect], [name, says, effect]) &&
        standsFor(compiled, own?.match, match) &&
        standsFor(compiled, own?.when, when) &&
        standsFor(compiled, own?.unless, unless)
      );
    });
  },
});

export const added_policy_changes_no_id = law({
  says: "a policy that is added at the end changes no earlier id, so the past keeps its meaning, and shares the ids of what was written before, so it starts with that past",
  forAll: twoPolicies,
  holds(picked) {
    const written = policiesOf(picked);
    const [{ rules: before }, { rules: after }] = [compile(written.slice(0, 1), put), compile(written, put)];
    const [one, two] = after.policies;
    const isSameCondition = picked.when === picked.unless || picked.when + picked.unless === 1;
    return (
      same(before.policies[0], one) &&
      same({ ...after.atoms, ...before.atoms }, after.atoms) &&
      same({ ...after.conditions, ...before.conditions }, after.conditions) &&
      same(one?.match, two?.match) === (picked.first === picked.second) &&
      same(one?.when, two?.unless) === isSameCondition
    );
  },
});

export const label_is_the_source = law({
  says: "a match or a condition is shown as it was written",
  restates: true,
  forAll: { index: z.int().min(0).max(10) },
  holds({ index }) {
    const [part, source] = [...MATCHES, ...CONDITIONS][index] as [Match | Condition, string];
    return labelOf(part) === source;
  },
});
