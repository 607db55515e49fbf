import { expect, test } from "vitest";
import { ACTIVE_BUDGETS } from "../../engine/adapters/sqlite/budgets.ts";
import { withDatabase } from "../support/journal.ts";
import { gate, library } from "../support/library.ts";
import { until } from "../support/project.ts";
import { MODELS, say, stall } from "../support/strict-provider.ts";
import { answeringAt, OURS, reconcile, tokens, working } from "./support.ts";

test("a shared ledger cannot be edited, and keeps the debits of a deleted session", async () => {
  const it = await library(answeringAt(2));
  const { id } = await it.engine.budgets.set({ ...OURS, limit: 9000 });
  const session = await it.create(tokens(9000));
  await session.run("go");
  await session.close();
  withDatabase(it.home, (db) => {
    const edits = [
      "UPDATE ledger SET amount = 0",
      "DELETE FROM ledger",
      "DELETE FROM budgets WHERE number = 1",
      "DELETE FROM budgets WHERE number = 2",
    ];
    for (const edit of edits) expect(() => db.exec(edit), edit).toThrow(/append-only/);
    const subjects = { session: "s", agent: null, user: "u", organization: "o" };
    const plan = JSON.stringify(db.prepare(`EXPLAIN QUERY PLAN ${ACTIVE_BUDGETS}`).all(subjects));
    expect(plan).toMatch(/SEARCH budgets USING INDEX/);
    expect(plan).not.toContain("SCAN");
  });

  await it.engine.deleteSession("main");
  expect(await it.engine.budgets.list()).toMatchObject([{ id, spent: 2000 }]);
  expect(await it.engine.budgets.ledger(id)).toMatchObject(Array(2).fill({ session_id: session.id }));
  expect(withDatabase(it.home, (db) => db.prepare("SELECT * FROM ledger").all())).toHaveLength(2);
});

test("a commit that fails at its last debit writes neither the reply nor the first debit", async () => {
  const it = await library(answeringAt(9));
  await it.engine.budgets.set({ ...OURS, limit: 9000 });
  const session = await it.create(tokens(9000));
  withDatabase(it.home, (db) =>
    db.exec(
      "CREATE TRIGGER full BEFORE INSERT ON ledger WHEN (SELECT count(*) FROM ledger) = 3 BEGIN SELECT RAISE(ABORT, 'full'); END",
    ),
  );
  await expect(session.run("go")).rejects.toMatchObject({ code: "journal_unwritable" });
  expect(it.requests).toHaveLength(2);
  expect(reconcile(it.home)).toBe(1000);
  expect(await it.engine.budgets.list()).toMatchObject([{ spent: 1000 }, { spent: 1000 }]);
});

test("a session that was stored without its budget gets it when it is opened", async () => {
  const it = await library(answeringAt(9));
  await it.engine.writableStore();
  const change = (sql: string) => withDatabase(it.home, (db) => db.exec(sql));
  change("CREATE TRIGGER full BEFORE INSERT ON budgets BEGIN SELECT RAISE(ABORT, 'full'); END");
  await expect(it.create(tokens(1000))).rejects.toMatchObject({ code: "journal_unwritable" });
  change("DROP TRIGGER full");
  expect((await (await it.engine.openSession("main")).run("go")).reason).toBe("budget_exhausted");
  expect(it.requests).toHaveLength(1);
});

test("kill -9 loses no recorded spend, and an import starts from it", async () => {
  const p = await library((_, number) => (number === 3 ? stall(say("Half")) : working(number)));
  const { child, done } = p.begin("--budget-limit", "tokens:4000");
  await until("the third request is in flight", () => p.requests.length === 3);
  child.kill("SIGKILL");
  await done;
  expect(reconcile(p.home)).toBe(2000);

  p.write("export.jsonl", (await p.lawful("export", "main")).exits(0).stdout);
  const stopped = { reason: "budget_exhausted", bound: { used: 4000 } };
  const session = await p.engine.openSession("main");
  expect(await session.resume()).toMatchObject(stopped);
  expect(reconcile(p.home)).toBe(4000);
  await session.close();

  await p.engine.deleteSession("main");
  (await p.lawful("import", "export.jsonl")).exits(0);
  expect(await (await p.engine.openSession("main")).resume()).toMatchObject(stopped);
  const [{ id }] = await p.engine.budgets.list();
  expect(await p.engine.budgets.ledger(id)).toMatchObject([
    { kind: "carried", amount: 2000 },
    { kind: "debit", amount: 1000 },
    { kind: "debit", amount: 1000 },
  ]);
});

test("processes that share a budget overshoot it by no more than their requests in flight", async () => {
  const allSent = gate();
  const it = await library((_, number) => {
    if (number === 3) allSent.open();
    return allSent.opened.then(() => working(number));
  });
  const { id } = await it.engine.budgets.set({ ...OURS, limit: 20_000 });
  const runs = await Promise.all(
    [1, 2, 3].map(() => it.lawful("run", "go", "--model", MODELS.chat, "--json")),
  );
  for (const run of runs) expect(run.exits(3).last.reason).toBe("budget_exhausted");
  const { spent } = await it.engine.budgets.get(id);
  expect(spent).toBeGreaterThanOrEqual(20_000);
  expect(spent).toBeLessThanOrEqual(22_000);
  expect([reconcile(it.home), it.requests.length * 1000]).toEqual([spent, spent]);
});
