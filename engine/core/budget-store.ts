// What the engine needs of a database for budgets. Amounts are integers, as in model/limits/budget.ts.
// Debits are written by `Store.commit`, in the same transaction as their record.
import type { Currency } from "../../model/limits/budget.ts";
import type { SubjectType } from "../../model/session/schema/budgets.ts";

export interface BudgetSubject {
  subjectType: SubjectType;
  subjectId: string;
}

/** The id of each of a session's subjects, or null if it has none of that type. */
export type SubjectIds = Record<SubjectType, string | null>;

export interface BudgetLimits {
  limit: number | null;
  softLimit: number | null;
}

/** A subject has at most one budget in each currency. */
interface BudgetTerms extends BudgetSubject, BudgetLimits {
  currency: Currency;
  disabled: boolean;
}

export interface BudgetRow extends BudgetTerms {
  id: string;
  /** The sums of the ledger's positive and negative entries, updated in the transaction that adds an entry. */
  spent: number;
  toppedUp: number;
  createdAt: string;
  updatedAt: string;
}

/** What an imported session spent in its original store, up to its event `sequence`. */
export interface ImportedSpend {
  amount: number;
  sequence: number;
}

export interface BudgetChange extends BudgetTerms {
  /** The first entry in the ledger of a session's budget, if this change creates it. */
  carried?: ImportedSpend | undefined;
}

export interface LedgerRow {
  id: number;
  kind: "debit" | "top_up" | "carried";
  amount: number;
  sessionId: string | null;
  sequence: number | null;
  description: string | null;
  createdAt: string;
}

/** Every list is oldest first. */
export interface BudgetStore {
  /** The enabled budgets of these subjects. It is called before every decision. */
  activeBudgets(subjects: SubjectIds): Promise<BudgetRow[]>;
  findBudgets(filter: Partial<BudgetSubject & { id: string }>): Promise<BudgetRow[]>;
  /** Creates or changes all of them, or none, and returns their ids. */
  putBudgets(changes: readonly BudgetChange[], at: Date): Promise<string[]>;
  /** Rejects with "bad_input" if the top-ups together would pass MAX_AMOUNT. */
  topUp(id: string, amount: number, description: string | null, at: Date): Promise<void>;
  ledger(id: string, limit: number, offset: number): Promise<LedgerRow[]>;
}
