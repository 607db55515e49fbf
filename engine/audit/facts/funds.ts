// Checks the budgets that each input saw, and its bill, against the journal's own debits, usage and prices.

import { plus } from "../../../model/common/count.ts";
import { allTokens, promptTokens, type Usage } from "../../../model/common/usage.ts";
import type { Currency } from "../../../model/limits/budget.ts";
import type { SharedBudget } from "../../../model/session/schema/budgets.ts";
import type { Input, InputOf } from "../../../model/session/schema/inputs.ts";
import type { JournalRecord } from "../../core/record.ts";
import { checkEqual, checkRange, type Mismatch } from "./mismatch.ts";

/** What the journaled prices make of a usage, or undefined if they do not name the model. */
export type JournaledCost = ((usage: Usage) => number) | undefined;

export class FundsCheck {
  /** Each budget as it was last seen, with the debits since. */
  readonly #last = new Map<string, SharedBudget>();
  /** What this session has taken from its own budgets, or from its root's. */
  readonly #own = new Map<Currency, number>();
  /** Whether other sessions of a tree spend from those too. */
  #isInTree = false;

  #checkBudget(budget: SharedBudget, index: number): Mismatch[] {
    const { id, subject, currency, spent, toppedUp } = budget;
    const last = this.#last.get(id) ?? { ...budget, spent: 0 };
    const own = subject === "session" ? (this.#own.get(currency) ?? 0) : 0;
    const least = Math.max(last.spent, own);
    // Other sessions may spend from a shared budget at any time, and nobody takes a debit back.
    const most = subject === "session" && !this.#isInTree ? least : Infinity;
    const at = (field: string) => ({
      rule: "budget",
      path: `funds.budgets.${index}.${field}`,
      source: "the journal's earlier balances and debits",
    });
    return [
      ...checkRange(at("spent"), spent, { least, most }),
      ...checkRange(at("toppedUp"), toppedUp, { least: last.toppedUp }),
      ...checkEqual(at("currency"), currency, last.currency),
      ...checkEqual(at("subject"), subject, last.subject),
    ];
  }

  check(input: Input): Mismatch[] {
    const { funds } = input;
    if (input.type === "create") this.#isInTree = input.config.origin !== undefined;
    return funds?.budgets.flatMap((budget, index) => this.#checkBudget(budget, index)) ?? [];
  }

  /** After the record's check. */
  see({ input, events }: JournalRecord): void {
    for (const budget of input.funds?.budgets ?? []) this.#last.set(budget.id, { ...budget });
    for (const { type, data } of events) {
      if (type === "child.spawned") this.#isInTree = true;
      // A fork has budgets of its own, which start at nothing.
      if (type === "session.forked") this.#own.clear();
      if (type !== "budget.debited") continue;
      for (const { budget_id, subject_type, currency, amount } of data.entries) {
        const last = this.#last.get(budget_id);
        if (last !== undefined) last.spent = plus(last.spent, amount);
        if (subject_type === "session") this.#own.set(currency, plus(this.#own.get(currency) ?? 0, amount));
      }
    }
  }
}

/** `hasLimit` is whether the run has a spending limit, which counts dollars as a budget in dollars does. */
export function checkBill(
  input: InputOf<"reply" | "failure" | "summary">,
  costOf: JournaledCost,
  hasLimit: boolean,
): Mismatch[] {
  const { funds, bill, usage } = input;
  const countsDollars = hasLimit || funds?.budgets.some(({ currency }) => currency === "usd");
  if (funds === undefined && bill === undefined && !(countsDollars && costOf)) return [];
  const fact = { rule: "budget", path: "bill", source: "the usage and the journaled prices" };
  const due = {
    tokens: allTokens(usage),
    usd: (countsDollars ? costOf?.(usage) : undefined) ?? bill?.usd ?? 0,
  };
  if (bill === undefined || (promptTokens(usage) > 0 && usage.output_tokens > 0))
    return checkEqual(fact, bill, due);
  // A count that the provider left out is billed at an estimate.
  return [
    ...checkRange({ ...fact, path: "bill.tokens" }, bill.tokens, {
      least: Math.max(due.tokens, input.type === "reply" ? 1 : 0),
    }),
    ...checkRange({ ...fact, path: "bill.usd" }, bill.usd, { least: due.usd }),
  ];
}
