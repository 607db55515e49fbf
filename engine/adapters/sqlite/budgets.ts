// Budgets and their ledger on SQLite.

import { MAX_COUNT } from "../../../model/common/count.ts";
import { MAX_AMOUNT } from "../../../model/limits/budget.ts";
import { badInput } from "../../base/errors.ts";
import type {
  BudgetChange,
  BudgetRow,
  BudgetStore,
  BudgetSubject,
  LedgerRow,
  SubjectIds,
} from "../../core/budget-store.ts";
import { type Append, StaleFunds } from "../../core/store.ts";
import type { SqliteConnection } from "./connection.ts";

export const BUDGET_TABLES = `
  CREATE TABLE budgets (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE DEFAULT ('bdg_' || lower(hex(randomblob(16)))),
    subject_type TEXT NOT NULL,
    subject_id TEXT NOT NULL,
    currency TEXT NOT NULL,
    hard_limit INTEGER,
    soft_limit INTEGER,
    disabled INTEGER NOT NULL,
    spent INTEGER NOT NULL DEFAULT 0,
    topped_up INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    UNIQUE (subject_type, subject_id, currency)
  ) STRICT;
  CREATE TABLE ledger (
    id INTEGER PRIMARY KEY,
    budget INTEGER NOT NULL,
    kind TEXT NOT NULL,
    amount INTEGER NOT NULL,
    session_id TEXT, -- not its number, as the entry may outlive it
    sequence INTEGER,
    description TEXT,
    created_at TEXT NOT NULL
  ) STRICT;
  CREATE INDEX ledger_of_budget ON ledger (budget);

  CREATE TRIGGER ledger_is_summed AFTER INSERT ON ledger BEGIN
    UPDATE budgets SET spent = min(spent + max(NEW.amount, 0), ${MAX_COUNT}),
      topped_up = topped_up + max(-NEW.amount, 0), updated_at = NEW.created_at
    WHERE number = NEW.budget;
  END;
  CREATE TRIGGER ledger_is_not_changed BEFORE UPDATE ON ledger BEGIN
    SELECT RAISE(ABORT, 'the ledger is append-only');
  END;
  CREATE TRIGGER ledger_is_not_deleted BEFORE DELETE ON ledger
  WHEN EXISTS (SELECT 1 FROM budgets WHERE number = OLD.budget) BEGIN
    SELECT RAISE(ABORT, 'the ledger is append-only');
  END;
  CREATE TRIGGER budget_lasts_as_its_subject BEFORE DELETE ON budgets
  WHEN OLD.subject_type <> 'session' OR EXISTS (SELECT 1 FROM sessions WHERE id = OLD.subject_id) BEGIN
    SELECT RAISE(ABORT, 'the ledger is append-only, so a budget goes only with its session');
  END;
  CREATE TRIGGER ledger_goes_with_its_budget AFTER DELETE ON budgets BEGIN
    DELETE FROM ledger WHERE budget = OLD.number;
  END;
`;

const SELECT_BUDGETS = `
  SELECT id, subject_type AS subjectType, subject_id AS subjectId, currency, hard_limit AS "limit",
    soft_limit AS softLimit, disabled, spent, topped_up AS toppedUp,
    created_at AS createdAt, updated_at AS updatedAt
  FROM budgets`;

/** The plus keeps the planner from scanning the table to save a sort of a few rows. */
export const ACTIVE_BUDGETS = `${SELECT_BUDGETS} WHERE NOT disabled AND (
    subject_type = 'session' AND subject_id = @session OR subject_type = 'agent' AND subject_id = @agent OR
    subject_type = 'user' AND subject_id = @user OR subject_type = 'organization' AND subject_id = @organization
  ) ORDER BY +number`;

const INSERT_BUDGET = `
  INSERT INTO budgets (subject_type, subject_id, currency, hard_limit, soft_limit, disabled, created_at, updated_at)`;
const NUMBER_OF_ID = "(SELECT number FROM budgets WHERE id = @budgetId)";

type FlatRow = Omit<BudgetRow, "disabled"> & { disabled: number };

function toBudgetRow(row: FlatRow): BudgetRow {
  return { ...row, disabled: row.disabled !== 0 };
}

export class SqliteBudgets implements BudgetStore {
  readonly #connection: SqliteConnection;

  constructor(connection: SqliteConnection) {
    this.#connection = connection;
  }

  #addLedgerEntry(budgetId: string, entry: Omit<LedgerRow, "id">): void {
    const insert = `INSERT INTO ledger
      VALUES (NULL, ${NUMBER_OF_ID}, @kind, @amount, @sessionId, @sequence, @description, @createdAt)`;
    this.#connection.sql(insert).run({ budgetId, ...entry });
  }

  /** Applies a record's effects on budgets. Call it in the transaction that writes the record. */
  protected applyToBudgets({
    sessionId,
    parent,
    debits = [],
    summary: { updatedAt: createdAt },
  }: Append): void {
    if (parent !== undefined) {
      const copy = `${INSERT_BUDGET}
        SELECT subject_type, @sessionId, currency, hard_limit, soft_limit, disabled, @createdAt, @createdAt
        FROM budgets WHERE subject_type = 'session' AND subject_id = @parent ORDER BY number`;
      this.#connection.sql(copy).run({ sessionId, parent, createdAt });
    }
    for (const { budgetId, amount, sequence, spentBefore } of debits) {
      const unchanged = this.#connection.sql("SELECT 1 FROM budgets WHERE id = ? AND spent = ?");
      if (spentBefore !== undefined && unchanged.get(budgetId, spentBefore) === undefined)
        throw new StaleFunds();
      this.#addLedgerEntry(budgetId, {
        kind: "debit",
        amount,
        sessionId,
        sequence,
        description: null,
        createdAt,
      });
    }
  }

  async activeBudgets(subjects: SubjectIds): Promise<BudgetRow[]> {
    return this.#connection.read<FlatRow>(ACTIVE_BUDGETS, subjects).map(toBudgetRow);
  }

  async findBudgets({
    id,
    subjectType,
    subjectId,
  }: Partial<BudgetSubject & { id: string }>): Promise<BudgetRow[]> {
    const columns = { id, subject_type: subjectType, subject_id: subjectId };
    const given = Object.entries(columns).filter(([, value]) => value !== undefined);
    const conditions = ["TRUE", ...given.map(([column]) => `${column} = ?`)].join(" AND ");
    const matching = `${SELECT_BUDGETS} WHERE ${conditions} ORDER BY number`;
    return this.#connection.read<FlatRow>(matching, ...given.map(([, value]) => value)).map(toBudgetRow);
  }

  #put({ carried, ...terms }: BudgetChange, at: string): string {
    const values = { ...terms, disabled: Number(terms.disabled), at };
    const update = `
      UPDATE budgets SET hard_limit = @limit, soft_limit = @softLimit, disabled = @disabled, updated_at = @at
      WHERE subject_type = @subjectType AND subject_id = @subjectId AND currency = @currency RETURNING id`;
    const changed = this.#connection.sql<{ id: string }>(update).get(values);
    if (changed !== undefined) return changed.id;

    const insert = `${INSERT_BUDGET}
      VALUES (@subjectType, @subjectId, @currency, @limit, @softLimit, @disabled, @at, @at) RETURNING id`;
    const { id } = this.#connection.sql(insert).get(values) as { id: string };
    if (carried !== undefined) {
      const entry = { ...carried, sessionId: terms.subjectId, description: null, createdAt: at };
      this.#addLedgerEntry(id, { kind: "carried", ...entry });
    }
    return id;
  }

  async putBudgets(changes: readonly BudgetChange[], at: Date): Promise<string[]> {
    if (changes.length === 0) return [];
    return this.#connection.write(() => changes.map((change) => this.#put(change, at.toISOString())));
  }

  async topUp(id: string, amount: number, description: string | null, at: Date): Promise<void> {
    this.#connection.write(() => {
      const entry = { sessionId: null, sequence: null, description, createdAt: at.toISOString() };
      this.#addLedgerEntry(id, { kind: "top_up", amount: -amount, ...entry });
      const tooMuch = `SELECT 1 FROM budgets WHERE id = ? AND topped_up > ${MAX_AMOUNT}`;
      if (this.#connection.sql(tooMuch).get(id) !== undefined)
        throw badInput(`the top-ups of ${id} would pass the most that a budget holds; give a smaller one`);
    });
  }

  async ledger(budgetId: string, limit: number, offset: number): Promise<LedgerRow[]> {
    const page = `
      SELECT id, kind, amount, session_id AS sessionId, sequence, description, created_at AS createdAt
      FROM ledger WHERE budget = ${NUMBER_OF_ID} ORDER BY id LIMIT @limit OFFSET @offset`;
    return this.#connection.read<LedgerRow>(page, { budgetId, limit, offset });
  }
}
