import * as z from "zod";
import { Count, MAX_COUNT } from "../../model/common/count.ts";
import {
  Amount,
  amountOf,
  Bill,
  Budget,
  balanceOf,
  budgetLevel,
  budgetRefusal,
  debit,
  MAX_AMOUNT,
  mayRequest,
  softLimitAfter,
  usedOf,
} from "../../model/limits/budget.ts";
import { invariant, law, machine } from "../law.ts";

const Terms = Budget.omit({ spent: true, toppedUp: true });

const Entry = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("debit"), bill: Bill }),
  z.strictObject({ kind: z.literal("top_up"), amount: Amount }),
]);

const ledger = machine({
  setting: Terms,
  state: Budget,
  event: Entry,
  initial: (terms) => ({ ...terms, spent: 0, toppedUp: 0 }),
  step: (_, budget, entry) =>
    entry.kind === "debit"
      ? { state: debit(budget, amountOf(budget.currency, entry.bill)) }
      : { state: { ...budget, toppedUp: budget.toppedUp + entry.amount } },
});

export const balance_is_limit_less_ledger = invariant(ledger, {
  says: "the balance is the limit less the ledger's sum: bills in the budget's own currency, less top-ups of up to a million dollars",
  ghost: z.int(),
  start: () => 0,
  given: ({ state, event }) =>
    event.kind === "debit"
      ? Math.max(event.bill.tokens, event.bill.usd) <= MAX_COUNT - state.spent
      : event.amount <= MAX_AMOUNT - state.toppedUp,
  track: ({ setting, ghost: sum, event }) => {
    if (event.kind === "top_up") return sum - event.amount;
    return sum + (setting.currency === "usd" ? event.bill.usd : event.bill.tokens);
  },
  holds: ({ setting, state, ghost: sum }) =>
    usedOf(state) === sum && balanceOf(state) === setting.limit - sum && MAX_AMOUNT === 10 ** 15,
});

const isSpent = ({ spent, limit, toppedUp }: Budget): boolean => spent >= limit + toppedUp;
const isPastSoftLimit = ({ spent, softLimit, toppedUp }: Budget): boolean =>
  softLimit !== null && spent >= softLimit + toppedUp;

export const budget_standing_is_exact = law({
  says: "a budget is exhausted at zero, else paused from its soft limit on, else low with 20% or less left, and else ample",
  restates: true,
  forAll: { budget: Budget },
  holds: ({ budget }) => {
    const level = budgetLevel(budget);
    if (isSpent(budget)) return level === "exhausted";
    if (isPastSoftLimit(budget)) return level === "paused";
    return level === (5n * BigInt(balanceOf(budget)) <= BigInt(budget.limit) ? "low" : "ample");
  },
});

export const no_request_on_spent_budget = law({
  says: "a budget refuses a request exactly when it is exhausted, is paused, or counts dollars for a model with no price, and says which",
  restates: true,
  forAll: { budget: Budget, priced: z.boolean() },
  holds: ({ budget, priced }) => {
    const refusal = budgetRefusal(budget, priced);
    if (isSpent(budget)) return refusal === "budget_exhausted";
    if (isPastSoftLimit(budget)) return refusal === "budget_paused";
    return refusal === (priced || budget.currency !== "usd" ? null : "budget_unpriced");
  },
});

export const strictest_budget_wins = law({
  says: "a request may start exactly when no budget over it refuses it, however much the others have left",
  restates: true,
  forAll: { budgets: z.array(Budget), priced: z.boolean() },
  holds: ({ budgets, priced }) =>
    mayRequest(budgets, priced) !== budgets.some((budget) => budgetRefusal(budget, priced) !== null),
});

/** Any number of sessions under one budget. A request's cost is fixed when it starts, and debited when it ends. */
const sharing = machine({
  setting: Terms,
  state: z.strictObject({ budget: Budget, inFlight: Count }),
  event: z.strictObject({ kind: z.enum(["start", "end"]), cost: Amount }),
  initial: (terms) => ({ budget: { ...terms, spent: 0, toppedUp: 0 }, inFlight: 0 }),
  step: (_, { budget, inFlight }, { kind, cost }) => {
    if (kind === "end") return { state: { budget: debit(budget, cost), inFlight: inFlight - cost } };
    return { state: { budget, inFlight: mayRequest([budget], true) ? inFlight + cost : inFlight } };
  },
});

export const overshoot_is_at_most_in_flight = invariant(sharing, {
  says: "however many sessions share a budget, it is overspent by less than the requests that were in flight when it ran out",
  ghost: Count,
  start: () => 0,
  given: ({ state, event }) =>
    event.cost <= (event.kind === "end" ? state.inFlight : MAX_AMOUNT - state.inFlight),
  // What was in flight at the last moment at which there was a balance.
  track: ({ state, ghost }) => (isSpent(state.budget) ? ghost : state.inFlight),
  holds: ({ setting, state: { budget }, ghost: wasInFlight }) =>
    budget.spent <= setting.limit || budget.spent - setting.limit < wasInFlight,
});

export const raising_a_limit_ends_a_pause = law({
  says: "a budget is never left paused after its limit is raised, or after it gets its first limit above zero",
  forAll: { budget: Budget, hadLimit: z.boolean(), limit: Amount },
  given: ({ budget, hadLimit, limit }) => limit > (hadLimit ? budget.limit : 0),
  holds: ({ budget, hadLimit, limit }) => {
    const softLimit = softLimitAfter(budget, hadLimit ? budget.limit : null, limit);
    return budgetLevel({ ...budget, limit, softLimit }) !== "paused";
  },
});

export const soft_limit_is_not_lost_by_accident = law({
  says: "setting a limit keeps the soft limit if that has not been reached, or if the limit is lowered, repeated or removed",
  restates: true,
  forAll: { budget: Budget, oldLimit: Amount.nullable(), limit: Amount.nullable() },
  given: ({ budget, oldLimit, limit }) =>
    limit === null ||
    limit <= (oldLimit ?? 0) ||
    (budget.softLimit !== null && usedOf(budget) < budget.softLimit),
  holds: ({ budget, oldLimit, limit }) => softLimitAfter(budget, oldLimit, limit) === budget.softLimit,
});
