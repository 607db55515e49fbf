// Turns the budget's arguments of `agent_run` into a setting, within the operator's limits.
import type { Currency } from "../../../model/limits/budget.ts";
import { callerBudget, type Limits } from "../../../model/limits/caller-budget.ts";
import { amountInWords, inMinorUnits } from "../../base/amounts.ts";
import type { GivenLimits } from "../../base/settings/budget.ts";
import type { Layer } from "../../base/settings/check.ts";
import { Settings } from "../../base/settings/schema.ts";
import { applyLimits, checkedAmount, limitsInUnits, unlimited } from "../../features/budgets/limits.ts";

export interface BudgetArguments {
  budget_limit?: number | null | undefined;
  budget_soft_limit?: number | null | undefined;
  budget_currency?: Currency | null | undefined;
}

export function asksForBudget({ budget_limit, budget_soft_limit }: BudgetArguments): boolean {
  return budget_limit != null || budget_soft_limit != null;
}

function limitsOf(currency: Currency, given: GivenLimits = {}): Limits {
  return applyLimits(unlimited(currency), given);
}

/** `operator` is all the settings that the run would otherwise have. */
export function budgetFor(given: BudgetArguments, operator: Layer): { layer: Layer; notes: string[] } {
  if (!asksForBudget(given)) return { layer: {}, notes: [] };
  const currency = given.budget_currency ?? "usd";
  const amount = (name: "budget_limit" | "budget_soft_limit"): number | null =>
    given[name] == null ? null : checkedAmount(currency, given[name], name);
  const asked = limitsOf(currency, { limit: amount("budget_limit"), softLimit: amount("budget_soft_limit") });

  const { budget, maxSpendUsd } = Settings.parse({
    budget: operator.budget,
    maxSpendUsd: operator.maxSpendUsd,
  });
  const maxSpend = currency === "usd" && maxSpendUsd !== null ? inMinorUnits("usd", maxSpendUsd) : null;
  const granted = callerBudget(limitsOf(currency, budget[currency]), maxSpend, asked);
  const notes = (["limit", "softLimit"] as const).flatMap((key) => {
    const [wanted, got] = [asked[key], granted[key]];
    if (wanted === null || got === null || got === wanted) return [];
    return `The operator's ${key === "limit" ? "limit" : "soft limit"} of ${amountInWords(currency, got)} is lower than yours, so it applies.`;
  });
  return { layer: { budget: { [currency]: limitsInUnits(currency, granted) } }, notes };
}
