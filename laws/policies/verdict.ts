import * as z from "zod";
import { Effect } from "../../model/policies/rules.ts";
import { Truth } from "../../model/policies/truth.ts";
import { Outcome, policyOutcome, stricter } from "../../model/policies/verdict.ts";
import { law } from "../law.ts";
import { allowsFor } from "./truth.ts";

const answers = { effect: Effect, match: Truth, when: Truth, unless: Truth };

export const cannot_tell_never_allows = law({
  says: "if a policy really applies to a call, it refuses or asks, however little of that the engine can tell",
  forAll: answers,
  given: ({ match, when, unless }) =>
    allowsFor(match, true) && allowsFor(when, true) && allowsFor(unless, false),
  holds: ({ effect, match, when, unless }) => policyOutcome(effect, match, when, unless) === effect,
});

export const policy_stops_nothing_else = law({
  says: "a policy lets a call through if it surely does not match, its `when` surely fails or its `unless` surely holds",
  forAll: answers,
  given: ({ match, when, unless }) => match === "no" || when === "no" || unless === "yes",
  holds: ({ effect, match, when, unless }) => policyOutcome(effect, match, when, unless) === "allow",
});

export const deny_beats_ask = law({
  says: "of any number of policies in any order, one refusal refuses the call, and it starts unasked only if all allow it",
  forAll: { outcomes: z.array(Outcome).max(6) },
  holds: ({ outcomes }) => {
    const verdict = outcomes.reduce((sofar: Outcome, outcome) => stricter(sofar, outcome), "allow");
    return (
      (verdict === "deny") === outcomes.includes("deny") &&
      (verdict === "allow") === outcomes.every((outcome) => outcome === "allow")
    );
  },
});
