// Computes a session's own budgets when it is created or opened. Nothing is stored, so the start can still
// fail.

import { Currency } from "../../../model/limits/budget.ts";
import { badInput } from "../../base/errors.ts";
import type { BudgetSettings } from "../../base/settings/budget.ts";
import { checkedLayer } from "../../base/settings/check.ts";
import type { Settings, SettingsInput } from "../../base/settings/schema.ts";
import type { BudgetChange, BudgetRow } from "../../core/budget-store.ts";
import type { Store } from "../../core/store.ts";
import type { JournaledSpending } from "./journaled-spending.ts";
import { applyLimits, type BudgetAccount, hasLimit, limitsInUnits, unlimited } from "./limits.ts";
import { budgetSubjectsOf } from "./subjects.ts";

/** The budget state of a stored session. */
interface StoredBudgets {
  rows: readonly BudgetRow[];
  setting: BudgetSettings;
  spending: JournaledSpending;
}

function changeOf(
  sessionId: string,
  currency: Currency,
  given: BudgetSettings,
  earlier?: StoredBudgets,
): BudgetChange | null {
  const asked = given[currency] ?? {};
  const row = earlier?.rows.find((it) => it.currency === currency);
  if (row !== undefined && asked.limit === undefined && asked.softLimit === undefined) return null;

  const carried = earlier?.spending.of(currency);
  const fresh = unlimited(currency, carried?.amount);
  const account: BudgetAccount = row ?? { ...fresh, ...applyLimits(fresh, earlier?.setting[currency] ?? {}) };
  const limits = applyLimits(account, asked);
  if (row === undefined && !hasLimit(limits) && !hasLimit(account)) return null;
  const subject = { subjectType: "session", subjectId: sessionId } as const;
  return { ...subject, currency, ...limits, disabled: !hasLimit(limits), carried };
}

/** The budget rows to write: those that are missing, and those whose currency is in `given`. */
export function sessionBudgetChanges(
  sessionId: string,
  given: BudgetSettings,
  earlier?: StoredBudgets,
): BudgetChange[] {
  return Currency.options.flatMap((currency) => changeOf(sessionId, currency, given, earlier) ?? []);
}

/** `given` as it took effect. The session keeps this, so that an export does not bring back a lifted pause. */
function effectiveSettings(given: BudgetSettings, changes: readonly BudgetChange[]): BudgetSettings {
  const effective = changes
    .filter(({ currency }) => given[currency] !== undefined)
    .map((change) => [change.currency, limitsInUnits(change.currency, change)]);
  return { ...given, ...Object.fromEntries(effective) };
}

interface ReopenOptions {
  /** The session's settings, as JSON. */
  stored: string;
  given: SettingsInput | undefined;
  spending: JournaledSpending;
}

/** The rows to put for a stored session, and the settings to open it with in place of those given. */
export async function budgetsOnReopen(
  store: Store,
  sessionId: string,
  { stored, given = {}, spending }: ReopenOptions,
): Promise<{ changes: BudgetChange[]; settings: SettingsInput }> {
  checkedLayer(given, "settings");
  const rows = await store.findBudgets({ subjectType: "session", subjectId: sessionId });
  const { budget: setting = {} } = JSON.parse(stored) as SettingsInput;
  const changes = sessionBudgetChanges(sessionId, given.budget ?? {}, { rows, setting, spending });
  return {
    changes,
    settings: given.budget ? { ...given, budget: effectiveSettings(given.budget, changes) } : given,
  };
}

/** Throws if a dollar budget applies and a model has no price. `store` is null in a new home. */
export async function checkModelsPriced(
  store: Store | null,
  sessionId: string,
  changes: readonly BudgetChange[],
  { settings, providers }: { settings: Settings; providers: ReadonlyMap<string, unknown> },
  now: Date,
): Promise<void> {
  const stored = (await store?.activeBudgets(budgetSubjectsOf(sessionId, settings.budgetSubjects))) ?? [];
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
