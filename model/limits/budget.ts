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

export const BudgetStanding = z.enum(["ample", "low", "paused", "exhausted"]);
export type BudgetStanding = z.infer<typeof BudgetStanding>;

export function standingOf(budget: Budget): BudgetStanding {
  if (balanceOf(budget) <= 0) return "exhausted";
  if (budget.softLimit !== null && usedOf(budget) >= budget.softLimit) return "paused";
  return balanceOf(budget) <= Math.floor(budget.limit / 5) ? "low" : "ample";
}

export const BudgetBar = z.enum(["budget_exhausted", "budget_paused", "budget_unpriced"]);
export type BudgetBar = z.infer<typeof BudgetBar>;

/** `priced` is whether the model has a price, without which dollars cannot be counted. */
export function barOf(budget: Budget, priced: boolean): BudgetBar | null {
  const standing = standingOf(budget);
  if (standing === "exhausted") return "budget_exhausted";
  if (standing === "paused") return "budget_paused";
  return budget.currency === "usd" && !priced ? "budget_unpriced" : null;
}

/** The strictest budget wins. */
export function mayRequest(budgets: readonly Budget[], priced: boolean): boolean {
  return budgets.every((budget) => barOf(budget, priced) === null);
}
