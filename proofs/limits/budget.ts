import { proof } from "../../laws/law.ts";
import { balance_is_limit_less_ledger, overshoot_is_at_most_in_flight } from "../../laws/limits/budget.ts";
import { MAX_AMOUNT } from "../../model/limits/budget.ts";

export const balance = proof(balance_is_limit_less_ledger, {
  using: ({ setting, state }) => state.currency === setting.currency,
});

export const overshoot = proof(overshoot_is_at_most_in_flight, {
  // Once the budget has run out nothing starts, so what is spent and what is in flight keep their sum.
  using: ({ setting: { limit }, state: { budget, inFlight }, ghost: wasInFlight }) =>
    budget.limit === limit &&
    budget.toppedUp === 0 &&
    inFlight <= MAX_AMOUNT &&
    wasInFlight <= MAX_AMOUNT &&
    (budget.spent < limit ||
      (budget.spent === limit && inFlight === 0) ||
      budget.spent - limit < wasInFlight - inFlight),
});
