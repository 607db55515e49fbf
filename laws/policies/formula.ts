import * as z from "zod";
import { evaluate, type Formula, leavesOf } from "../../model/policies/formula.ts";
import { Truth } from "../../model/policies/truth.ts";
import { law } from "../law.ts";
import { allowsFor } from "./truth.ts";

const Operator = z.enum(["any", "all", "not"]);

function plainly(op: z.infer<typeof Operator>, parts: boolean[]): boolean {
  return op === "all" ? !parts.includes(false) : parts.includes(true) === (op === "any");
}

export const combinations_mean_what_they_say = law({
  says: "`anyOf`, `allOf` and `not`, one inside another, never contradict plain logic, and equal it where every part is known",
  forAll: {
    outer: Operator,
    inner: Operator,
    a: Truth,
    b: Truth,
    c: Truth,
    x: z.boolean(),
    y: z.boolean(),
    w: z.boolean(),
  },
  given: ({ a, b, c, x, y, w }) => allowsFor(a, x) && allowsFor(b, y) && allowsFor(c, w),
  holds: ({ outer, inner, a, b, c, x, y, w }) => {
    const formula: Formula = { op: outer, of: ["a", { op: inner, of: ["b", "c"] }] };
    const answer = evaluate(formula, (leaf) => (leaf === "a" ? a : leaf === "b" ? b : c));
    const isKnown = answer !== "unknown" || [a, b, c].includes("unknown");
    return (
      isKnown &&
      allowsFor(answer, plainly(outer, [x, plainly(inner, [y, w])])) &&
      leavesOf(formula).join() === "a,b,c"
    );
  },
});
