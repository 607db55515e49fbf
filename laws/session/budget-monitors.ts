// Monitors of spending, and of the advice to finish before a limit.

import { plus } from "../../model/common/count.ts";
import { allTokens } from "../../model/common/usage.ts";
import { amountOf, type Bill, mayRequest, usedOf } from "../../model/limits/budget.ts";
import { configOf } from "../../model/session/lookup.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { isNearLastRound, isNearLimit } from "../../model/turn/progress.ts";
import { BROKEN, type Decided, type Monitor } from "./monitor.ts";
import { startsRound } from "./turn-monitors.ts";

/** What the record has debited so far, by budget. */
type Debits = Readonly<Record<string, number>>;
const NO_DEBITS: Debits = {};

function debitsAfter(debits: Debits, { type, data }: Event): Debits {
  if (type !== "budget.debited") return debits;
  const after = { ...debits };
  for (const { budget_id, amount } of data.entries) after[budget_id] = plus(after[budget_id] ?? 0, amount);
  return after;
}

export const startsOnlyWithFunds: Monitor<Debits> = {
  start: NO_DEBITS,
  see(debits, event, before, { funds }) {
    if (funds === undefined) return debits;
    if (event.type !== "output.message.started" && event.type !== "context.summarizing")
      return debitsAfter(debits, event);
    const budgets = funds.budgets.map((it) => ({ ...it, spent: plus(it.spent, debits[it.id] ?? 0) }));
    const model = event.data.model ?? configOf(before).model;
    return mayRequest(budgets, !funds.unpriced.includes(model)) ? debits : BROKEN;
  },
  rest: () => NO_DEBITS,
};

/** A request's bill comes with its input. A tool's tokens are in its result, and have no price. */
function billOf({ input, events }: Decided): Bill {
  const bill = ("bill" in input && input.bill) || { tokens: 0, usd: 0 };
  let { tokens } = bill;
  for (const { type, data } of events) {
    if ((type === "tool.completed" || type === "job.ended") && data.usage)
      tokens = plus(tokens, allTokens(data.usage));
  }
  return { tokens, usd: bill.usd };
}

export const billsAreDebited: Monitor<Debits> = {
  start: NO_DEBITS,
  see: debitsAfter,
  rest(debits, decided) {
    const { funds } = decided.input;
    if (funds === undefined) return debits === NO_DEBITS ? debits : BROKEN;
    const bill = billOf(decided);
    const owing = funds.budgets.filter(({ currency }) => amountOf(currency, bill) > 0);
    const isPaid = owing.every(({ id, currency }) => debits[id] === amountOf(currency, bill));
    return isPaid && Object.keys(debits).length === owing.length ? NO_DEBITS : BROKEN;
  },
};

function isNearAnyLimit(state: SessionState, { now, funds }: Input): boolean {
  const { maxRounds, timeoutMs } = configOf(state).rules;
  if (isNearLastRound(state.rounds, maxRounds)) return true;
  if (timeoutMs && isNearLimit(now - state.runStartedAt, timeoutMs)) return true;
  return (
    funds?.budgets.some((budget) => isNearLimit(usedOf(budget), budget.softLimit ?? budget.limit)) ?? false
  );
}

/** Remembers whether this run has been told. */
export const wrapUpComesOnce: Monitor<boolean> = {
  start: false,
  see(told, event, before, input) {
    if (event.type === "turn.started" || event.type === "turn.resumed") return false;
    if (event.type === "input.advice" && event.data.kind === "wrap_up") {
      const { used, limit } = event.data.meter;
      return told || !isNearLimit(used, limit) ? BROKEN : true;
    }
    if (told || !startsRound(event) || configOf(before).progress === undefined) return told;
    return isNearAnyLimit(before, input) ? BROKEN : told;
  },
};
