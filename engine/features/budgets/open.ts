// Works out a session's own budgets as it is created or opened. It stores nothing, so a start can still be refused.

import { Currency } from "../../../model/limits/budget.ts";
import { badInput } from "../../base/errors.ts";
import type { BudgetSettings } from "../../base/settings/budget.ts";
import { checkedLayer } from "../../base/settings/check.ts";
import type { Settings, SettingsInput } from "../../base/settings/schema.ts";
import type { BudgetChange, BudgetRow } from "../../core/budget-store.ts";
import type { Store } from "../../core/store.ts";
import { type Account, hasLimit, limitsAfter, limitsInUnits, unlimited } from "./limits.ts";
import type { OwnSpending } from "./own-spending.ts";
import { subjectsOf } from "./subjects.ts";

/** What a stored session brings. */
interface Earlier {
  rows: readonly BudgetRow[];
  setting: BudgetSettings;
  spending: OwnSpending;
}

function changeOf(
  sessionId: string,
  currency: Currency,
  given: BudgetSettings,
  earlier?: Earlier,
): BudgetChange | null {
  const asked = given[currency] ?? {};
  const row = earlier?.rows.find((it) => it.currency === currency);
  if (row !== undefined && asked.limit === undefined && asked.softLimit === undefined) return null;

  const carried = earlier?.spending.of(currency);
  const fresh = unlimited(currency, carried?.amount);
  const account: Account = row ?? { ...fresh, ...limitsAfter(fresh, earlier?.setting[currency] ?? {}) };
  const limits = limitsAfter(account, asked);
  if (row === undefined && !hasLimit(limits) && !hasLimit(account)) return null;
  const subject = { subjectType: "session", subjectId: sessionId } as const;
  return { ...subject, currency, ...limits, disabled: !hasLimit(limits), carried };
}

/** The rows that are missing, and those whose currency is `given`. */
export function ownChanges(sessionId: string, given: BudgetSettings, earlier?: Earlier): BudgetChange[] {
  return Currency.options.flatMap((currency) => changeOf(sessionId, currency, given, earlier) ?? []);
}

/** `given` as it took effect. The session keeps this, so that an export does not bring back a lifted pause. */
function asSettled(given: BudgetSettings, changes: readonly BudgetChange[]): BudgetSettings {
  const settled = changes
    .filter(({ currency }) => given[currency] !== undefined)
    .map((change) => [change.currency, limitsInUnits(change.currency, change)]);
  return { ...given, ...Object.fromEntries(settled) };
}

interface Reopened {
  /** The session's settings, as JSON. */
  stored: string;
  given: SettingsInput | undefined;
  spending: OwnSpending;
}

/** The rows to put for a stored session, and the settings to open it with in place of those given. */
export async function reopening(
  store: Store,
  sessionId: string,
  { stored, given = {}, spending }: Reopened,
): Promise<{ changes: BudgetChange[]; settings: SettingsInput }> {
  checkedLayer(given, "settings");
  const rows = await store.findBudgets({ subjectType: "session", subjectId: sessionId });
  const { budget: setting = {} } = JSON.parse(stored) as SettingsInput;
  const changes = ownChanges(sessionId, given.budget ?? {}, { rows, setting, spending });
  return { changes, settings: given.budget ? { ...given, budget: asSettled(given.budget, changes) } : given };
}

/** A model with no price is not free, so a dollar budget could not hold it. A new home has no `store` yet. */
export async function checkPriced(
  store: Store | null,
  sessionId: string,
  changes: readonly BudgetChange[],
  { settings, providers }: { settings: Settings; providers: ReadonlyMap<string, unknown> },
  now: Date,
): Promise<void> {
  const stored = (await store?.budgetsOver(subjectsOf(sessionId, settings.budgetSubjects))) ?? [];
  const isChanged = (row: BudgetRow): boolean =>
    row.subjectType === "session" && changes.some(({ currency }) => currency === row.currency);
  const applying = [...changes, ...stored.filter((row) => !isChanged(row))];
  const dollars = applying.find(({ currency, disabled }) => currency === "usd" && !disabled);
  if (dollars === undefined) return;

  const [model] = (await import("./pricing.ts")).unpricedAmong([...providers.keys()], settings.prices, now);
  if (model === undefined) return;
  const example = JSON.stringify({ [model]: { input: 3, output: 15 } });
  throw badInput(
    `no price is known for ${model}, so the ${dollars.subjectType}'s dollar budget cannot be kept; ` +
      `give it in the setting prices, in dollars a million tokens (0 if it is free): --set 'prices=${example}'`,
  );
}
