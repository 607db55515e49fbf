// `engine.budgets`: the budgets of a home, whoever their subject is.

import { Currency } from "../../../model/limits/budget.ts";
import { SubjectType } from "../../../model/session/schema/budgets.ts";
import { findSession } from "../../adapters/store/find.ts";
import { inMinorUnits } from "../../base/amounts.ts";
import { badInput } from "../../base/errors.ts";
import { checkOptionNames } from "../../base/options.ts";
import { SubjectId } from "../../base/settings/budget.ts";
import { clip } from "../../base/text.ts";
import type { BudgetRow, BudgetSubject, ImportedSpend } from "../../core/budget-store.ts";
import { readCommitted } from "../../core/read.ts";
import type { Store } from "../../core/store.ts";
import { type BudgetInfo, budgetInfo, type LedgerEntry, ledgerEntry } from "./info.ts";
import { JournaledSpending } from "./journaled-spending.ts";
import { applyLimits, checkedAmount, hasLimit, oneOf, unlimited } from "./limits.ts";

export interface BudgetOptions {
  subjectType: SubjectType;
  /** For a session: an id, a unique start of one, or a name. */
  subjectId: string;
  /** By default "usd". */
  currency?: Currency;
  /** A limit that is omitted stays as it is, and null removes it. */
  limit?: number | null;
  softLimit?: number | null;
}

/** Amounts are in the budget's currency: dollars, tokens or credits. */
export interface Budgets {
  /** Creates the subject's budget in this currency, or changes it. A higher limit alone lifts a pause. */
  set(options: BudgetOptions): Promise<BudgetInfo>;
  get(id: string): Promise<BudgetInfo>;
  /** Oldest first. */
  list(filter?: Partial<Pick<BudgetOptions, "subjectType" | "subjectId">>): Promise<BudgetInfo[]>;
  topUp(id: string, amount: number, description?: string): Promise<BudgetInfo>;
  /** Oldest first, and at most 1,000 entries at a time. */
  ledger(id: string, page?: { limit?: number; offset?: number }): Promise<LedgerEntry[]>;
  /** Disables the budget. Its ledger stays, and `set` enables it again. */
  remove(id: string): Promise<BudgetInfo>;
}

interface StoreAccess {
  /** Null if nothing has been stored yet. */
  existingStore(): Promise<Store | null>;
  writableStore(): Promise<Store>;
  now(): Date;
}

const MAX_PAGE = 1000;
const MAX_DESCRIPTION = 1000;

async function resolveSubject(store: Store | null, type: unknown, id: unknown): Promise<BudgetSubject> {
  const subjectType = oneOf("kind of subject", SubjectType.options, type);
  const { data: subjectId } = SubjectId.safeParse(id);
  if (subjectId === undefined) throw badInput(`a subject's id must be ${SubjectId.description}`);
  if (subjectType !== "session") return { subjectType, subjectId };
  return { subjectType, subjectId: (await findSession(store, subjectId)).id };
}

/** An imported session may have spent money before it has any budget rows. */
async function spentBy(
  store: Store,
  sessionId: string,
  currency: Currency,
): Promise<ImportedSpend | undefined> {
  const spending = new JournaledSpending();
  for await (const event of readCommitted(store, await findSession(store, sessionId))) spending.see(event);
  return spending.of(currency);
}

export class HomeBudgets implements Budgets {
  readonly #home: StoreAccess;

  constructor(home: StoreAccess) {
    this.#home = home;
  }

  async #find(id: string): Promise<{ store: Store; row: BudgetRow }> {
    const store = await this.#home.existingStore();
    const [row] = (await store?.findBudgets({ id: String(id) })) ?? [];
    if (store !== null && row !== undefined) return { store, row };
    throw badInput(`there is no budget "${clip(String(id), 60)}"; "lawful budget list" shows their ids`);
  }

  async set(options: BudgetOptions): Promise<BudgetInfo> {
    checkOptionNames("budgets.set", options, ["subjectType", "subjectId", "currency", "limit", "softLimit"]);
    const { subjectType, subjectId, currency: named = "usd", limit, softLimit } = options ?? {};
    const currency = oneOf("currency", Currency.options, named);
    for (const [name, amount] of Object.entries({ limit, softLimit }))
      if (amount !== undefined && amount !== null) checkedAmount(currency, amount, name);

    const existing = await this.#home.existingStore();
    const subject = await resolveSubject(existing, subjectType, subjectId);
    const row = (await existing?.findBudgets(subject))?.find((it) => it.currency === currency);
    const mayHaveSpent = existing !== null && row === undefined && subject.subjectType === "session";
    const carried = mayHaveSpent ? await spentBy(existing, subject.subjectId, currency) : undefined;
    const limits = applyLimits(row ?? unlimited(currency), { limit, softLimit });
    if (!hasLimit(limits)) throw badInput("a budget needs a limit or a soft limit; give one, or remove it");

    const store = await this.#home.writableStore();
    const change = { ...subject, currency, ...limits, disabled: false, carried };
    const [id = ""] = await store.putBudgets([change], this.#home.now());
    return this.get(id);
  }

  async get(id: string): Promise<BudgetInfo> {
    return budgetInfo((await this.#find(id)).row);
  }

  async list(wanted: Partial<BudgetSubject> = {}): Promise<BudgetInfo[]> {
    checkOptionNames("budgets.list", wanted, ["subjectType", "subjectId"]);
    const { subjectType, subjectId } = wanted;
    const store = await this.#home.existingStore();
    let filter: Partial<BudgetSubject> = {};
    if (subjectId !== undefined) filter = await resolveSubject(store, subjectType, subjectId);
    else if (subjectType !== undefined)
      filter = { subjectType: oneOf("kind of subject", SubjectType.options, subjectType) };
    return ((await store?.findBudgets(filter)) ?? []).map(budgetInfo);
  }

  async topUp(id: string, amount: number, description?: string): Promise<BudgetInfo> {
    const { store, row } = await this.#find(id);
    const parts = inMinorUnits(row.currency, checkedAmount(row.currency, amount, "a top-up"));
    if (
      description !== undefined &&
      (typeof description !== "string" || description.length > MAX_DESCRIPTION)
    )
      throw badInput(`a top-up's description must be a string of at most ${MAX_DESCRIPTION} characters`);
    if (row.disabled) throw badInput(`${row.id} was removed; set it again before you top it up`);
    await store.topUp(row.id, parts, description ?? null, this.#home.now());
    return this.get(id);
  }

  async ledger(id: string, page: { limit?: number; offset?: number } = {}): Promise<LedgerEntry[]> {
    checkOptionNames("budgets.ledger", page, ["limit", "offset"]);
    const { limit = MAX_PAGE, offset = 0 } = page;
    if (!Number.isInteger(limit) || limit < 1 || limit > MAX_PAGE)
      throw badInput(`a page's limit must be a whole number from 1 to ${MAX_PAGE}`);
    if (!Number.isSafeInteger(offset) || offset < 0)
      throw badInput("a page's offset must be a whole number, from 0");
    const { store, row } = await this.#find(id);
    return (await store.ledger(row.id, limit, offset)).map((entry) => ledgerEntry(row, entry));
  }

  async remove(id: string): Promise<BudgetInfo> {
    const { store, row } = await this.#find(id);
    await store.putBudgets([{ ...row, disabled: true }], this.#home.now());
    return this.get(id);
  }
}
