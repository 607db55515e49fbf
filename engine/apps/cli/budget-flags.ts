// Reads limits from flags, such as `--budget-limit usd:10`.
import { Currency } from "../../../model/limits/budget.ts";
import { badInput } from "../../base/errors.ts";
import type { BudgetSettings } from "../../base/settings/budget.ts";
import { checkedAmount, oneOf } from "../../features/budgets/limits.ts";

const DECIMAL = /^(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

export function amountIn(text: string, currency: Currency, what: string): number {
  return checkedAmount(currency, DECIMAL.test(text) ? Number(text) : Number.NaN, what, text);
}

/** `prefix` is what the names of the two flags start with. */
export function budgetOfFlags(
  prefix: string,
  limits: string[] = [],
  softLimits: string[] = [],
): BudgetSettings {
  const budget: BudgetSettings = {};
  const read = (flag: string, key: "limit" | "softLimit", text: string): void => {
    const colon = text.indexOf(":");
    const currency = colon < 0 ? "usd" : oneOf("currency", Currency.options, text.slice(0, colon));
    if (budget[currency]?.[key] !== undefined)
      throw badInput(`${flag} is given twice for ${currency}; give one for each currency`);
    budget[currency] = { ...budget[currency], [key]: amountIn(text.slice(colon + 1), currency, flag) };
  };
  for (const text of limits) read(`${prefix}limit`, "limit", text);
  for (const text of softLimits) read(`${prefix}soft-limit`, "softLimit", text);
  return budget;
}
