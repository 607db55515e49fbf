// Budgets, and the limit on what one run spends.
import * as z from "zod";
import { Count, PositiveCount } from "../../common/count.ts";
import { Budget, Currency } from "../../limits/budget.ts";
import { Spend, SpendLimit } from "../../limits/spend-limit.ts";
import { Id } from "./facts.ts";
import { slot, type Topic } from "./topic.ts";

export const SubjectType = z.enum(["session", "agent", "user", "organization"]);
export type SubjectType = z.infer<typeof SubjectType>;

export const SharedBudget = Budget.extend({ id: Id, subject: SubjectType });
export type SharedBudget = z.infer<typeof SharedBudget>;

/** The budgets over a session, as the store had them when the input was decided. */
export const Funds = z.strictObject({
  budgets: z.array(SharedBudget),
  /** Those of the session's models that have no price. */
  unpriced: z.array(z.string()),
});
export type Funds = z.infer<typeof Funds>;

/** What the other sessions of a tree have spent, beyond what this one's state holds. A subagent also gets `root`. */
export const TreeSpend = z.strictObject({
  others: Spend,
  root: z.strictObject({ limit: SpendLimit, grantedAt: Spend }).optional(),
});
export type TreeSpend = z.infer<typeof TreeSpend>;

const ofBudget = {
  budget_id: Id,
  subject_type: SubjectType,
  currency: Currency,
  balance: z.int(),
  limit: Count,
  soft_limit: Count.nullable(),
};

export const BUDGETS_TOPIC = {
  rules: {
    budget: [
      "limits",
      "Debits what is spent, and lets a request start only if every budget over the session allows it.",
    ],
    "spend-limit": [
      "limits",
      "Bounds what one run and all its subagents spend, unless a budget in dollars does.",
    ],
  },
  config: {
    /** `unpriced` lists those of the session's models that have no price. */
    spending: z.strictObject({ limit: SpendLimit, unpriced: z.array(z.string()) }).optional(),
  },
  state: {
    /** Null if the turn began before spending was counted. */
    turnSpent: slot(Spend.nullable(), null),
  },
  events: {
    "budget.debited": { entries: z.array(z.strictObject({ ...ofBudget, amount: PositiveCount })) },
    "budget.warning": ofBudget,
    "budget.paused": ofBudget,
    "budget.exhausted": ofBudget,
    "budget.resumed": ofBudget,
  },
} satisfies Topic;
