// Budgets and ledger entries as the library returns them: in dollars, tokens or credits.
import { balanceOf, budgetLevel, type Currency } from "../../../model/limits/budget.ts";
import type { SubjectType } from "../../../model/session/schema/budgets.ts";
import { inUnits } from "../../base/amounts.ts";
import type { BudgetRow, LedgerRow } from "../../core/budget-store.ts";
import { budgetOf, limitsInUnits } from "./limits.ts";

export interface BudgetInfo {
  id: string;
  subject_type: SubjectType;
  subject_id: string;
  currency: Currency;
  /** Null if there is only a soft limit. The balance is then null too. */
  limit: number | null;
  soft_limit: number | null;
  spent: number;
  topped_up: number;
  balance: number | null;
  status: "active" | "paused" | "exhausted" | "disabled";
  created_at: string;
  updated_at: string;
}

export interface LedgerEntry {
  id: number;
  budget_id: string;
  /** "carried" is all that an imported session had spent, up to the event named. */
  kind: LedgerRow["kind"];
  /** A top-up is negative. */
  amount: number;
  /** The session that spent, and its `budget.debited` event. Null in a top-up. */
  session_id: string | null;
  sequence: number | null;
  description: string | null;
  created_at: string;
}

const STATUSES = { ample: "active", low: "active", paused: "paused", exhausted: "exhausted" } as const;

export function budgetInfo(row: BudgetRow): BudgetInfo {
  const { currency } = row;
  const { limit, softLimit } = limitsInUnits(currency, row);
  const budget = budgetOf(row);
  return {
    id: row.id,
    subject_type: row.subjectType,
    subject_id: row.subjectId,
    currency,
    limit,
    soft_limit: softLimit,
    spent: inUnits(currency, row.spent),
    topped_up: inUnits(currency, row.toppedUp),
    balance: limit === null ? null : inUnits(currency, balanceOf(budget)),
    status: row.disabled ? "disabled" : STATUSES[budgetLevel(budget)],
    created_at: row.createdAt,
    updated_at: row.updatedAt,
  };
}

export function ledgerEntry(budget: BudgetRow, row: LedgerRow): LedgerEntry {
  return {
    id: row.id,
    budget_id: budget.id,
    kind: row.kind,
    amount: inUnits(budget.currency, row.amount),
    session_id: row.sessionId,
    sequence: row.sequence,
    description: row.description,
    created_at: row.createdAt,
  };
}
