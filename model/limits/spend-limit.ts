// The limit on what one run and all its subagents spend. Dollars are in billionths, as in budget.ts.
import * as z from "zod";
import { Count, MAX_COUNT, plus } from "../common/count.ts";
import { Amount } from "./budget.ts";

export const Spend = z.strictObject({
  usd: Count,
  /** Requests to models that have no price, retries aside. */
  unpriced: Count,
});
export type Spend = z.infer<typeof Spend>;

export const NO_SPEND: Spend = { usd: 0, unpriced: 0 };

export function addSpend(spend: Spend, more: Spend): Spend {
  return { usd: plus(spend.usd, more.usd), unpriced: plus(spend.unpriced, more.unpriced) };
}

export function spendSince(earlier: Spend, later: Spend): Spend {
  return {
    usd: Math.max(later.usd - earlier.usd, 0),
    unpriced: Math.max(later.unpriced - earlier.unpriced, 0),
  };
}

/** Null where there is no limit. */
export const SpendLimit = z.strictObject({ usd: Amount, unpriced: Count }).nullable();
export type SpendLimit = z.infer<typeof SpendLimit>;

export function unpricedLimitFor(maxRounds: number): number {
  return maxRounds > Math.floor(MAX_COUNT / 4) ? MAX_COUNT : 4 * maxRounds;
}

export const PlannedRequest = z.strictObject({
  isPriced: z.boolean(),
  isRetry: z.boolean(),
  /** Whether a budget in dollars applies, which takes the limit's place. */
  hasDollarBudget: z.boolean(),
});
export type PlannedRequest = z.infer<typeof PlannedRequest>;

/** What a request adds as it starts. Its dollars are known only when it ends. */
export function spendAtStart(isPriced: boolean, isRetry: boolean): Spend {
  return { usd: 0, unpriced: isPriced || isRetry ? 0 : 1 };
}

export const SpendRefusal = z.enum(["max_spend", "max_requests"]);
export type SpendRefusal = z.infer<typeof SpendRefusal>;

/** `spent` is the whole tree's, since the run began. */
export function spendVerdict(
  limit: SpendLimit,
  spent: Spend,
  request: PlannedRequest,
): "allowed" | SpendRefusal {
  if (limit === null || request.hasDollarBudget) return "allowed";
  if (spent.usd >= limit.usd) return "max_spend";
  const isCounted = spendAtStart(request.isPriced, request.isRetry).unpriced > 0;
  return isCounted && spent.unpriced >= limit.unpriced ? "max_requests" : "allowed";
}

export const RunCause = z.enum(["user", "crash", "subagent_report"]);
export type RunCause = z.infer<typeof RunCause>;

/** A server continues after a crash or a late report by itself, so neither may reset the count. */
export function resetsSpending(cause: RunCause, hasGrant: boolean): boolean {
  return cause === "user" || !hasGrant;
}
