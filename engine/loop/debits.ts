import type { JournalRecord } from "../journal/record.ts";
import type { Debit } from "../journal/store.ts";

/**
 * The ledger's rows for a record. Two sessions that each debit and then start a request would each miss the
 * other's debit, so such a record holds only if the balances are still those that it was decided on.
 */
export function debitsIn({ input, events }: JournalRecord, sequenceBefore: number): Debit[] {
  if (input.funds === undefined) return [];
  const asks = events.some(({ type }) => type === "output.message.started" || type === "context.summarizing");
  const seen = asks ? input.funds.budgets : [];
  return events.flatMap(({ type, data }, index) =>
    (type === "budget.debited" ? data.entries : []).map(({ budget_id, amount }) => ({
      budgetId: budget_id,
      amount,
      sequence: sequenceBefore + index + 1,
      spentBefore: seen.find(({ id }) => id === budget_id)?.spent,
    })),
  );
}
