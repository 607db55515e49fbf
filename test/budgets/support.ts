import { expect } from "vitest";
import type { JournalRecord } from "../../engine/core/record.ts";
import { allTokens, NO_USAGE, type Usage } from "../../model/common/usage.ts";
import { withDatabase } from "../support/journal.ts";
import { type Answer, billing, call, say, together } from "../support/strict-provider.ts";

/** The same reply, at 1,000 tokens. */
export const costly = (answer: Answer) => together(answer, billing({ input_tokens: 990, output_tokens: 10 }));

/** Each round differs, so that no progress guard fires. */
export const working = (number: number) => costly(call("list_directory", { path: `no-${number}` }));

export const answeringAt = (last: number) => (_: unknown, number: number) =>
  number < last ? working(number) : costly(say("Done."));

export const tokens = (limit: number | undefined, softLimit?: number) => ({
  settings: { budget: { tokens: { limit, softLimit } } },
});

export const OURS = { subjectType: "organization", subjectId: "default", currency: "tokens" } as const;

const CHARGED = ["output.message.completed", "output.message.discarded", "context.summarized"];

/**
 * Checks that the ledger holds exactly the journals' debits, that each debit of tokens is the usage in its
 * record, and that every total is its ledger's sum. Gives the tokens that the journals show as used.
 */
export function reconcile(home: string): number {
  return withDatabase(home, (db) => {
    const debits: object[] = [];
    let total = 0;
    const records = db.prepare<[], { body: string; sequence: number }>(
      "SELECT * FROM records ORDER BY rowid",
    );
    for (const { body, sequence: last } of records.all()) {
      const { session, events }: JournalRecord = JSON.parse(body);
      const charged = events.filter(({ type }) => CHARGED.includes(type));
      const used = charged.reduce(
        (sum, { data }) => sum + allTokens((data as { usage?: Usage }).usage ?? NO_USAGE),
        0,
      );
      total += used;
      for (const [index, { type, data }] of events.entries()) {
        if (type !== "budget.debited") continue;
        for (const { budget_id, currency, amount } of data.entries) {
          if (currency !== "usd") expect(amount).toBe(used);
          debits.push({ budget_id, amount, session, sequence: last - events.length + index + 1 });
        }
      }
    }
    const ledger = `SELECT budgets.id AS budget_id, amount, session_id AS session, sequence
      FROM ledger JOIN budgets ON number = budget WHERE kind = 'debit' ORDER BY ledger.id`;
    expect(db.prepare(ledger).all()).toEqual(debits);
    const astray =
      "SELECT id FROM budgets WHERE spent - topped_up <> (SELECT total(amount) FROM ledger WHERE budget = number)";
    expect(db.prepare(astray).all()).toEqual([]);
    return total;
  });
}
