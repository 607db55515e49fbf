// Routes the start of each request through the spend-limit rule.

import { spendVerdict } from "../../limits/spend-limit.ts";
import type { Decision } from "../decision.ts";
import type { Meter } from "../schema/reasons.ts";
import type { Ending } from "../schema/state.ts";
import { modelHasPrice, runSpending } from "../spend-counts.ts";

function hasDollarBudget({ funds }: Decision): boolean {
  return funds?.budgets.some(({ currency }) => currency === "usd") ?? false;
}

/** Undefined unless the limit applies. */
export function dollarMeter(decision: Decision): Meter | undefined {
  const { limit, spent } = runSpending(decision.state, decision.input.spending);
  if (limit === null || hasDollarBudget(decision)) return undefined;
  return { name: "maxSpendUsd", used: spent.usd, limit: limit.usd, unit: "usd" };
}

/** The end that the limit forces in place of a request to `model`, or null if it may start. */
export function overSpendLimit(decision: Decision, model: string): Ending | null {
  const { limit, spent } = runSpending(decision.state, decision.input.spending);
  const request = {
    isPriced: modelHasPrice(decision.state, model),
    // Only a request that waits for its next attempt is still in the state.
    isRetry: decision.state.request !== null,
    hasDollarBudget: hasDollarBudget(decision),
  };
  const reason = spendVerdict(limit, spent, request);
  if (reason === "allowed" || limit === null) return null;
  const meter: Meter | undefined =
    reason === "max_spend"
      ? dollarMeter(decision)
      : { name: "unpricedRequests", used: spent.unpriced, limit: limit.unpriced, unit: "requests" };
  return { rule: "spend-limit", outcome: "limit", why: { reason, meter } };
}
