// Creates and changes budgets for a request. An option that cannot be honoured is refused.
import * as z from "zod";
import { Currency } from "../../../model/limits/budget.ts";
import { SubjectType } from "../../../model/session/schema/budgets.ts";
import { badInput } from "../../base/errors.ts";
import type { BudgetInfo } from "../../features/budgets/info.ts";
import { agentAt, findAgent } from "./agents.ts";
import { Ignored, SessionParams, sessionRow } from "./api.ts";
import { liftPause } from "./budgets.ts";
import type { ServerDeps } from "./deps.ts";
import { Problem } from "./problem.ts";

export const NewBudget = z.strictObject({
  subject_type: SubjectType,
  subject_id: z.string(),
  currency: Currency,
  limit: z.number(),
  soft_limit: z.number().nullish(),
  period: z.null("a budget never renews itself; leave period out, and top it up when it is due").optional(),
  metadata: Ignored,
});

export const BudgetChanges = z.strictObject({
  limit: z.number().nullish(),
  soft_limit: z.number().nullish().describe("Null takes it away."),
  status: z
    .enum(["active", "disabled"], 'must be "active" or "disabled", as the others follow from the ledger')
    .nullish(),
  metadata: Ignored,
});

/** A budget on a mistyped id, or on an agent's name, would limit nothing. */
async function subjectIdOf(deps: ServerDeps, type: SubjectType, given: string): Promise<string> {
  if (type === "session") {
    if (!SessionParams.safeParse({ id: given }).success)
      throw badInput("subject_id must be a session's whole id");
    const { id, parentId } = await sessionRow(deps, given);
    if (parentId !== null)
      throw badInput(`${id} is a subagent, and spends from its root's budgets; set it there`);
  }
  if (type !== "agent") return given;
  const agent = await (given.startsWith("agent_") ? agentAt : findAgent)(deps, given);
  return agent?.id ?? given;
}

export async function createBudget(deps: ServerDeps, given: z.infer<typeof NewBudget>): Promise<BudgetInfo> {
  const { budgets } = deps.engine;
  const { subject_type: subjectType, currency, limit, soft_limit: softLimit = null } = given;
  const subject = { subjectType, subjectId: await subjectIdOf(deps, subjectType, given.subject_id) };
  const earlier = (await budgets.list(subject)).find(
    (it) => it.currency === currency && it.status !== "disabled",
  );
  if (earlier !== undefined)
    throw new Problem(
      409,
      "exists",
      `${earlier.id} is this subject's budget in ${currency}; change it with PATCH`,
    );
  return budgets.set({ ...subject, currency, limit, softLimit });
}

export async function changeBudget(
  deps: ServerDeps,
  budget: BudgetInfo,
  { limit, soft_limit: softLimit, status }: z.infer<typeof BudgetChanges>,
): Promise<BudgetInfo> {
  const { budgets } = deps.engine;
  const { id, subject_type: subjectType, subject_id: subjectId, currency } = budget;
  const hasLimits = typeof limit === "number" || softLimit !== undefined;
  if (hasLimits && budget.status === "disabled" && status !== "active")
    throw new Problem(409, "disabled", `${id} is disabled; give the status "active" with its new limits`);

  const limits = { limit: limit ?? undefined, softLimit };
  const mustSet = hasLimits || status === "active";
  const changed = mustSet ? await budgets.set({ subjectType, subjectId, currency, ...limits }) : budget;
  if (status === "disabled") return budgets.remove(id);
  const isLifted = status === "active" && budget.status === "paused" && softLimit === undefined;
  return isLifted && changed.status === "paused" ? liftPause(deps, changed) : changed;
}
