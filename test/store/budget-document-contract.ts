// What every store must do with budgets and documents.
import { expect, test } from "vitest";
import { MAX_COUNT } from "../../model/common/count.ts";
import { MAX_AMOUNT } from "../../model/limits/budget.ts";
import { AT, budgetOf, LATER, newBudget, type OpenTwo, outcomeOf, startSession } from "./support.ts";

const TIMES = { createdAt: AT.toISOString(), updatedAt: LATER.toISOString() };

export function budgetContract(open: OpenTwo) {
  test("a subject has one budget in a currency, and a session is under those that are enabled", async () => {
    const [store, other] = await open();
    const changes = [
      budgetOf({ subjectType: "organization" }),
      budgetOf({ carried: { amount: 7, sequence: 3 } }),
      budgetOf({ currency: "usd", disabled: true }),
      budgetOf({ subjectType: "agent" }),
    ];
    const ids = await store.putBudgets(changes, AT);
    const terms = budgetOf({ limit: null, softLimit: MAX_AMOUNT });
    expect(await other.putBudgets([{ ...terms, carried: { amount: 9, sequence: 4 } }], LATER)).toEqual([
      ids[1],
    ]);
    expect(await other.findBudgets({ id: ids[1] })).toEqual([
      { id: ids[1], ...terms, spent: 7, toppedUp: 0, ...TIMES },
    ]);

    const subjects = { session: "ada", agent: null, user: "ada", organization: "ada" };
    const lists = [
      await other.activeBudgets(subjects),
      await other.findBudgets({ subjectType: "user", subjectId: "ada" }),
      await other.findBudgets({ subjectId: "bob" }),
      await other.findBudgets({}),
    ];
    expect(lists.map((rows) => rows.map(({ id }) => id))).toEqual([
      ids.slice(0, 2),
      ids.slice(1, 3),
      [],
      ids,
    ]);
    expect(await store.putBudgets([], AT)).toEqual([]);
  });

  test("a ledger is summed within its bounds, and a fork has the limits without it", async () => {
    const [store, other] = await open();
    const session = await startSession(store);
    const budgetId = await newBudget(store, { subjectType: "session", subjectId: session.id });
    for (const amount of [5, MAX_COUNT]) await session.add({ debits: [{ budgetId, amount, sequence: 3 }] });
    await other.topUp(budgetId, MAX_AMOUNT, "a gift", LATER);
    expect(await outcomeOf(other.topUp(budgetId, 1, null, LATER))).toBe("bad_input");

    expect(await store.findBudgets({})).toMatchObject([{ spent: MAX_COUNT, toppedUp: MAX_AMOUNT, ...TIMES }]);
    expect(await store.ledger(budgetId, 5, 1)).toMatchObject([
      { kind: "debit", amount: MAX_COUNT, sessionId: session.id, sequence: 3, description: null },
      { kind: "top_up", amount: -MAX_AMOUNT, sessionId: null, sequence: null, description: "a gift" },
    ]);
    expect(await store.ledger(budgetId, 1, 0)).toMatchObject([{ id: expect.any(Number), amount: 5 }]);
    const fork = await startSession(store, { parent: session.id, after: session.head });
    expect(await other.findBudgets({ subjectId: fork.id })).toMatchObject([
      { limit: 100, spent: 0, toppedUp: 0 },
    ]);
  });
}

export function documentContract(open: OpenTwo) {
  test("documents keep any JSON, and a name is unique within its kind", async () => {
    const [{ documents }, other] = await open();
    const body = { z: "a\0\ud800", a: [1e308, null] };
    await documents.put("agent", { id: "b", name: "a", body: 1 }, AT);
    await documents.put("agent", { id: "a", name: null, body: null }, AT);
    await documents.put("profile", { id: "b", name: "a", body: "other" }, AT);
    const replaced = await documents.put("agent", { id: "b", name: "a", body }, LATER);
    expect(replaced).toEqual({ id: "b", name: "a", body, ...TIMES });
    expect(await outcomeOf(documents.put("agent", { id: "c", name: "a", body }, AT))).toBe("bad_input");
    expect(await other.documents.list("agent")).toMatchObject([replaced, { id: "a", body: null }]);

    expect(await other.documents.get("agent", "a")).toMatchObject({ id: "a" });
    await documents.remove("agent", "a");
    expect(await other.documents.get("agent", "a")).toEqual(replaced);
    await documents.remove("agent", "b");
    expect([await documents.get("agent", "b"), await documents.get("agent", "\0")]).toEqual([null, null]);
    expect(await documents.get("profile", "b")).toMatchObject({ body: "other" });
  });
}
