import { ReasonCode } from "../../model/policies/facts.ts";
import { REASONS } from "../../model/policies/reasons.ts";
import { law } from "../law.ts";

export const each_reason_has_its_own_words = law({
  says: "no two reasons why a call cannot be read, or does not count, are told to the model in the same words",
  forAll: { one: ReasonCode, other: ReasonCode },
  holds: ({ one, other }) => (REASONS[one] === REASONS[other]) === (one === other),
});
