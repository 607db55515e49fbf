// The settings `budget`, `budgetSubjects` and `prices`.
import * as z from "zod";

export const BudgetSettings = z.strictObject({});
export const BudgetSubjects = z.strictObject({});
export const Prices = z.strictObject({});
