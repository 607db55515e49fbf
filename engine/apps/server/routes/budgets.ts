import * as z from "zod";
import { SubjectType } from "../../../../model/session/schema/budgets.ts";
import type { BudgetRow } from "../../../core/budget-store.ts";
import { budgetInfo, type LedgerEntry } from "../../../features/budgets/info.ts";
import { type Api, idSchema, jsonBody, jsonReply, queryCount } from "../api.ts";
import { BudgetChanges, changeBudget, createBudget, NewBudget } from "../budget-changes.ts";
import { BudgetCheck, BudgetJson, budgetJson, budgetsJson, checkOf } from "../budgets.ts";
import type { ServerDeps } from "../deps.ts";
import { MAX_LISTED } from "../lists.ts";
import { notFound } from "../problem.ts";

const params = z.object({ id: idSchema("bdg") });
const oneBudget = { 200: jsonReply(BudgetJson, "The budget.") };

const Filter = z.object({
  subject_type: SubjectType.optional(),
  subject_id: z.string().optional(),
  offset: queryCount(0),
});
const TopUp = z.strictObject({ amount: z.number(), description: z.string().nullish() });

const Entry = z
  .object({
    id: z.string(),
    budget_id: z.string(),
    amount: z.number().describe("A top-up is negative."),
    meter_source: z.enum(["debit", "top_up", "carried"]),
    session_id: z.string().nullable(),
    sequence: z.int().nullable(),
    description: z.string().nullable(),
    created_at: z.string(),
  })
  .meta({ id: "LedgerEntry" });

function entryJson({ id, kind, ...entry }: LedgerEntry): z.infer<typeof Entry> {
  return { id: `ledger_${id.toString(16).padStart(32, "0")}`, meter_source: kind, ...entry };
}

export function addBudgetRoutes(api: Api, deps: ServerDeps): void {
  const { store, engine } = deps;

  async function budgetRow(id: string): Promise<BudgetRow> {
    const [row] = await store.findBudgets({ id });
    if (row === undefined) throw notFound(`budget ${id}`);
    return row;
  }

  api.openapi(
    {
      method: "post",
      path: "/budgets",
      summary: "Create a subject's budget in one currency",
      request: { body: jsonBody(NewBudget) },
      responses: { 201: oneBudget[200] },
    },
    async ({ req, json }) => json(budgetJson(deps, await createBudget(deps, req.valid("json"))), 201),
  );

  api.openapi(
    {
      method: "get",
      path: "/budgets",
      summary: "List budgets, oldest first",
      request: { query: Filter },
      responses: { 200: jsonReply(z.array(BudgetJson), `At most ${MAX_LISTED}.`) },
    },
    async ({ req, json }) => {
      const { subject_type: subjectType, subject_id: subjectId, offset = 0 } = req.valid("query");
      const rows = await store.findBudgets({
        ...(subjectType && { subjectType }),
        ...(subjectId && { subjectId }),
      });
      return json(budgetsJson(deps, rows.slice(offset, offset + MAX_LISTED)), 200);
    },
  );

  api.openapi(
    {
      method: "get",
      path: "/budgets/{id}",
      summary: "Get a budget",
      request: { params },
      responses: oneBudget,
    },
    async ({ req, json }) => json(budgetJson(deps, budgetInfo(await budgetRow(req.valid("param").id))), 200),
  );

  api.openapi(
    {
      method: "patch",
      path: "/budgets/{id}",
      summary: "Change a budget's limits, lift its pause, or turn it off or on",
      request: { params, body: jsonBody(BudgetChanges) },
      responses: oneBudget,
    },
    async ({ req, json }) => {
      const budget = budgetInfo(await budgetRow(req.valid("param").id));
      return json(budgetJson(deps, await changeBudget(deps, budget, req.valid("json"))), 200);
    },
  );

  api.openapi(
    {
      method: "delete",
      path: "/budgets/{id}",
      summary: "Disable a budget",
      request: { params },
      responses: { 204: { description: "It no longer applies, and its ledger stays." } },
    },
    async (context) => {
      await engine.budgets.remove((await budgetRow(context.req.valid("param").id)).id);
      return context.body(null, 204);
    },
  );

  api.openapi(
    {
      method: "post",
      path: "/budgets/{id}/top-up",
      summary: "Add to a budget's balance",
      request: { params, body: jsonBody(TopUp) },
      responses: oneBudget,
    },
    async ({ req, json }) => {
      const [{ id }, { amount, description }] = [await budgetRow(req.valid("param").id), req.valid("json")];
      return json(budgetJson(deps, await engine.budgets.topUp(id, amount, description ?? undefined)), 200);
    },
  );

  api.openapi(
    {
      method: "get",
      path: "/budgets/{id}/ledger",
      summary: "List a budget's debits and top-ups, oldest first",
      request: { params, query: z.object({ limit: queryCount(1, 1000), offset: queryCount(0) }) },
      responses: { 200: jsonReply(z.array(Entry), "At most 1,000.") },
    },
    async ({ req, json }) => {
      const { id } = await budgetRow(req.valid("param").id);
      return json((await engine.budgets.ledger(id, req.valid("query"))).map(entryJson), 200);
    },
  );

  api.openapi(
    {
      method: "get",
      path: "/budgets/{id}/check",
      summary: "Ask whether a budget allows more spending",
      request: { params },
      responses: { 200: jsonReply(BudgetCheck, "What it says.") },
    },
    async ({ req, json }) => json(checkOf([await budgetRow(req.valid("param").id)]), 200),
  );
}
