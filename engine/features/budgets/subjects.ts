// Whose budgets apply to a session.
import { userInfo } from "node:os";
import type { BudgetSubjects } from "../../base/settings/budget.ts";
import type { SubjectIds } from "../../core/budget-store.ts";

function systemUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run as a user that has no name.
    return String(process.getuid?.() ?? "unknown");
  }
}

export function budgetSubjectsOf(rootId: string, { agent, user, organization }: BudgetSubjects): SubjectIds {
  return {
    session: rootId,
    agent: agent ?? null,
    user: user ?? systemUser(),
    organization: organization ?? "default",
  };
}
