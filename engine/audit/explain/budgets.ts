// What is spent, and how each budget stands after it.
import {
  balance_is_limit_less_ledger,
  budget_standing_is_exact,
  no_request_on_spent_budget,
  overshoot_is_at_most_in_flight,
} from "../../../laws/limits/budget.ts";
import type { DataOf, Event } from "../../../model/session/schema/events.ts";
import type { Explainers, StateFact } from "./explainer.ts";
import { exactAmount } from "./meters.ts";

type Standing = DataOf<"budget.warning">;

function balanceIn({ currency, balance, limit }: Standing): string {
  return `${exactAmount(currency, balance)} of ${exactAmount(currency, limit)} left`;
}

function factsOf({ budget_id, subject_type, currency, balance, limit, soft_limit }: Standing): StateFact[] {
  return [
    ["Budget", `${budget_id}, of the ${subject_type}`],
    ["Limit", exactAmount(currency, limit)],
    ["Soft limit", soft_limit === null ? "none" : exactAmount(currency, soft_limit)],
    ["Spent, less top-ups", exactAmount(currency, limit - balance)],
    ["Balance", exactAmount(currency, balance)],
  ];
}

export const BUDGET_EXPLAINERS: Explainers<Extract<Event["type"], `budget.${string}`>> = {
  "budget.debited": ({ event: { data } }) => {
    const amounts = new Set(data.entries.map(({ currency, amount }) => exactAmount(currency, amount)));
    return {
      title: `Spent ${[...amounts].join(", ")}`,
      tone: "quiet",
      state: data.entries.map((entry) => [
        `The ${entry.subject_type} budget ${entry.budget_id}`,
        `${exactAmount(entry.currency, entry.amount)} debited, ${balanceIn(entry)}`,
      ]),
      outcome:
        "Each budget over the session is debited in its own currency. The ledger's entries are in the same commit as this event.",
      laws: { balance_is_limit_less_ledger, overshoot_is_at_most_in_flight },
    };
  },

  "budget.warning": ({ event: { data } }) => ({
    title: `Budget low: ${balanceIn(data)}`,
    tone: "warning",
    state: factsOf(data),
    outcome: "At most a fifth of the limit is left, so the user is warned. The run continues.",
    laws: { budget_standing_is_exact },
  }),

  "budget.paused": ({ event: { data } }) => ({
    title: `Budget paused at its soft limit: ${balanceIn(data)}`,
    tone: "warning",
    state: factsOf(data),
    outcome:
      "What was spent has reached the soft limit, so no request starts until that is raised or the budget is topped up.",
    laws: { budget_standing_is_exact, no_request_on_spent_budget },
  }),

  "budget.exhausted": ({ event: { data } }) => ({
    title: `Budget spent: ${balanceIn(data)}`,
    tone: "bad",
    state: factsOf(data),
    outcome:
      "Nothing is left, so no request starts until the limit is raised or the budget is topped up. A request is paid for when it ends, so those in flight can take the balance below zero.",
    laws: { budget_standing_is_exact, no_request_on_spent_budget, overshoot_is_at_most_in_flight },
  }),

  "budget.resumed": ({ event: { data }, state }) => ({
    title: `Budget allows requests again: ${balanceIn(data)}`,
    tone: "good",
    state: [...factsOf(data), ["It was", state.standings?.[data.budget_id] ?? "ample"]],
    outcome: "A top-up or a higher limit has made room, so this budget no longer bars a request.",
    laws: { budget_standing_is_exact, balance_is_limit_less_ledger },
  }),
};
