// Budgets as the API shows them.
import * as z from "zod";
import { budgetLevel, Currency } from "../../../model/limits/budget.ts";
import { SubjectType } from "../../../model/session/schema/budgets.ts";
import type { BudgetRow } from "../../core/budget-store.ts";
import { type BudgetInfo, budgetInfo } from "../../features/budgets/info.ts";
import { budgetOf } from "../../features/budgets/limits.ts";
import type { ServerDeps } from "./deps.ts";
import { ownersOf } from "./sessions.ts";

export const BudgetJson = z
  .object({
    id: z.string(),
    organization_id: z.string(),
    subject_type: SubjectType,
    subject_id: z.string(),
    currency: Currency,
    limit: z.number().nullable().describe("Null, as the balance is, with a soft limit alone."),
    soft_limit: z.number().nullable(),
    spent: z.number(),
    topped_up: z.number(),
    balance: z.number().nullable(),
    status: z.enum(["active", "paused", "exhausted", "disabled"]),
    created_at: z.string(),
    updated_at: z.string(),
  })
  .meta({ id: "Budget" });

export function budgetJson(deps: ServerDeps, budget: BudgetInfo): z.infer<typeof BudgetJson> {
  return { ...budget, organization_id: ownersOf(deps).organization_id };
}

export function budgetsJson(deps: ServerDeps, rows: readonly BudgetRow[]): z.infer<typeof BudgetJson>[] {
  const { organization_id } = ownersOf(deps);
  return rows.map((row) => ({ ...budgetInfo(row), organization_id }));
}

export const BudgetCheck = z
  .object({
    action: z.enum(["continue", "warn", "pause", "stop"]),
    budget_id: z.string().optional(),
    balance: z.number().nullish(),
    currency: Currency.optional(),
    message: z.string().optional(),
    error_code: z.string().optional(),
  })
  .meta({ id: "BudgetCheck" });
type BudgetCheck = z.infer<typeof BudgetCheck>;

/** Strictest first. */
const VERDICTS: Record<ReturnType<typeof budgetLevel>, BudgetCheck> = {
  exhausted: {
    action: "stop",
    error_code: "budget_exhausted",
    message: "The budget is used up. Top it up, or raise its limit.",
  },
  paused: {
    action: "pause",
    error_code: "budget_paused",
    message: "The budget has reached its soft limit. Top it up, or raise its limit.",
  },
  low: { action: "warn", message: "A fifth of the budget is left, or less." },
  ample: { action: "continue" },
};

export function checkOf(rows: readonly BudgetRow[]): BudgetCheck {
  for (const [standing, verdict] of Object.entries(VERDICTS)) {
    const row = rows.find((it) => !it.disabled && budgetLevel(budgetOf(it)) === standing);
    if (row === undefined) continue;
    const { id, balance, currency } = budgetInfo(row);
    return { ...verdict, budget_id: id, balance, currency };
  }
  return VERDICTS.ample;
}

/** Takes away the soft limit. The limit stays, and a budget that has none no longer applies. */
export function liftPause({ engine: { budgets } }: ServerDeps, budget: BudgetInfo): Promise<BudgetInfo> {
  const { id, subject_type: subjectType, subject_id: subjectId, currency, limit } = budget;
  return limit === null
    ? budgets.remove(id)
    : budgets.set({ subjectType, subjectId, currency, softLimit: null });
}

/** A shared budget is not one session's to lift. Resolves to how many were lifted. */
export async function liftPauses(deps: ServerDeps, sessionId: string): Promise<number> {
  const own = await deps.engine.budgets.list({ subjectType: "session", subjectId: sessionId });
  const paused = own.filter(({ status }) => status === "paused");
  for (const budget of paused) await liftPause(deps, budget);
  return paused.length;
}
