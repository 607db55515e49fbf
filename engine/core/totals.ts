// What a listing shows of a session that its state does not hold. It is added up from the records.
import { addSpend, NO_SPEND, type Spend, spendSince } from "../../model/limits/spend-limit.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { modelsPricedIn, type PriceSource, withPriceSource } from "../base/price-source.ts";
import { clip, oneLine } from "../base/text.ts";
import type { JournalRecord } from "./record.ts";
import type { SessionStats } from "./store.ts";
import { resolveTexts, type Texts } from "./texts.ts";

const TASK_LENGTH = 200;
const FIRST_RULES_WITH_COSTS = 4;

export interface SessionTotals {
  task?: string;
  /** The part of the state's spending that subagents have reported. */
  reported: Spend;
  /** False once a request was made under rules that recorded no cost. */
  isCostKnown: boolean;
  pricedBySetting: readonly string[];
  priceSources: readonly PriceSource[];
}

const NO_COST = { reported: NO_SPEND, isCostKnown: true, priceSources: [] };

export const NO_TOTALS: SessionTotals = { ...NO_COST, pricedBySetting: [] };

export function totalsAfter(
  before: SessionTotals,
  { events, rules }: JournalRecord,
  texts: Texts,
): SessionTotals {
  const totals = { ...before };
  for (const { type, data } of events) {
    if (type === "session.created" || type === "session.configured")
      totals.pricedBySetting = modelsPricedIn(resolveTexts(data.settings, texts));
    else if (type === "session.forked") Object.assign(totals, NO_COST);
    else if (type === "child.reported") totals.reported = addSpend(totals.reported, data.spend ?? NO_SPEND);
    else if (type === "output.message.started") totals.isCostKnown &&= rules >= FIRST_RULES_WITH_COSTS;
    else if (type === "output.message.completed" || type === "context.summarized")
      totals.priceSources = withPriceSource(totals.priceSources, data.model, totals.pricedBySetting);
    else if (type === "input.message" && totals.task === undefined) {
      const parts = resolveTexts(data.message.content, texts);
      const text = parts.map((part) => (part.type === "text" ? part.text : "")).join("");
      totals.task = clip(oneLine(text.slice(0, 10 * TASK_LENGTH)), TASK_LENGTH);
    }
  }
  return totals;
}

export function listedTotals(
  totals: SessionTotals,
  state: SessionState,
): Pick<SessionStats, "task" | "cost"> {
  const { task, reported, isCostKnown, priceSources } = totals;
  const own = spendSince(reported, state.spent ?? NO_SPEND);
  return { ...(task !== undefined && { task }), ...(isCostKnown && { cost: { own, priceSources } }) };
}
