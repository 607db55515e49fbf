// Short ways to write made-up records to a store.
import { onTestFinished } from "vitest";
import { openStore } from "../../engine/adapters/store/open.ts";
import { newId } from "../../engine/base/ids.ts";
import type { BudgetChange } from "../../engine/core/budget-store.ts";
import { EMPTY_HEAD, type Head } from "../../engine/core/record.ts";
import type { StoreLocation } from "../../engine/core/source.ts";
import type { Append, Store } from "../../engine/core/store.ts";
import { sha256 } from "../../engine/core/texts.ts";

export const AT = new Date("2030-01-01T00:00:00Z");
export const LATER = new Date("2030-01-02T00:00:00Z");
export const SUMMARY = { model: "m", cwd: "/", phase: "idle", updatedAt: AT.toISOString() } as const;

/** Gives two stores with connections of their own on one empty place. */
export type OpenTwo = () => Promise<[Store, Store]>;

export async function openForTest(location: StoreLocation): Promise<Store> {
  const store = await openStore(location);
  onTestFinished(() => store.close());
  return store;
}

/** "done", or the code of the refusal. */
export function outcomeOf(attempt: Promise<unknown>): Promise<string> {
  return attempt.then(
    () => "done",
    (error) => error.reason ?? error.code ?? String(error),
  );
}

export async function outcomesOf(attempts: Promise<unknown>[]): Promise<string[]> {
  return (await Promise.all(attempts.map(outcomeOf))).sort();
}

type More = Partial<Append> & { says?: string[]; artifact?: string };
let recordsMade = 0;

/** A record of two events, which names the texts that it `says`. */
export function appendOf(
  sessionId: string,
  after: Head,
  { says = [], artifact, ...more }: More = {},
): Append {
  const texts = new Map(says.map((text) => [sha256(text), text]));
  const refs = [...texts.keys()].map(($text) => ({ $text }));
  const body = JSON.stringify({ made: ++recordsMade, refs, artifact });
  const record = { body, hash: sha256(body), sequence: after.sequence + 2 };
  return { sessionId, epoch: 1, after, record, texts, summary: SUMMARY, name: null, consumes: null, ...more };
}

export function headAfter({ after, record }: Append): Head {
  return { position: after.position + 1, sequence: record.sequence, hash: record.hash };
}

/** A session with its first record, which keeps track of its head. */
export async function startSession(store: Store, first: More = {}) {
  const session = {
    id: first.sessionId ?? newId("session"),
    head: first.after ?? EMPTY_HEAD,
    next: (more: More = {}): Append => appendOf(session.id, session.head, more),
    async add(more: More = {}): Promise<Head> {
      const append = session.next(more);
      await store.commit([append]);
      session.head = headAfter(append);
      return session.head;
    },
  };
  await session.add(first);
  return session;
}

/** The last sequence of each record of a journal, read page by page. */
export async function sequencesOf(store: Store, id: string, after = 0): Promise<number[]> {
  const page = (await store.records(id, after)).map(({ sequence }) => sequence);
  const last = page.at(-1);
  return last === undefined ? [] : [...page, ...(await sequencesOf(store, id, last))];
}

export function budgetOf(more: Partial<BudgetChange> = {}): BudgetChange {
  const limits = { limit: 100, softLimit: null };
  return { subjectType: "user", subjectId: "ada", currency: "tokens", disabled: false, ...limits, ...more };
}

export async function newBudget(store: Store, more: Partial<BudgetChange> = {}): Promise<string> {
  const [id = ""] = await store.putBudgets([budgetOf(more)], AT);
  return id;
}
