import * as z from "zod";
import { both, either, negate, Truth } from "../../model/policies/truth.ts";
import { law } from "../law.ts";

/** Whether the engine's answer leaves room for this to be the case. */
export function allowsFor(answer: Truth, actual: boolean): boolean {
  return answer === "unknown" || answer === (actual ? "yes" : "no");
}

export const sure_answer_is_never_wrong = law({
  says: "whatever is really so of what the engine cannot tell, a combination that it calls true or false is that",
  forAll: { one: Truth, other: Truth, a: z.boolean(), b: z.boolean() },
  given: ({ one, other, a, b }) => allowsFor(one, a) && allowsFor(other, b),
  holds: ({ one, other, a, b }) =>
    allowsFor(both(one, other), a && b) &&
    allowsFor(either(one, other), a || b) &&
    allowsFor(negate(one), !a),
});

export const doubt_arises_only_where_it_matters = law({
  says: "the engine cannot tell of a combination only if it could really be true, and could really be false",
  forAll: { one: Truth, other: Truth },
  holds: ({ one, other }) =>
    (both(one, other) !== "unknown" ||
      (one !== "no" && other !== "no" && (one !== "yes" || other !== "yes"))) &&
    (either(one, other) !== "unknown" ||
      (one !== "yes" && other !== "yes" && (one !== "no" || other !== "no"))) &&
    (negate(one) !== "unknown" || one === "unknown"),
});
