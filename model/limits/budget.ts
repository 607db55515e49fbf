// What may be spent. An amount is billionths of a dollar, or tokens: a credit is 1,000 of those.
import * as z from "zod";
import { Count, plus } from "../common/count.ts";

/** A million dollars. It keeps a balance a safe integer. */
export const MAX_AMOUNT = 1_000_000_000_000_000;
export const Amount = z.int().min(0).max(MAX_AMOUNT);

export const Currency = z.enum(["usd", "tokens", "credits"]);
export type Currency = z.infer<typeof Currency>;

export const Budget = z.strictObject({
  currency: Currency,
  limit: Amount,
  softLimit: Amount.nullable(),
  /** The ledger's debits, and its top-ups. */
  spent: Count,
  toppedUp: Amount,
});
export type Budget = z.infer<typeof Budget>;

/** What one request, or one tool, cost. */
export const Bill = z.strictObject({ tokens: Count, usd: Count });
export type Bill = z.infer<typeof Bill>;

export function amountOf(currency: Currency, bill: Bill): number {
  return currency === "usd" ? bill.usd : bill.tokens;
}

export function debit(budget: Budget, amount: number): Budget {
  return { ...budget, spent: plus(budget.spent, amount) };
}

/** The sum of the ledger, in which a top-up is negative. */
export function usedOf(budget: Budget): number {
  return budget.spent - budget.toppedUp;
}

export function balanceOf(budget: Budget): number {
  return budget.limit + budget.toppedUp - budget.spent;
}

export const BudgetLevel = z.enum(["ample", "low", "paused", "exhausted"]);
export type BudgetLevel = z.infer<typeof BudgetLevel>;

export function budgetLevel(budget: Budget): BudgetLevel {
  if (balanceOf(budget) <= 0) return "exhausted";
  if (budget.softLimit !== null && usedOf(budget) >= budget.softLimit) return "paused";
  return balanceOf(budget) <= Math.floor(budget.limit / 5) ? "low" : "ample";
}

export const BudgetRefusal = z.enum(["budget_exhausted", "budget_paused", "budget_unpriced"]);
export type BudgetRefusal = z.infer<typeof BudgetRefusal>;

/** `priced` is whether the model has a price, without which dollars cannot be counted. */
export function budgetRefusal(budget: Budget, priced: boolean): BudgetRefusal | null {
  const level = budgetLevel(budget);
  if (level === "exhausted") return "budget_exhausted";
  if (level === "paused") return "budget_paused";
  return budget.currency === "usd" && !priced ? "budget_unpriced" : null;
}

/** The strictest budget wins. */
export function mayRequest(budgets: readonly Budget[], priced: boolean): boolean {
  return budgets.every((budget) => budgetRefusal(budget, priced) === null);
}

/**
 * The soft limit that a budget keeps when only its limit is set. Whoever raises the limit of a paused budget wants it
 * to continue. A limit of null is none.
 */
export function softLimitAfter(
  budget: Budget,
  oldLimit: number | null,
  newLimit: number | null,
): number | null {
  const isPaused = budget.softLimit !== null && usedOf(budget) >= budget.softLimit;
  return isPaused && newLimit !== null && newLimit > (oldLimit ?? 0) ? null : budget.softLimit;
}
