// Validates the limits that a user gives, and converts them for the store and for the budget rule.
import { type Budget, type Currency, MAX_AMOUNT, softLimitAfter } from "../../../model/limits/budget.ts";
import { amountInWords, inMinorUnits, inUnits } from "../../base/amounts.ts";
import { badInput } from "../../base/errors.ts";
import { AMOUNTS, type GivenLimits } from "../../base/settings/budget.ts";
import { clip } from "../../base/text.ts";
import type { BudgetLimits, BudgetRow } from "../../core/budget-store.ts";

export type BudgetAccount = Pick<BudgetRow, "currency" | "limit" | "softLimit" | "spent" | "toppedUp">;

/** The rule requires a hard limit, so a budget with only a soft limit gets the largest one. */
export function budgetOf({ currency, limit, softLimit, spent, toppedUp }: BudgetAccount): Budget {
  return { currency, limit: limit ?? MAX_AMOUNT, softLimit, spent, toppedUp };
}

export function unlimited(currency: Currency, spent = 0): BudgetAccount {
  return { currency, limit: null, softLimit: null, spent, toppedUp: 0 };
}

export function hasLimit({ limit, softLimit }: BudgetLimits): boolean {
  return limit !== null || softLimit !== null;
}

export function limitsInUnits(currency: Currency, { limit, softLimit }: BudgetLimits): BudgetLimits {
  const converted = (parts: number | null) => (parts === null ? null : inUnits(currency, parts));
  return { limit: converted(limit), softLimit: converted(softLimit) };
}

export function oneOf<Name extends string>(what: string, names: readonly Name[], value: unknown): Name {
  const name = names.find((known) => known === value);
  if (name !== undefined) return name;
  throw badInput(`there is no ${what} "${clip(String(value), 60)}"; use one of ${names.join(", ")}`);
}

export function checkedAmount(currency: Currency, value: unknown, what: string, shown = value): number {
  const { data } = AMOUNTS[currency].safeParse(value);
  if (data !== undefined) return data;
  const text = typeof shown === "string" ? JSON.stringify(shown) : String(shown);
  throw badInput(`${what} must be ${AMOUNTS[currency].description}, not ${clip(text, 60)}`);
}

/** An omitted limit stays as it was, except for the soft limit of a pause that is lifted. */
export function applyLimits(account: BudgetAccount, given: GivenLimits): BudgetLimits {
  const { currency } = account;
  const chosen = (units: number | null | undefined, otherwise: number | null): number | null => {
    if (units === undefined) return otherwise;
    return units === null ? null : inMinorUnits(currency, units);
  };
  const limit = chosen(given.limit, account.limit);
  const softLimit = chosen(given.softLimit, softLimitAfter(budgetOf(account), account.limit, limit));
  if (limit !== null && softLimit !== null && softLimit >= limit) {
    const [soft, hard] = [softLimit, limit].map((amount) => amountInWords(currency, amount));
    throw badInput(
      `the soft limit of ${soft} is not below the limit of ${hard}; give a lower soft limit or a higher limit`,
    );
  }
  return { limit, softLimit };
}
