// What every store must do when writers on separate connections compete.
import { expect, test } from "vitest";
import { EMPTY_HEAD } from "../../engine/core/record.ts";
import { StaleFunds, type Store } from "../../engine/core/store.ts";
import { MAX_MAIL } from "../../model/calls/mail.ts";
import { appendVerdict, claim } from "../../model/hosting/ownership.ts";
import {
  AT,
  appendOf,
  newBudget,
  type OpenTwo,
  outcomeOf,
  outcomesOf,
  sequencesOf,
  startSession,
} from "./support.ts";

const FRESH_LEASE = { sinceRenewalMs: 0, sinceDatabaseStartMs: 0 };
const oneWins = (others: string) => ["done", others, others, others].sort();

function verdictIn({ message }: Error) {
  if (message.includes("has taken over")) return "stale_owner";
  return message.includes("has changed since") ? "stale_head" : message;
}

export function concurrencyContract(open: OpenTwo) {
  async function four() {
    const stores = await open();
    return [...stores, ...stores];
  }

  test("a session has one owner at a time, with the epoch that the rule gives", async () => {
    const rivals = await open();
    const id = "session_a";
    for (const epoch of [0, 1]) {
      const tries = rivals.map((store) => store.own(id));
      expect(await outcomesOf(tries)).toEqual(["done", "session_owned"]);
      const owner = await Promise.any(tries);
      expect(owner.epoch).toBe(claim(null, epoch));
      if (epoch === 0) await startSession(rivals[0], { sessionId: id });
      else expect(await rivals[1].own(id).catch(() => null)).toBe(claim(FRESH_LEASE, owner.epoch));
      expect(await rivals[1].isOwned(id)).toBe(true);
      await owner.release();
      expect(await rivals[0].isOwned(id)).toBe(false);
    }
  });

  test("a second release does not free the next owner's session", async () => {
    const [store, other] = await open();
    const first = await store.own("session_a");
    await first.release();
    const second = await other.own("session_a");
    await first.release();
    expect(await store.isOwned("session_a")).toBe(true);
    await second.release();
  });

  test("an append is accepted or refused as the rule says", async () => {
    const [store, other] = await open();
    const debits = [{ budgetId: await newBudget(store), amount: 1, sequence: 5 }];
    const writers = [1, 2, 3].flatMap((epoch) => [1, 2, 3].map((position) => ({ epoch, position })));
    // PostgreSQL writes a record with debits in a transaction, and one without in a single statement.
    for (const more of [{}, { debits }]) {
      for (const { epoch, position } of writers) {
        const session = await startSession(store);
        await session.add();
        await (await other.own(session.id)).release();
        const append = session.next({ epoch, after: { ...session.head, position }, ...more });
        const verdict = await store.commit([append]).then(() => "accepted", verdictIn);
        expect(verdict).toBe(appendVerdict({ epoch: 2, position: 2 }, { epoch, position }));
        expect(await sequencesOf(other, session.id)).toHaveLength(verdict === "accepted" ? 3 : 2);
      }
    }
  });

  test("one writer gets a head, an id or a name", async () => {
    const rivals = await four();
    const session = await startSession(rivals[0]);
    const race = (attempt: (store: Store, n: number) => Promise<unknown>) => outcomesOf(rivals.map(attempt));
    expect(await race((store) => store.commit([session.next()]))).toEqual(oneWins("session_owned"));
    expect(await race((store) => store.commit([appendOf("session_a", EMPTY_HEAD)]))).toEqual(
      oneWins("session_owned"),
    );
    expect(await race((store) => startSession(store, { name: "main" }))).toEqual(oneWins("bad_input"));
    expect(
      await race(({ documents }, n) => documents.put("agent", { id: `${n}`, name: "a", body: n }, AT)),
    ).toEqual(oneWins("bad_input"));
    expect(
      await race(({ memories }, n) => memories.create({ id: `${n}`, name: "a", description: null }, AT)),
    ).toEqual(oneWins("taken"));
    expect(new Set(await Promise.all(rivals.map((store) => newBudget(store)))).size).toBe(1);
    expect(await rivals[1].sessions()).toHaveLength(3);
  });

  test("every racing debit counts, and of those that depend on one balance only one is made", async () => {
    const rivals = await four();
    const budgetId = await newBudget(rivals[0]);
    const sessions = await Promise.all(rivals.map((store) => startSession(store)));
    const debit = { budgetId, amount: 5, sequence: 3 };
    await Promise.all(sessions.map((session) => session.add({ debits: [debit] })));
    const tries = sessions.map((session) => session.add({ debits: [{ ...debit, spentBefore: 20 }] }));
    const refusals = await Promise.all(tries.map((each) => each.catch((error) => error)));
    expect(refusals.filter((error) => error instanceof StaleFunds)).toHaveLength(3);
    expect(await rivals[1].findBudgets({})).toMatchObject([{ spent: 25 }]);
    expect(await rivals[1].ledger(budgetId, 9, 0)).toHaveLength(5);
  });

  test("racing writes to a memory are all counted, and one replaces a given content", async () => {
    const rivals = await four();
    await rivals[0].memories.create({ id: "m", name: "notes", description: null }, AT);
    const write = { memoryId: "m", content: Buffer.from("ab"), replaces: null };
    await Promise.all(rivals.map(({ memories }, n) => memories.write({ ...write, path: `/in/${n}` }, AT)));
    const memoryWrite = { ...write, path: "/one" };
    expect(await outcomesOf(rivals.map((store) => startSession(store, { memoryWrite })))).toEqual(
      oneWins("stale"),
    );
    expect(await rivals[1].memories.get("m")).toMatchObject({ version: 5, entries: 6, bytes: 10 });
    expect(await rivals[1].sessions()).toHaveLength(1);
  });

  test("racing senders do not overfill an inbox", async () => {
    const rivals = await four();
    const { id } = await startSession(rivals[0]);
    const keys = Array.from({ length: MAX_MAIL + 8 }, (_, n) => n);
    const outcomes = await outcomesOf(keys.map((n) => rivals[n % 2].post(id, { key: `${n}`, text: "" })));
    expect(outcomes.filter((outcome) => outcome !== "done")).toEqual(Array(8).fill("bad_input"));
    expect(await rivals[1].inbox(id)).toHaveLength(MAX_MAIL);
  });

  test("a fork that races its source's deletion is whole, or is not made", async () => {
    const [store, other] = await open();
    for (let round = 0; round < 6; round++) {
      const source = await startSession(store);
      const fork = appendOf(`session_${round}`, source.head, { parent: source.id });
      const moves = [() => store.delete(source.id), () => other.commit([fork])];
      if (round % 2 === 1) moves.reverse();
      const outcomes = await Promise.all(moves.map((move) => outcomeOf(move())));
      expect(await sequencesOf(store, fork.sessionId)).toEqual(outcomes.includes("bad_input") ? [] : [2, 4]);
    }
  });
}
