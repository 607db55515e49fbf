import { Amount } from "../../model/limits/budget.ts";
import { callerBudget, Limits } from "../../model/limits/caller-budget.ts";
import { law } from "../law.ts";

const CHOICES = { operator: Limits, maxSpend: Amount.nullable(), asked: Limits, spent: Amount };

function reached(limit: number | null, spent: number): boolean {
  return limit !== null && spent >= limit;
}

function halts({ limit, softLimit }: Limits, spent: number): boolean {
  return reached(limit, spent) || reached(softLimit, spent);
}

/** What would hold if the caller asked for nothing. */
function inForce(operator: Limits, maxSpend: number | null): Limits {
  return operator.limit === null && operator.softLimit === null
    ? { limit: maxSpend, softLimit: null }
    : operator;
}

export const caller_never_lifts_a_budget = law({
  says: "a run that another agent asks for stops or pauses as soon as the operator's limits or its own say so, and no sooner",
  forAll: CHOICES,
  holds: ({ operator, maxSpend, asked, spent }) =>
    halts(callerBudget(operator, maxSpend, asked), spent) ===
    (halts(inForce(operator, maxSpend), spent) || halts(asked, spent)),
});

export const caller_never_turns_a_stop_into_a_pause = law({
  says: "such a run is out of money exactly when the operator's hard limit or its own is spent",
  forAll: CHOICES,
  holds: ({ operator, maxSpend, asked, spent }) =>
    reached(callerBudget(operator, maxSpend, asked).limit, spent) ===
    (reached(inForce(operator, maxSpend).limit, spent) || reached(asked.limit, spent)),
});

export const caller_budget_pauses_before_it_stops = law({
  says: "the soft limit of such a run is below its hard limit, so the budget can always be made",
  forAll: { operator: Limits, maxSpend: Amount.nullable(), asked: Limits },
  holds: ({ operator, maxSpend, asked }) => {
    const { limit, softLimit } = callerBudget(operator, maxSpend, asked);
    return limit === null || softLimit === null || softLimit < limit;
  },
});
