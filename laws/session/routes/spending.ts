// Budgets, and the limit on what a run spends.
import { balanceOf, budgetLevel } from "../../../model/limits/budget.ts";
import { addSpend, NO_SPEND, type Spend, spendSince } from "../../../model/limits/spend-limit.ts";
import type { SharedBudget } from "../../../model/session/schema/budgets.ts";
import type { Event, EventOf } from "../../../model/session/schema/events.ts";
import { same } from "../../law.ts";
import { endsTurn, startsRun } from "../reading.ts";
import {
  budgetsAfter,
  currentModel,
  earlierEvents,
  has,
  leaves,
  restores,
  shows,
  slotAfter,
} from "./facts.ts";
import { type Context, routeLaw } from "./form.ts";

export const budgetsAt = (context: Context): SharedBudget[] => budgetsAfter(context, earlierEvents(context));

type StatusEvent = EventOf<"budget.warning" | "budget.paused" | "budget.exhausted" | "budget.resumed">;

function tellsOfAChange(event: StatusEvent, context: Context): boolean {
  const { type, data, next } = event;
  const { standings } = context.before;
  const budget = budgetsAt(context).find(({ id }) => id === data.budget_id) as SharedBudget;
  const [was, is] = [standings?.[budget.id] ?? "ample", budgetLevel(budget)];
  const wasBarred = was === "paused" || was === "exhausted";
  const isRecorded =
    data.balance === balanceOf(budget) && same(next.standings, { ...standings, [budget.id]: is });
  if (type === "budget.resumed") {
    const following = context.record.events[earlierEvents(context).length + 1];
    return (
      isRecorded && wasBarred && (is === "ample" || (is === "low" && following?.type === "budget.warning"))
    );
  }
  if (type !== "budget.warning") return isRecorded && was !== is && type === `budget.${is}`;
  return (
    isRecorded &&
    is === "low" &&
    (was === "ample" || earlierEvents(context).at(-1)?.type === "budget.resumed")
  );
}

/** A top-up that only takes a budget from low to ample is no news. */
function isUpToDate(budgets: SharedBudget[], standings: Context["before"]["standings"]): boolean {
  return budgets.every((budget) => {
    const [was, is] = [standings?.[budget.id] ?? "ample", budgetLevel(budget)];
    return was === is || (was === "low" && is === "ample");
  });
}

export const budget_changes_are_announced = routeLaw({
  says: "a budget that runs low, pauses, runs out or resumes is announced once, with its balance, at the debit or before the next request",
  on: {
    "budget.warning": tellsOfAChange,
    "budget.paused": tellsOfAChange,
    "budget.exhausted": tellsOfAChange,
    "budget.resumed": tellsOfAChange,
    "budget.debited"(event, context) {
      const budgets = budgetsAfter(context, [...earlierEvents(context), event]);
      const { entries } = event.data;
      const balanceIn = (id: string) => balanceOf(budgets.find((budget) => budget.id === id) as SharedBudget);
      return (
        entries.length > 0 && entries.every(({ budget_id, balance }) => balance === balanceIn(budget_id))
      );
    },
    "output.message.started": (_, context) => isUpToDate(budgetsAt(context), context.before.standings),
  },
  afterAny: (record) =>
    record.input.funds === undefined ||
    !has(record, "budget.debited") ||
    isUpToDate(budgetsAfter(record, record.events), record.after.standings),
});

function treeSpend({ before, input }: Context): Spend {
  return addSpend(before.spent ?? NO_SPEND, input.spending?.others ?? NO_SPEND);
}

/** Undefined if the run has no limit, or a budget in dollars takes its place. */
export function allowanceAt(context: Context) {
  const { before, config, input } = context;
  const root = input.spending?.root;
  const limit = root ? root.limit : config.spending?.limit;
  if (!limit || input.funds?.budgets.some(({ currency }) => currency === "usd")) return undefined;
  return { limit, spent: spendSince(root?.grantedAt ?? before.grantedAt ?? NO_SPEND, treeSpend(context)) };
}

/** The model of a request without a price that this event starts. A retry is not another request. */
function startsUnpriced({ type, data }: Event, { before, config }: Context): boolean {
  const isRound = type === "output.message.started" && data.attempt === 1;
  const model = type === "context.summarizing" ? data.model : isRound && currentModel(before);
  return model !== false && config.spending?.unpriced.includes(model) === true;
}

function isAffordable(event: Event, context: Context): boolean {
  const allowance = allowanceAt(context);
  if (allowance === undefined) return true;
  const { limit, spent } = allowance;
  return spent.usd < limit.usd && (spent.unpriced < limit.unpriced || !startsUnpriced(event, context));
}

export const nothing_starts_past_the_spending_limit = routeLaw({
  says: "no request and no summary starts once a run and its subagents have spent their dollars, or their requests without a price",
  on: { "output.message.started": isAffordable, "context.summarizing": isAffordable },
});

const BILLED = ["output.message.completed", "output.message.discarded", "context.summarized"];

function spendIn(event: Event, context: Context): Spend {
  const { input } = context;
  if (event.type === "child.reported") return (input.type === "report" && input.child.spend) || NO_SPEND;
  const usd = (BILLED.includes(event.type) && "bill" in input && input.bill?.usd) || 0;
  return { usd, unpriced: startsUnpriced(event, context) ? 1 : 0 };
}

function isGranted(event: Event, context: Context): boolean {
  const { before, input } = context;
  const isByUser =
    input.type !== "report" && !(event.type === "turn.resumed" && before.phase === "interrupted");
  const turnSpent = event.type === "turn.started" ? NO_SPEND : undefined;
  const grantedAt = isByUser || !before.grantedAt ? treeSpend(context) : undefined;
  return shows(event.next, { turnSpent, grantedAt, spent: undefined });
}

export const spending_is_counted_once = routeLaw({
  says: "each dollar and each request without a price counts once for its session and its turn, and only a user's prompt or resume grants the limit anew",
  otherwise(event, context) {
    const { before, config, input } = context;
    const { type, data, next } = event;
    const reported = "spend" in data ? data.spend : undefined;
    if (config.spending === undefined)
      return restores(event) || (!reported && !next.spent && !next.turnSpent && next.grantedAt === undefined);
    if (startsRun(event)) return isGranted(event, context);
    if (restores(event))
      return shows(next, { grantedAt: null, spent: type === "session.forked" ? NO_SPEND : undefined });
    if (endsTurn(event)) {
      const others = (!input.spending?.root && input.spending?.others) || NO_SPEND;
      return same(reported, before.turnSpent ? addSpend(before.turnSpent, others) : undefined);
    }
    const spend = spendIn(event, context);
    if (!same(reported, type === "child.reported" && input.type === "report" ? input.child.spend : undefined))
      return false;
    if (spend.usd === 0 && spend.unpriced === 0)
      return !next.spent && !next.turnSpent && leaves(event, before, "grantedAt");
    return (
      same(next.spent, addSpend(before.spent ?? NO_SPEND, spend)) &&
      same(slotAfter(event, before, "turnSpent"), before.turnSpent && addSpend(before.turnSpent, spend))
    );
  },
});
