// Spending, and the advice to finish before a limit.
import { plus } from "../../model/common/count.ts";
import { allTokens } from "../../model/common/usage.ts";
import { amountOf, type Bill, mayRequest, usedOf } from "../../model/limits/budget.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { isNearLastRound, isNearLimit } from "../../model/turn/progress.ts";
import { type SessionRecord, sessionLaw } from "../session-law.ts";
import { settingsOf, startsRound, startsRun } from "./reading.ts";

/** What the record has debited so far, by budget. Null before its first debit. */
type Debits = Readonly<Record<string, number>> | null;

function debitsAfter(debits: Debits, { type, data }: Event): Debits {
  if (type !== "budget.debited") return debits;
  const after = { ...debits };
  for (const { budget_id, amount } of data.entries) after[budget_id] = plus(after[budget_id] ?? 0, amount);
  return after;
}

export const nothing_starts_on_spent_budget = sessionLaw<Debits>({
  says: "no request and no summary starts while a budget bars it, counting what the same record has debited",
  reads: "records",
  start: null,
  holds(debits, { type, data }, before, { funds }) {
    if (funds === undefined || (type !== "output.message.started" && type !== "context.summarizing"))
      return true;
    const budgets = funds.budgets.map((it) => ({ ...it, spent: plus(it.spent, debits?.[it.id] ?? 0) }));
    return mayRequest(budgets, !funds.unpriced.includes(data.model ?? settingsOf(before).model));
  },
  track: debitsAfter,
  trackAfter: () => null,
});

/** A request's bill comes with its input. A tool's tokens are in its result, and have no price. */
function billOf({ input, events }: SessionRecord): Bill {
  const bill = ("bill" in input && input.bill) || { tokens: 0, usd: 0 };
  let { tokens } = bill;
  for (const { type, data } of events) {
    if ((type === "tool.completed" || type === "job.ended") && data.usage)
      tokens = plus(tokens, allTokens(data.usage));
  }
  return { tokens, usd: bill.usd };
}

export const every_bill_is_debited = sessionLaw<Debits>({
  says: "the record that holds a bill or a tool's tokens debits each budget by exactly that, and nothing else is debited",
  reads: "records",
  start: null,
  track: debitsAfter,
  holdsAfter(debits, record) {
    const { funds } = record.input;
    if (funds === undefined) return debits === null;
    const bill = billOf(record);
    const owing = funds.budgets.filter(({ currency }) => amountOf(currency, bill) > 0);
    const isPaid = owing.every(({ id, currency }) => debits?.[id] === amountOf(currency, bill));
    return isPaid && Object.keys(debits ?? {}).length === owing.length;
  },
  trackAfter: () => null,
});

function isNearAnyLimit(state: SessionState, { now, funds }: Input): boolean {
  const { maxRounds, timeoutMs } = settingsOf(state).rules;
  if (isNearLastRound(state.rounds, maxRounds)) return true;
  if (timeoutMs && isNearLimit(now - state.runStartedAt, timeoutMs)) return true;
  return (
    funds?.budgets.some((budget) => isNearLimit(usedOf(budget), budget.softLimit ?? budget.limit)) ?? false
  );
}

/** Remembers whether this run has been told. */
export const wrap_up_is_told_once = sessionLaw({
  says: "a run is told to wrap up at most once, only near a limit, and before any round that starts near one",
  reads: "records",
  start: false,
  holds(told, event, before, input) {
    if (event.type === "input.advice" && event.data.kind === "wrap_up")
      return !told && isNearLimit(event.data.meter.used, event.data.meter.limit);
    if (told || !startsRound(event) || settingsOf(before).progress === undefined) return true;
    return !isNearAnyLimit(before, input);
  },
  track: (told, event) =>
    !startsRun(event) && (told || (event.type === "input.advice" && event.data.kind === "wrap_up")),
});
