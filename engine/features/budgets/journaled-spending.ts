// Adds up what a session's journal debited from its own budgets, for a store that has no rows for them.

import { plus } from "../../../model/common/count.ts";
import type { Currency } from "../../../model/limits/budget.ts";
import type { ImportedSpend } from "../../core/budget-store.ts";
import type { CommittedEvent } from "../../core/record.ts";

export class JournaledSpending {
  readonly #totals = new Map<Currency, ImportedSpend>();

  see({ type, data, sequence }: CommittedEvent): void {
    // What came before was spent by the session that this one was forked from.
    if (type === "session.forked") this.#totals.clear();
    if (type !== "budget.debited") return;
    for (const { subject_type, currency, amount } of data.entries) {
      if (subject_type !== "session") continue;
      this.#totals.set(currency, { amount: plus(this.of(currency)?.amount ?? 0, amount), sequence });
    }
  }

  of(currency: Currency): ImportedSpend | undefined {
    return this.#totals.get(currency);
  }
}
