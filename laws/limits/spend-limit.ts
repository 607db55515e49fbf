import * as z from "zod";
import { Count, MAX_COUNT } from "../../model/common/count.ts";
import { Amount } from "../../model/limits/budget.ts";
import {
  addSpend,
  NO_SPEND,
  PlannedRequest,
  RunCause,
  resetsSpending,
  Spend,
  SpendLimit,
  spendAtStart,
  spendSince,
  spendVerdict,
  unpricedLimitFor,
} from "../../model/limits/spend-limit.ts";
import { invariant, law, machine } from "../law.ts";

export const no_request_past_the_spending_limit = law({
  says: "once a run has spent its limit, no request starts: to no model, and not as a retry",
  restates: true,
  forAll: { usd: Amount, unpriced: Count, spent: Spend, request: PlannedRequest },
  given: ({ usd, spent, request }) => !request.hasDollarBudget && spent.usd >= usd,
  holds: ({ usd, unpriced, spent, request }) =>
    spendVerdict({ usd, unpriced }, spent, request) === "max_spend",
});

export const unpriced_requests_never_pass_their_limit = law({
  says: "while dollars are left, a request starts exactly if the count of unpriced requests then stays within its limit",
  forAll: { usd: Amount, unpriced: Amount, spent: Spend, request: PlannedRequest },
  given: ({ usd, unpriced, spent, request }) =>
    !request.hasDollarBudget && spent.usd < usd && spent.unpriced <= unpriced,
  holds: ({ usd, unpriced, spent, request }) => {
    const after = addSpend(spent, spendAtStart(request.isPriced, request.isRetry));
    const expected = after.unpriced <= unpriced ? "allowed" : "max_requests";
    return spendVerdict({ usd, unpriced }, spent, request) === expected;
  },
});

export const unpriced_model_is_never_free = law({
  says: "each new request to a model without a price counts once, and no other request counts",
  restates: true,
  forAll: { isPriced: z.boolean(), isRetry: z.boolean() },
  holds: ({ isPriced, isRetry }) => {
    const { usd, unpriced } = addSpend(NO_SPEND, spendAtStart(isPriced, isRetry));
    return usd === 0 && unpriced === (!isPriced && !isRetry ? 1 : 0);
  },
});

export const unpriced_tree_gets_four_runs_of_rounds = law({
  says: "a tree without prices may make four times maxRounds requests, or as many as can be counted",
  restates: true,
  forAll: { maxRounds: Count },
  holds: ({ maxRounds }) =>
    maxRounds < 2_251_799_813_685_248
      ? unpricedLimitFor(maxRounds) === maxRounds + maxRounds + maxRounds + maxRounds
      : unpricedLimitFor(maxRounds) === MAX_COUNT,
});

export const dollar_budget_replaces_the_spending_limit = law({
  says: "under a budget in dollars, or with the limit lifted, this rule stops nothing",
  restates: true,
  forAll: { limit: SpendLimit, spent: Spend, request: PlannedRequest },
  given: ({ limit, request }) => limit === null || request.hasDollarBudget,
  holds: ({ limit, spent, request }) => spendVerdict(limit, spent, request) === "allowed",
});

export const run_counts_what_came_after_its_grant = law({
  says: "a run is charged all that was spent since it began, and nothing from before",
  forAll: { usd: Amount, unpriced: Amount, moreUsd: Amount, moreUnpriced: Amount },
  holds: ({ usd, unpriced, moreUsd, moreUnpriced }) => {
    const before = { usd, unpriced };
    const after = addSpend(before, { usd: moreUsd, unpriced: moreUnpriced });
    const run = spendSince(before, after);
    const backwards = spendSince(after, before);
    return run.usd === moreUsd && run.unpriced === moreUnpriced && backwards.usd + backwards.unpriced === 0;
  },
});

export const only_a_user_renews_the_spending_limit = law({
  says: "a run keeps its count through a crash and a subagent's late report; a user's prompt or resume starts it again",
  restates: true,
  forAll: { cause: RunCause },
  holds: ({ cause }) =>
    resetsSpending(cause, false) &&
    resetsSpending(cause, true) !== (cause === "crash" || cause === "subagent_report"),
});

/** A run that sends one request at a time, and pays for each that is allowed. */
const run = machine({
  setting: z.strictObject({ usd: Amount, unpriced: Amount }),
  state: z.strictObject({ spent: Spend, lastCost: Amount }),
  event: z.strictObject({ isPriced: z.boolean(), isRetry: z.boolean(), cost: Amount }),
  initial: () => ({ spent: NO_SPEND, lastCost: 0 }),
  step: (limit, state, { isPriced, isRetry, cost }) => {
    if (spendVerdict(limit, state.spent, { isPriced, isRetry, hasDollarBudget: false }) !== "allowed")
      return { state };
    const started = addSpend(state.spent, spendAtStart(isPriced, isRetry));
    return { state: { spent: addSpend(started, { usd: cost, unpriced: 0 }), lastCost: cost } };
  },
});

export const run_overspends_by_less_than_one_request = invariant(run, {
  says: "a run that sends one request at a time passes its spending limit by less than its last request cost, and never passes its limit of unpriced requests",
  holds: ({ setting: limit, state: { spent, lastCost } }) =>
    (spent.usd <= limit.usd || spent.usd - limit.usd < lastCost) && spent.unpriced <= limit.unpriced,
});
