// Reads the budgets over a session for its rules, and prices what it spends.

import { allTokens, type Usage } from "../../../model/common/usage.ts";
import type { Bill } from "../../../model/limits/budget.ts";
import type { Funds } from "../../../model/session/schema/budgets.ts";
import type { Settings } from "../../base/settings/schema.ts";
import type { BudgetRow, SubjectIds } from "../../core/budget-store.ts";
import type { Store } from "../../core/store.ts";
import { budgetOf } from "./limits.ts";
import { budgetSubjectsOf } from "./subjects.ts";

interface BudgetReaderDeps {
  /** The root of the session's tree, whose budgets all its sessions share. */
  rootId: string;
  store: Store;
  settings: Settings;
  /** Every model that the session may call. */
  models: readonly string[];
  /** Whether the spending limit needs prices, even with no budget. */
  hasPricedModel: boolean;
  now(): Date;
}

interface Pricing {
  unpriced: string[];
  costOf(model: string, usage: Usage): number | null;
}

async function loadPricing({ settings: { prices }, models, now }: BudgetReaderDeps): Promise<Pricing> {
  const { costOf, unpricedAmong } = await import("./pricing.ts");
  return {
    unpriced: unpricedAmong(models, prices, now()),
    costOf: (model, usage) => costOf(model, usage, prices, now()),
  };
}

function countsDollars(rows: readonly BudgetRow[]): boolean {
  return rows.some(({ currency }) => currency === "usd");
}

export class BudgetReader {
  readonly #deps: BudgetReaderDeps;
  readonly #subjects: SubjectIds;
  #pricing: Pricing | undefined;
  #hasBudget = false;

  constructor(deps: BudgetReaderDeps) {
    this.#deps = deps;
    this.#subjects = budgetSubjectsOf(deps.rootId, deps.settings.budgetSubjects);
  }

  /** The current budgets, or undefined if none applies. The loop calls this before each decision. */
  async funds(): Promise<Funds | undefined> {
    const rows = await this.#deps.store.activeBudgets(this.#subjects);
    if (this.#pricing === undefined && (this.#deps.hasPricedModel || countsDollars(rows))) {
      this.#pricing = await loadPricing(this.#deps);
      // Others may have spent while the prices loaded.
      return this.funds();
    }
    this.#hasBudget = rows.length > 0;
    if (!this.#hasBudget) return undefined;
    return {
      budgets: rows.map((row) => ({ id: row.id, subject: row.subjectType, ...budgetOf(row) })),
      unpriced: this.#pricing?.unpriced ?? [],
    };
  }

  /** Undefined if the model has no price and the last `funds` found no budget. */
  billOf(model: string, usage: Usage): Bill | undefined {
    const usd = this.#pricing?.costOf(model, usage) ?? null;
    if (usd === null && !this.#hasBudget) return undefined;
    return { tokens: allTokens(usage), usd: usd ?? 0 };
  }
}
