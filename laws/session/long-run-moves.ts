// The alphabet of a long run: some of the plain moves, the errands' reports, and what touches money.
import * as z from "zod";
import { NO_USAGE } from "../../model/common/usage.ts";
import type { Bill } from "../../model/limits/budget.ts";
import type { Funds, SharedBudget } from "../../model/session/schema/budgets.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import { isTaskMove, refusedTokens, reportFor, TaskMove } from "./errand-moves.ts";
import { calls, failure, inItsTurn, inputFor, REPORT, type World } from "./moves.ts";
import { take, type WorldStep } from "./stepping.ts";

export const ProviderMove = z.enum([
  "answer",
  "billed_answer",
  "call_unsafe",
  "billed_batch",
  "passing_failure",
  "lasting_failure",
  "quota_failure",
  "overflow",
  "thinking_refused",
  "refusal_with_call",
  "cut_call",
]);

export const LongRunMove = z.enum([
  ...ProviderMove.options,
  ...TaskMove.options,
  "oldest_work_returns",
  "work_spends_tokens",
  "alarm",
  "another_session_spends",
  "top_up",
  "message",
  "resume",
  "cancel",
  "crash",
  "rewind",
]);
export type LongRunMove = z.infer<typeof LongRunMove>;

/** `funds` is the store's side, which every input carries. */
export interface FundedWorld extends World {
  funds: Funds;
}

const UNSPENT = { spent: 0, toppedUp: 0 };

/** One bill leaves the first low and two exhaust it. Another session pauses the second, and then exhausts it. */
export const BUDGETS: SharedBudget[] = [
  {
    id: `budget_${"1".repeat(32)}`,
    subject: "session",
    currency: "tokens",
    limit: 10,
    softLimit: null,
    ...UNSPENT,
  },
  { id: `budget_${"2".repeat(32)}`, subject: "user", currency: "usd", limit: 20, softLimit: 10, ...UNSPENT },
];
const BILL: Bill = { tokens: 8, usd: 1 };
const OTHERS_BILL = 10;
const TOP_UP = 10;

function billed(input: Input | null): Input | null {
  return input?.type === "reply" || input?.type === "failure" ? { ...input, bill: BILL } : input;
}

function inputOf(
  world: World,
  move: Exclude<LongRunMove, "another_session_spends" | "top_up">,
): Input | null {
  if (isTaskMove(move)) return reportFor(world, move);
  switch (move) {
    case "billed_answer":
      return billed(inputFor(world, "answer"));
    case "billed_batch":
      return billed(inputFor(world, "call_mixed_batch"));
    case "passing_failure":
      return billed(failure(world, "server"));
    case "quota_failure":
      return failure(world, "quota");
    case "thinking_refused": {
      const refusal = failure(world, "rejected");
      return refusal && { ...refusal, blame: { part: "thinking", wasSent: true } };
    }
    case "refusal_with_call": {
      const reply = inputFor(world, "call_unsafe");
      return reply?.type === "reply" ? { ...reply, finish: "refusal" } : null;
    }
    case "cut_call": {
      const reply = calls(world, ["bash", { kind: "malformed" }]);
      return reply?.type === "reply" ? { ...reply, finish: "length", cutCalls: 1 } : null;
    }
    case "overflow": {
      const refusal = failure(world, "overflow");
      return refusal && { ...refusal, contextTokens: refusedTokens(world.session) };
    }
    case "work_spends_tokens": {
      const end = inputFor(world, "oldest_work_returns");
      const usage = { ...NO_USAGE, output_tokens: BILL.tokens };
      return end?.type === "end" ? { ...end, report: { ...REPORT, usage } } : null;
    }
    default:
      return inputFor(world, move);
  }
}

function withBudgets(
  world: FundedWorld,
  change: (budget: SharedBudget) => Partial<SharedBudget>,
): FundedWorld {
  const budgets = world.funds.budgets.map((budget) => ({ ...budget, ...change(budget) }));
  return { ...world, funds: { ...world.funds, budgets } };
}

export function takeMove(world: FundedWorld, move: LongRunMove): WorldStep<FundedWorld> {
  if (move === "top_up")
    return { state: withBudgets(world, ({ toppedUp }) => ({ toppedUp: toppedUp + TOP_UP })), decided: null };
  if (move === "another_session_spends") {
    const state = withBudgets(world, ({ subject, spent }) =>
      subject === "user" ? { spent: spent + OTHERS_BILL } : {},
    );
    return { state, decided: null };
  }

  const input = inItsTurn(world, inputOf(world, move));
  const { state, decided } = take(world, input && { ...input, funds: world.funds });
  const entries = decided?.events.flatMap(({ type, data }) =>
    type === "budget.debited" ? data.entries : [],
  );
  if (!entries?.length) return { state, decided };
  const debited = withBudgets(state, ({ id, spent }) => ({
    spent: entries.reduce((sum, entry) => sum + (entry.budget_id === id ? entry.amount : 0), spent),
  }));
  return { state: debited, decided };
}
