import * as z from "zod";
import { balanceOf, budgetLevel, MAX_AMOUNT, usedOf } from "../../../model/limits/budget.ts";
import type { Spend, SpendLimit } from "../../../model/limits/spend-limit.ts";
import type { Funds, SharedBudget } from "../../../model/session/schema/budgets.ts";
import { amountInWords } from "../../base/amounts.ts";
import { specOf, type Tool, validated } from "../../core/tool.ts";

const Input = z.object({});

const ADVICE = {
  ample: "",
  low: " It is low: finish what matters most.",
  paused: " It is paused.",
  exhausted: " It is used up.",
};

function lineOf(budget: SharedBudget): string {
  const { subject, currency, limit, softLimit, toppedUp } = budget;
  const format = (amount: number): string => amountInWords(currency, Math.max(amount, 0));
  const parts = [];
  // MAX_AMOUNT means that there is no hard limit.
  if (limit < MAX_AMOUNT || softLimit === null)
    parts.push(`${format(balanceOf(budget))} left of ${format(limit + toppedUp)}`);
  if (softLimit !== null) parts.push(`${format(softLimit - usedOf(budget))} until a pause`);
  return `${subject}: ${parts.join(", ")}.${ADVICE[budgetLevel(budget)]}`;
}

export interface BudgetServices {
  /** The budgets over the session as they stand now. */
  funds(): Promise<Funds | undefined>;
  /** What the run and its subagents have spent, and their limit. */
  runSpending(): { limit: SpendLimit; spent: Spend };
}

export const checkBudget: Tool<BudgetServices> = {
  spec: specOf("check_budget", "See what is left of the budgets over this session.", Input),
  traits: {
    name: "check_budget",
    replay: "safe",
    readOnly: true,
    detaches: false,
    truncation: { bytes: null, lines: null, keep: "head" },
  },

  async run(input, context) {
    await validated(Input, input);
    const funds = await context.funds();
    const lines = funds?.budgets.map(lineOf) ?? [];
    const { limit, spent } = context.runSpending();
    // The run's dollar limit matters only once a priced model has been called.
    if (limit && spent.usd && !funds?.budgets.some(({ currency }) => currency === "usd")) {
      const left = amountInWords("usd", Math.max(limit.usd - spent.usd, 0));
      lines.push(`this run: ${left} left of ${amountInWords("usd", limit.usd)}.`);
    }
    context.output(lines.join("\n") || "No budget applies to this session.");
    return null;
  },
};
