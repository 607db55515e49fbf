// The budgets that a session spends from: its root's own, and those of its agent, user and organization.
import * as z from "zod";
import type { BudgetRow } from "../../../core/budget-store.ts";
import { budgetSubjectsOf } from "../../../features/budgets/subjects.ts";
import { type Api, jsonReply, SessionParams, sessionRow } from "../api.ts";
import { BudgetCheck, BudgetJson, budgetsJson, checkOf } from "../budgets.ts";
import type { ServerDeps } from "../deps.ts";
import { latestSetup } from "../reverse-scan.ts";
import { yieldingStore } from "../yielding-store.ts";

export function addSessionBudgetRoutes(api: Api, deps: ServerDeps): void {
  async function activeBudgets(id: string, signal: AbortSignal): Promise<BudgetRow[]> {
    const { settings, config } = await latestSetup(
      yieldingStore(deps.store, signal),
      await sessionRow(deps, id),
    );
    return deps.store.activeBudgets(
      budgetSubjectsOf(config.origin?.root ?? id, settings.budgetSubjects ?? {}),
    );
  }

  api.openapi(
    {
      method: "get",
      path: "/sessions/{id}/budgets",
      summary: "List the budgets that apply to a session",
      request: { params: SessionParams },
      responses: { 200: jsonReply(z.array(BudgetJson), "Its own, and the shared ones.") },
    },
    async ({ req, json }) => {
      const rows = await activeBudgets(req.valid("param").id, req.raw.signal);
      return json(budgetsJson(deps, rows), 200);
    },
  );

  api.openapi(
    {
      method: "get",
      path: "/sessions/{id}/budget-check",
      summary: "Ask whether a session may keep spending",
      request: { params: SessionParams },
      responses: { 200: jsonReply(BudgetCheck, "What the strictest of its budgets says.") },
    },
    async ({ req, json }) => json(checkOf(await activeBudgets(req.valid("param").id, req.raw.signal)), 200),
  );
}
