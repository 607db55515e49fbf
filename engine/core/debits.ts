import { restsOnBalances } from "../../model/limits/commit.ts";
import type { JournalRecord } from "./record.ts";
import type { Debit } from "./store.ts";

/** The ledger's rows for a record. */
export function debitsIn({ input, events }: JournalRecord, sequenceBefore: number): Debit[] {
  if (input.funds === undefined) return [];
  const seen = events.some(({ type }) => restsOnBalances(type)) ? input.funds.budgets : [];
  return events.flatMap(({ type, data }, index) =>
    (type === "budget.debited" ? data.entries : []).map(({ budget_id, amount }) => ({
      budgetId: budget_id,
      amount,
      sequence: sequenceBefore + index + 1,
      spentBefore: seen.find(({ id }) => id === budget_id)?.spent,
    })),
  );
}
