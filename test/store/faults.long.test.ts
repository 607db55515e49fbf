// What only PostgreSQL has to survive.
import { spawn } from "node:child_process";
import { expect, test } from "vitest";
import type { PostgresStore } from "../../engine/adapters/postgres/store.ts";
import { LEASE_MS } from "../../model/hosting/ownership.ts";
import { describeOnPostgres, sql } from "../support/postgres.ts";
import { follow, project, ROOT, until } from "../support/project.ts";
import { lossyProxy } from "./lossy-proxy.ts";
import { AT, newBudget, openForTest, outcomeOf, sequencesOf, startSession } from "./support.ts";

const storeAt = async (database: string) => (await openForTest({ home: "", database })) as PostgresStore;

/** Freezes itself while it holds the lock on every session's row. */
const FREEZER = `
  import { openPostgresStore } from "./engine/adapters/postgres/store.ts";
  const store = await openPostgresStore(process.env.DATABASE);
  await store.own("session_a");
  let tries = 0;
  await store.database.transaction(async (query) => {
    await query("SELECT FROM lawful.sessions FOR UPDATE");
    if (++tries === 1) process.stdout.write("frozen\\n", () => process.kill(process.pid, "SIGSTOP"));
    await new Promise((resolve) => setTimeout(resolve, 50));
  }, async () => false);
  await store.leases.confirm("session_a").catch((error) => console.log(error.message));
  await store.delete("session_a").catch((error) => console.log(error.code));
  await store.close();`;

describeOnPostgres("PostgreSQL's faults", (server) => {
  test("many processes migrate at once, whatever the database's default isolation", async () => {
    const [it, url] = [await project(), await server.newDatabase()];
    const name = new URL(url).pathname.slice(1);
    await sql(url, `ALTER DATABASE ${name} SET default_transaction_isolation = serializable`);
    const processes = Array.from({ length: 4 }, () => it.lawful("sessions", "--database", url));
    for (const ended of await Promise.all(processes)) ended.exits(0);
    await sql(url, "DROP SCHEMA lawful CASCADE");
    // Within one process they start closer together.
    await Promise.all(Array.from({ length: 12 }, () => storeAt(url)));
    expect(await sql(url, "SELECT number FROM lawful.version")).toEqual([{ number: 2 }]);
  });

  test("a lease expires unless it is renewed, and a database restart gives its holder a full term", async () => {
    const url = await server.newDatabase();
    const [living, dying, heir] = [await storeAt(url), await storeAt(url), await storeAt(url)];
    for (const sessionId of ["session_kept", "session_left"]) await startSession(heir, { sessionId });
    await living.own("session_kept");
    await dying.own("session_left");
    await dying.close();
    await server.stop("immediate");
    await server.start();
    await sql(url, `UPDATE lawful.leases SET renewed_at = renewed_at - interval '${LEASE_MS} ms'`);

    expect(await outcomeOf(heir.own("session_left"))).toBe("session_owned");
    await until("the lease lapses", async () => !(await heir.isOwned("session_left")));
    expect((await heir.own("session_left")).epoch).toBe(3);
    expect(await outcomeOf(heir.own("session_kept"))).toBe("session_owned");
  });

  test("a process that froze inside a transaction is replaced, and does nothing once it resumes", async () => {
    const url = await server.newDatabase();
    const heir = await storeAt(url);
    const session = await startSession(heir, { sessionId: "session_a" });
    const args = ["--import", "tsx", "--input-type=module", "--eval", FREEZER];
    const frozen = follow(
      spawn(process.execPath, args, { cwd: ROOT, env: { ...process.env, DATABASE: url } }),
    );
    await until("it freezes", () => frozen.seen.stdout.includes("frozen"));
    await until("it is replaced", async () => (await outcomeOf(heir.own(session.id))) === "done");
    await session.add({ epoch: 3 });

    frozen.child.kill("SIGCONT");
    expect((await frozen.done).exits(0).stdout).toMatch(/has taken over session_a.*\nsession_owned\n$/);
    expect(await sequencesOf(heir, session.id)).toEqual([2, 4]);
  });

  test.each([true, false])("a commit without a reply is made once (delivered: %s)", async (isDelivered) => {
    const proxy = await lossyProxy(await server.newDatabase());
    const store = await storeAt(proxy.url);
    const budgetId = await newBudget(store);
    const cutAt = (text: string) => proxy.cutAt(text, isDelivered);
    cutAt("COMMIT\0");
    const session = await startSession(store, { name: "main" });
    cutAt("WITH moved");
    await session.add();
    cutAt("COMMIT\0");
    await session.add({ debits: [{ budgetId, amount: 5, sequence: 5, spentBefore: 0 }] });
    cutAt("COMMIT\0");
    await store.post(session.id, { key: "k", text: "once" });
    cutAt("COMMIT\0");
    await session.add({ epoch: (await store.own(session.id)).epoch });
    expect([await sequencesOf(store, session.id), (await store.inbox(session.id)).length]).toEqual([
      [2, 4, 6, 8],
      1,
    ]);

    cutAt("COMMIT\0");
    await expect(store.topUp(budgetId, 7, null, AT)).rejects.toThrow("check whether it took effect");
    expect(await store.findBudgets({})).toMatchObject([{ spent: 5, toppedUp: isDelivered ? 7 : 0 }]);
    cutAt("COMMIT\0");
    expect(await store.delete(session.id)).toEqual([{ sessionId: session.id, artifacts: [] }]);
    expect(proxy.cuts()).toBe(7);
  });

  test("a commit that is still under way when it is tried again counts as made", async () => {
    const url = await server.newDatabase();
    const proxy = await lossyProxy(url);
    const [store, blocker] = [await storeAt(proxy.url), await storeAt(url)];
    const session = await startSession(store);
    let adding: Promise<string> | undefined;
    await blocker.database.transaction(async (query) => {
      await query("SELECT FROM lawful.sessions FOR UPDATE");
      proxy.cutAt("WITH moved", true);
      adding = outcomeOf(session.add());
      await until(
        "both tries wait",
        async () => (await query("SELECT FROM pg_locks WHERE NOT granted")).length === 2,
      );
    });
    expect([await adding, await sequencesOf(store, session.id)]).toEqual(["done", [2, 4]]);
  });

  test("the ledger cannot be changed, and a value that cannot be held is bad input", async () => {
    const url = await server.newDatabase();
    const store = await storeAt(url);
    const budgetId = await newBudget(store);
    await store.topUp(budgetId, 1, null, AT);
    for (const change of ["UPDATE lawful.ledger SET amount = 0", "DELETE FROM lawful.ledger"])
      await expect(sql(url, change)).rejects.toThrow("append-only");
    const subjectId = Array.from({ length: 400 }, () => crypto.randomUUID()).join();
    await expect(newBudget(store, { subjectId })).rejects.toThrow("cannot hold a value");
    await expect(store.topUp(budgetId, 1, "\0", AT)).rejects.toThrow("cannot hold a value");
  });
});
