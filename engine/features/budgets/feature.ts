// The tool that tells the model what is left of its budgets.

import { type Feature, withServices } from "../../core/feature.ts";
import type { Tool } from "../../core/tool.ts";
import { type BudgetServices, checkBudget } from "./check-budget.ts";

export const BUDGET_TOOLS: readonly Tool<BudgetServices>[] = [checkBudget];

export function budgetsFeature(services: BudgetServices): Feature {
  return { tools: withServices(BUDGET_TOOLS, services) };
}
