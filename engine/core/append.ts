// The parts of an append that are derived from its record: the session's row and the ledger's debits.

import { dependsOnBalances } from "../../model/limits/commit.ts";
import { ownQuestions } from "../../model/session/approval-lookup.ts";
import { clientCalls, configOf } from "../../model/session/lookup.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { QuestionChanges } from "./approval-store.ts";
import type { JournalRecord } from "./record.ts";
import type { Append, Debit, PastUse, SessionStats } from "./store.ts";
import { listedTotals, type SessionTotals } from "./totals.ts";

export interface SessionIdentity {
  id: string;
  name: string | null;
  cwd: string;
  epoch: number;
  /** A fork has one until its first record is written. */
  parent?: string;
  /** A server or a worker runs it, and so continues it when a question is answered. */
  isServed?: boolean | undefined;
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

/** What a record changes in the inbox of approvals. */
export function questionChangesIn(
  { events, ts }: JournalRecord,
  before: SessionState,
  after: SessionState,
  { id, isServed = false }: SessionIdentity,
): QuestionChanges | undefined {
  const open = new Set(ownQuestions(after).map((question) => question.id));
  const opened = events.flatMap(({ type, data }) => {
    if (type !== "approval.requested" || !open.delete(data.id)) return [];
    const { timeout_ms, ...question } = data;
    const askedAt = Date.parse(ts);
    const rootId = configOf(after).origin?.root ?? id;
    return [{ sessionId: id, rootId, question, askedAt, expiresAt: askedAt + timeout_ms, isServed }];
  });
  const closed = ownQuestions(before).flatMap((question) => (open.has(question.id) ? [] : [question.id]));
  return opened.length + closed.length > 0 ? { opened, closed } : undefined;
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

/** Every record of a session with policies depends on the past, since a stale one could hide an event's effect. */
export function pastUseOf(
  { input, session }: JournalRecord,
  before: SessionState,
  { config, policyPast }: SessionState,
): PastUse | undefined {
  if (config?.policies === undefined) return undefined;
  const seen = (input.policyPast ?? before.policyPast)?.version ?? 0;
  const isNews = input.type === "fork" || (policyPast?.version ?? 0) > seen;
  return { root: config.origin?.root ?? session, seen, next: isNews ? policyPast : undefined };
}
