// The parts of an append that are derived from its record: the session's row and the ledger's debits.

import { dependsOnBalances } from "../../model/limits/commit.ts";
import { clientCalls, configOf } from "../../model/session/lookup.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { JournalRecord } from "./record.ts";
import type { Append, Debit, SessionStats } from "./store.ts";
import { listedTotals, type SessionTotals } from "./totals.ts";

export interface SessionIdentity {
  id: string;
  name: string | null;
  cwd: string;
  epoch: number;
  /** A fork has one until its first record is written. */
  parent?: string;
}

type SessionFields = Pick<Append, "sessionId" | "name" | "epoch" | "parent" | "spawnedBy" | "summary">;

export function statsOf(state: SessionState, totals: SessionTotals): SessionStats {
  return { usage: state.usage, awaitsClient: clientCalls(state).length > 0, ...listedTotals(totals, state) };
}

/** What the store keeps beside the records, so that sessions can be listed without reading them. */
export function sessionRowAfter(
  { input, ts }: JournalRecord,
  state: SessionState,
  session: SessionIdentity,
  totals: SessionTotals,
): SessionFields {
  return {
    sessionId: session.id,
    name: session.name,
    epoch: session.epoch,
    parent: input.type === "fork" ? session.parent : undefined,
    spawnedBy: input.type === "create" ? input.config.origin?.parent : undefined,
    summary: {
      model: configOf(state).model,
      cwd: session.cwd,
      phase: state.phase,
      gist: statsOf(state, totals),
      updatedAt: ts,
    },
  };
}

/** The ledger's rows for a record. */
export function debitsIn({ input, events }: JournalRecord, sequenceBefore: number): Debit[] {
  if (input.funds === undefined) return [];
  const balances = events.some(({ type }) => dependsOnBalances(type)) ? input.funds.budgets : [];
  return events.flatMap(({ type, data }, index) =>
    (type === "budget.debited" ? data.entries : []).map(({ budget_id, amount }) => ({
      budgetId: budget_id,
      amount,
      sequence: sequenceBefore + index + 1,
      spentBefore: balances.find(({ id }) => id === budget_id)?.spent,
    })),
  );
}
