// Routes what is spent, and the start of each request, through the budget rule.
import {
  amountOf,
  type Bill,
  type BudgetLevel,
  balanceOf,
  budgetLevel,
  budgetRefusal,
  debit,
  mayRequest,
  usedOf,
} from "../../limits/budget.ts";
import type { Decision } from "../decision.ts";
import type { SharedBudget } from "../schema/budgets.ts";
import type { DataOf } from "../schema/events.ts";
import type { Meter } from "../schema/reasons.ts";
import type { Ending } from "../schema/state.ts";
import { overSpendLimit } from "./spend-limit.ts";

function budgetFields(budget: SharedBudget): DataOf<"budget.warning"> {
  const { id, subject, currency, limit, softLimit } = budget;
  return {
    budget_id: id,
    subject_type: subject,
    currency,
    balance: balanceOf(budget),
    limit,
    soft_limit: softLimit,
  };
}

export function meterOf(budget: SharedBudget, name: "limit" | "softLimit"): Meter {
  return {
    name,
    used: usedOf(budget),
    limit: budget[name] ?? budget.limit,
    unit: budget.currency,
    budget_id: budget.id,
  };
}

function statusEvents(was: BudgetLevel, is: BudgetLevel): ("resumed" | "warning" | "paused" | "exhausted")[] {
  if (was === is) return [];
  if (is === "paused" || is === "exhausted") return [is];
  return [
    ...(was === "paused" || was === "exhausted" ? (["resumed"] as const) : []),
    ...(is === "low" ? (["warning"] as const) : []),
  ];
}

/** Records each budget whose status has changed, whichever session has spent or topped up. */
function emitStatusChanges(decision: Decision): void {
  for (const budget of decision.funds?.budgets ?? []) {
    const standing = budgetLevel(budget);
    for (const change of statusEvents(decision.state.standings?.[budget.id] ?? "ample", standing)) {
      const standings = { ...decision.state.standings, [budget.id]: standing };
      decision.emit({
        type: `budget.${change}`,
        rule: "budget",
        data: budgetFields(budget),
        next: { standings },
      });
    }
  }
}

/** The engine writes this event's entries to the ledger, in the commit that holds it. */
export function payBill(decision: Decision, bill: Bill | undefined): void {
  const { funds } = decision;
  if (funds === undefined || bill === undefined) return;
  const budgets = funds.budgets.map((budget) => ({
    ...budget,
    ...debit(budget, amountOf(budget.currency, bill)),
  }));
  const entries = budgets
    .map((budget) => ({ ...budgetFields(budget), amount: amountOf(budget.currency, bill) }))
    .filter(({ amount }) => amount > 0);
  if (entries.length === 0) return;
  decision.funds = { ...funds, budgets };
  decision.emit({ type: "budget.debited", rule: "budget", data: { entries }, next: {} });
  emitStatusChanges(decision);
}

/** The end that the budgets or the spending limit force in place of a request to `model`, or null if it may start. */
export function checkBudgets(decision: Decision, model: string): Ending | null {
  emitStatusChanges(decision);
  const { budgets = [], unpriced = [] } = decision.funds ?? {};
  const priced = !unpriced.includes(model);
  if (mayRequest(budgets, priced)) return overSpendLimit(decision, model);

  const strictest =
    budgets.find((budget) => budgetLevel(budget) === "exhausted") ??
    budgets.find((budget) => budgetRefusal(budget, priced));
  const reason = strictest && budgetRefusal(strictest, priced);
  if (!reason) throw new Error("the budgets refuse the request, but no single budget does");
  const meter = meterOf(strictest, reason === "budget_paused" ? "softLimit" : "limit");
  return {
    rule: "budget",
    outcome: reason === "budget_unpriced" ? "failed" : "limit",
    why: { reason, meter },
  };
}
