// `budget set`, `list`, `top-up`, `ledger` and `remove`.
import { Currency } from "../../../model/limits/budget.ts";
import { SubjectType } from "../../../model/session/schema/budgets.ts";
import { amountInWords, inMinorUnits } from "../../base/amounts.ts";
import { badInput } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import type { Budgets } from "../../features/budgets/budgets.ts";
import type { BudgetInfo, LedgerEntry } from "../../features/budgets/info.ts";
import { oneOf } from "../../features/budgets/limits.ts";
import { amountIn, budgetOfFlags } from "./budget-flags.ts";
import { drained, print, printJson, printStderr } from "./output.ts";
import { type JsonFlag, withEngine } from "./sessions.ts";

export interface SetFlags extends JsonFlag {
  limit?: string[];
  softLimit?: string[];
}

export interface TopUpFlags extends JsonFlag {
  description?: string;
}

function words(currency: Currency, units: number): string {
  return amountInWords(currency, inMinorUnits(currency, units));
}

function budgetLine(budget: BudgetInfo): string {
  const { spent, topped_up, limit, soft_limit, balance } = budget;
  const amounts = { spent, "topped up": topped_up || null, limit, "soft limit": soft_limit, balance };
  const shown = Object.entries(amounts).flatMap(([name, units]) =>
    units === null ? [] : `${name} ${words(budget.currency, units)}`,
  );
  return `${budget.id}  ${budget.subject_type} ${budget.subject_id}  ${budget.status}: ${shown.join(", ")}`;
}

function entryLine(currency: Currency, entry: LedgerEntry): string {
  const about =
    entry.session_id === null ? (entry.description ?? "") : `${entry.session_id} event ${entry.sequence}`;
  const cells = [`${entry.created_at.slice(0, 19)}Z`, entry.kind.padEnd(7), words(currency, entry.amount)];
  return [...cells, oneLine(about)].join("  ").trimEnd();
}

function printBudgets({ json }: JsonFlag, act: (budgets: Budgets) => Promise<BudgetInfo[]>): Promise<number> {
  return withEngine(async (engine) => {
    const budgets = await act(engine.budgets);
    if (!json && budgets.length === 0)
      printStderr('There are no such budgets. "lawful budget set" makes one.');
    for (const budget of budgets) {
      if (json) printJson({ type: "budget", ...budget });
      else print(budgetLine(budget));
    }
    return 0;
  });
}

function subjectTypeIn(text: string): SubjectType {
  return oneOf("kind of subject", SubjectType.options, text);
}

export function setBudget(kind: string, subjectId: string, flags: SetFlags): Promise<number> {
  const subjectType = subjectTypeIn(kind);
  const given = budgetOfFlags("--", flags.limit, flags.softLimit);
  const [currency, another] = Currency.options.filter((it) => given[it] !== undefined);
  if (currency === undefined) throw badInput("no limit is given; add --limit, --soft-limit or both");
  if (another !== undefined)
    throw badInput(`a budget has one currency; set the one in ${currency} and the one in ${another} apart`);
  return printBudgets(flags, async (budgets) => [
    await budgets.set({ subjectType, subjectId, currency, ...given[currency] }),
  ]);
}

export function listBudgets(
  kind: string | undefined,
  subjectId: string | undefined,
  flags: JsonFlag,
): Promise<number> {
  const subjectType = kind === undefined ? undefined : subjectTypeIn(kind);
  return printBudgets(flags, (budgets) => budgets.list({ subjectType, subjectId }));
}

export function topUpBudget(id: string, amount: string, flags: TopUpFlags): Promise<number> {
  return printBudgets(flags, async (budgets) => {
    const { currency } = await budgets.get(id);
    return [await budgets.topUp(id, amountIn(amount, currency, "a top-up"), flags.description)];
  });
}

export function removeBudget(id: string, flags: JsonFlag): Promise<number> {
  return printBudgets(flags, async (budgets) => [await budgets.remove(id)]);
}

export function printLedger(id: string, { json }: JsonFlag): Promise<number> {
  return withEngine(async ({ budgets }) => {
    const { currency } = await budgets.get(id);
    for (let offset = 0; ; await drained()) {
      const page = await budgets.ledger(id, { offset });
      if (page.length === 0) return 0;
      offset += page.length;
      for (const entry of page) {
        if (json) printJson({ type: "ledger_entry", ...entry });
        else print(entryLine(currency, entry));
      }
    }
  });
}
