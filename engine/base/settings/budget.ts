// The settings `budget`, `budgetSubjects` and `prices`. Amounts are in the units that people use.
import * as z from "zod";
import { type Currency, MAX_AMOUNT } from "../../../model/limits/budget.ts";
import { inUnits } from "../amounts.ts";

function fractional(currency: Currency, description: string) {
  return z.number().min(inUnits(currency, 1)).max(inUnits(currency, MAX_AMOUNT)).describe(description);
}

/** From one minor unit, so that nothing rounds to zero, up to the largest amount that the rules can hold. */
export const AMOUNTS = {
  usd: fractional("usd", "a number of dollars above 0, up to a million"),
  tokens: z.int().min(1).max(MAX_AMOUNT).describe("a whole number of tokens above 0, up to 10^15"),
  credits: fractional("credits", "a number of credits from 0.001 to 10^12"),
};

/** Null removes an earlier layer's limit. */
function limitsIn(currency: Currency) {
  const amount = AMOUNTS[currency].nullable().optional();
  return z
    .strictObject({ limit: amount, softLimit: amount })
    .describe("an object with limit and softLimit")
    .optional();
}

export const BudgetSettings = z
  .strictObject({ usd: limitsIn("usd"), tokens: limitsIn("tokens"), credits: limitsIn("credits") })
  .describe('an object such as {"usd": {"limit": 10}}');
export type BudgetSettings = z.output<typeof BudgetSettings>;
export type GivenLimits = NonNullable<BudgetSettings[Currency]>;

export const SubjectId = z
  .string()
  .regex(/^\P{C}{1,128}$/u)
  .describe("a string of 1 to 128 printable characters");

export const BudgetSubjects = z
  .strictObject({
    agent: SubjectId.optional(),
    user: SubjectId.optional(),
    organization: SubjectId.optional(),
  })
  .describe("an object with agent, user and organization");
export type BudgetSubjects = z.output<typeof BudgetSubjects>;

const rate = z.number().min(0).max(1_000_000);

export const Price = z
  .strictObject({ input: rate, output: rate, cacheRead: rate.optional(), cacheWrite: rate.optional() })
  .describe(
    'dollars a million tokens, such as {"input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 3.75}',
  );
export type Price = z.output<typeof Price>;

export const Prices = z.record(z.string(), Price);
export type Prices = z.output<typeof Prices>;
