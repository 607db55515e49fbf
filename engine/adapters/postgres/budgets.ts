// Budgets and their ledger on PostgreSQL.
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
import { type Database, IDEMPOTENT, type Query } from "./database.ts";

const SELECT_BUDGETS = `
  SELECT id, subject_type AS "subjectType", subject_id AS "subjectId", currency, hard_limit AS "limit",
    soft_limit AS "softLimit", disabled, spent, topped_up AS "toppedUp",
    created_at AS "createdAt", updated_at AS "updatedAt"
  FROM lawful.budgets`;

const INSERT_BUDGET = `
  INSERT INTO lawful.budgets (subject_type, subject_id, currency, hard_limit, soft_limit, disabled, created_at, updated_at)`;

/** With `spent`, it inserts only if the budget has spent exactly that. Returns whether it inserted. */
async function addLedgerEntry(
  query: Query,
  budgetId: string,
  entry: Omit<LedgerRow, "id">,
  spent?: number,
): Promise<boolean> {
  const { kind, amount, sessionId, sequence, description, createdAt } = entry;
  const inserted = await query(
    `INSERT INTO lawful.ledger (budget, kind, amount, session_id, sequence, description, created_at)
     SELECT number, $3, $4, $5, $6, $7, $8 FROM lawful.budgets WHERE id = $1 AND spent = coalesce($2, spent) FOR UPDATE
     RETURNING id`,
    [budgetId, spent ?? null, kind, amount, sessionId, sequence, description, createdAt],
  );
  return inserted.length > 0;
}

/** Applies a record's effects on budgets. Call it in the transaction that writes the record. */
export async function applyToBudgets(
  query: Query,
  { sessionId, parent, debits = [], summary }: Append,
): Promise<void> {
  const { updatedAt: createdAt } = summary;
  if (parent !== undefined) {
    const copy = `${INSERT_BUDGET}
      SELECT subject_type, $1, currency, hard_limit, soft_limit, disabled, $3, $3
      FROM lawful.budgets WHERE subject_type = 'session' AND subject_id = $2 ORDER BY number`;
    await query(copy, [sessionId, parent, createdAt]);
  }
  for (const { budgetId, amount, sequence, spentBefore } of debits) {
    const entry = { kind: "debit", amount, sessionId, sequence, description: null, createdAt } as const;
    if (!(await addLedgerEntry(query, budgetId, entry, spentBefore))) throw new StaleFunds();
  }
}

async function put(query: Query, change: BudgetChange, at: string): Promise<string> {
  const { subjectType, subjectId, currency, limit, softLimit, disabled, carried } = change;
  const [row] = await query<{ id: string; isNew: boolean }>(
    `${INSERT_BUDGET} VALUES ($1, $2, $3, $4, $5, $6, $7, $7)
     ON CONFLICT (subject_type, subject_id, currency)
     DO UPDATE SET hard_limit = $4, soft_limit = $5, disabled = $6, updated_at = $7
     RETURNING id, xmax = 0 AS "isNew"`,
    [subjectType, subjectId, currency, limit, softLimit, disabled, at],
  );
  if (row === undefined) throw new Error("a budget was neither made nor changed");
  if (row.isNew && carried !== undefined)
    await addLedgerEntry(query, row.id, {
      kind: "carried",
      ...carried,
      sessionId: subjectId,
      description: null,
      createdAt: at,
    });
  return row.id;
}

export class PostgresBudgets implements BudgetStore {
  readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }

  activeBudgets({ session, agent, user, organization }: SubjectIds): Promise<BudgetRow[]> {
    const active = `${SELECT_BUDGETS} WHERE NOT disabled AND (subject_type, subject_id) IN
      (('session', $1), ('agent', $2), ('user', $3), ('organization', $4)) ORDER BY number`;
    return this.database.read(active, [session, agent, user, organization]);
  }

  findBudgets({ id, subjectType, subjectId }: Partial<BudgetSubject & { id: string }>): Promise<BudgetRow[]> {
    const matching = `${SELECT_BUDGETS} WHERE ($1::text IS NULL OR id = $1)
      AND ($2::text IS NULL OR subject_type = $2) AND ($3::text IS NULL OR subject_id = $3) ORDER BY number`;
    return this.database.read(matching, [id ?? null, subjectType ?? null, subjectId ?? null]);
  }

  async putBudgets(changes: readonly BudgetChange[], at: Date): Promise<string[]> {
    if (changes.length === 0) return [];
    return this.database.transaction(async (query) => {
      const ids = [];
      for (const change of changes) ids.push(await put(query, change, at.toISOString()));
      return ids;
    }, IDEMPOTENT);
  }

  topUp(id: string, amount: number, description: string | null, at: Date): Promise<void> {
    const entry = { sessionId: null, sequence: null, description, createdAt: at.toISOString() };
    return this.database.transaction(async (query) => {
      await addLedgerEntry(query, id, { kind: "top_up", amount: -amount, ...entry });
      const tooMuch = await query(`SELECT FROM lawful.budgets WHERE id = $1 AND topped_up > ${MAX_AMOUNT}`, [
        id,
      ]);
      if (tooMuch.length > 0)
        throw badInput(`the top-ups of ${id} would pass the most that a budget holds; give a smaller one`);
    });
  }

  ledger(budgetId: string, limit: number, offset: number): Promise<LedgerRow[]> {
    const page = `
      SELECT id, kind, amount, session_id AS "sessionId", sequence, description, created_at AS "createdAt"
      FROM lawful.ledger WHERE budget = (SELECT number FROM lawful.budgets WHERE id = $1) ORDER BY id LIMIT $2 OFFSET $3`;
    return this.database.read(page, [budgetId, limit, offset]);
  }
}
