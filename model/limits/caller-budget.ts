// The budget of a run that another agent asks for. It may spend less than the operator allows, and never more.
import * as z from "zod";
import { Amount } from "./budget.ts";

/** In one currency. Null where there is none. */
export const Limits = z.strictObject({ limit: Amount.nullable(), softLimit: Amount.nullable() });
export type Limits = z.infer<typeof Limits>;

function lower(a: number | null, b: number | null): number | null {
  if (a === null) return b;
  return b === null ? a : Math.min(a, b);
}

/** `maxSpend` is the limit that holds without a budget, and that any budget in its currency replaces. */
export function callerBudget(operator: Limits, maxSpend: number | null, asked: Limits): Limits {
  const hasBudget = operator.limit !== null || operator.softLimit !== null;
  const limit = lower(asked.limit, hasBudget ? operator.limit : maxSpend);
  const softLimit = lower(asked.softLimit, operator.softLimit);
  const stopsFirst = limit !== null && softLimit !== null && limit <= softLimit;
  return { limit, softLimit: stopsFirst ? null : softLimit };
}
