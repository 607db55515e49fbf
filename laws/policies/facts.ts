import * as z from "zod";
import { atomTruth, type CallFacts, matchTruth, timesOf } from "../../model/policies/facts.ts";
import type { Formula } from "../../model/policies/formula.ts";
import { Truth } from "../../model/policies/truth.ts";
import { law } from "../law.ts";

/** The facts of a call of which the engine has read this, by the id of each match. */
export function factsOf(read: Record<string, Truth>): CallFacts {
  const [yes = [], unknown = []] = ["yes", "unknown"].map((truth) =>
    Object.keys(read).filter((atom) => read[atom] === truth),
  );
  return {
    ...(yes.length > 0 && { yes }),
    ...(unknown.length > 0 && { unknown: Object.fromEntries(unknown.map((atom) => [atom, "program"])) }),
  };
}

export const match_is_as_it_was_read = law({
  says: "a match holds, fails or is unknown just as the engine read it, whatever it read of any other",
  forAll: { a: Truth, b: Truth },
  holds: ({ a, b }) => atomTruth(factsOf({ a, b }), "a") === a && matchTruth("b", factsOf({ a, b })) === b,
});

const Times = z.int().min(0).max(2);

export const shell_command_is_never_undercounted = law({
  says: "a command counts at least as often as it does what a match describes, and no more often where its matches do not overlap, or one lies within the other",
  forAll: { onlyA: Times, onlyB: Times, both: Times, op: z.enum(["any", "all"]), omitsOnes: z.boolean() },
  holds({ onlyA, onlyB, both, op, omitsOnes }) {
    const [a, b] = [onlyA + both, onlyB + both];
    const times = Object.entries({ a, b }).filter(([, count]) => count > Number(omitsOnes));
    const facts = {
      ...factsOf({ a: a > 0 ? "yes" : "no", b: b > 0 ? "yes" : "no" }),
      times: Object.fromEntries(times),
    };
    const counted = timesOf({ op, of: ["a", "b"] }, facts);
    const really = op === "all" ? both : onlyA + onlyB + both;
    const isPlain = op === "all" ? onlyA === 0 || onlyB === 0 : both === 0;
    return (
      timesOf("a", facts) === a &&
      timesOf({ op: "not", of: ["a"] }, facts) === Number(a === 0) &&
      (isPlain ? counted === really : counted >= really)
    );
  },
});

export const other_call_counts_once = law({
  says: "a call of any tool but the shell counts once if it may match, and otherwise not at all",
  forAll: { a: Truth, b: Truth, op: z.enum(["any", "all", "not"]) },
  holds({ a, b, op }) {
    const [match, facts]: [Formula, CallFacts] = [{ op, of: ["a", "b"] }, factsOf({ a, b })];
    return timesOf(match, facts) === Number(matchTruth(match, facts) !== "no");
  },
});
