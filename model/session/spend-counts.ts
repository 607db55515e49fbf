// Counts what a session and its subagents spend.
import {
  addSpend,
  NO_SPEND,
  type RunCause,
  resetsSpending,
  type Spend,
  type SpendLimit,
  spendAtStart,
  spendSince,
} from "../limits/spend-limit.ts";
import { modelOf } from "./lookup.ts";
import type { Event } from "./schema/events.ts";
import type { Input } from "./schema/inputs.ts";
import type { SessionState } from "./schema/state.ts";

export type OthersSpending = Input["spending"];

function treeTotal(state: SessionState, shared: OthersSpending): Spend {
  return addSpend(state.spent ?? NO_SPEND, shared?.others ?? NO_SPEND);
}

/** A subagent shares its root's limit and starting point. */
export function runSpending(
  state: SessionState,
  shared: OthersSpending,
): { limit: SpendLimit; spent: Spend } {
  const { limit, grantedAt } = shared?.root ?? {
    limit: state.config?.spending?.limit ?? null,
    grantedAt: state.grantedAt ?? NO_SPEND,
  };
  return { limit, spent: spendSince(grantedAt, treeTotal(state, shared)) };
}

/** What a root's subagents have spent and have yet to report. */
function unreportedSpend(shared: OthersSpending): Spend {
  return shared === undefined || shared.root !== undefined ? NO_SPEND : shared.others;
}

export function modelHasPrice(state: SessionState, model: string): boolean {
  return !state.config?.spending?.unpriced.includes(model);
}

function spendOf(state: SessionState, input: Input, event: Event): Spend {
  switch (event.type) {
    case "output.message.started":
      return spendAtStart(modelHasPrice(state, modelOf(state)), event.data.attempt > 1);
    case "context.summarizing":
      return spendAtStart(modelHasPrice(state, event.data.model), false);
    case "output.message.completed":
    case "output.message.discarded":
    case "context.summarized":
      return { usd: ("bill" in input && input.bill?.usd) || 0, unpriced: 0 };
    case "child.reported":
      return event.data.spend ?? NO_SPEND;
    default:
      return NO_SPEND;
  }
}

function runCauseOf(state: SessionState, input: Input, event: Event): RunCause {
  if (input.type === "report") return "subagent_report";
  return event.type === "turn.resumed" && state.phase === "interrupted" ? "crash" : "user";
}

/** Adds to an event what it does to the counts. */
export function countSpend(state: SessionState, input: Input, event: Event): void {
  const { next } = event;
  switch (event.type) {
    case "turn.started":
    case "turn.resumed":
      if (event.type === "turn.started") next.turnSpent = NO_SPEND;
      if (resetsSpending(runCauseOf(state, input, event), !!state.grantedAt))
        next.grantedAt = treeTotal(state, input.spending);
      return;
    case "session.rewound":
      next.grantedAt = null;
      return;
    case "session.forked":
      Object.assign(next, { grantedAt: null, spent: NO_SPEND });
      return;
    case "turn.completed":
    case "turn.failed":
    case "turn.limited":
    case "turn.suspended":
    case "turn.cancelled": {
      if (!state.turnSpent) return;
      const unreported = unreportedSpend(input.spending);
      event.data.spend = addSpend(state.turnSpent, unreported);
      if (unreported.usd > 0) event.data.unreported_spend = unreported;
      return;
    }
    case "child.reported":
      if (input.type === "report" && input.child.spend) event.data.spend = input.child.spend;
  }
  const spend = spendOf(state, input, event);
  if (spend.usd === 0 && spend.unpriced === 0) return;
  next.spent = addSpend(state.spent ?? NO_SPEND, spend);
  if (state.turnSpent) next.turnSpent = addSpend(state.turnSpent, spend);
}
