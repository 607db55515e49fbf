// One contract, against both stores.
import { describe, expect, onTestFinished, test } from "vitest";
import { openEngine } from "../../engine/index.ts";
import { memoryStoreContract } from "../memories/store-contract.ts";
import { tool } from "../support/library.ts";
import { describeOnPostgres, sql } from "../support/postgres.ts";
import { project, scratchFolder } from "../support/project.ts";
import { call, MODELS, say, together } from "../support/strict-provider.ts";
import { budgetContract, documentContract } from "./budget-document-contract.ts";
import { concurrencyContract } from "./concurrency-contract.ts";
import { journalContract } from "./journal-contract.ts";
import { type OpenTwo, openForTest } from "./support.ts";

function contract(emptyDatabase: () => Promise<string | null>) {
  const open: OpenTwo = async () => {
    const place = { home: scratchFolder(), database: await emptyDatabase() };
    return [await openForTest(place), await openForTest(place)];
  };
  for (const part of [journalContract, budgetContract, documentContract, concurrencyContract]) part(open);
  memoryStoreContract(async () => openForTest({ home: scratchFolder(), database: await emptyDatabase() }));
}

/** What a model is told by searches of one conversation. */
async function searches(database: string | undefined) {
  const notes = ["the Zürich ledger\0 balances", "parse_header fails in the ledger", "nothing here"];
  const queries = ["ledger", "zürich balances", "parse_header", "absent"];
  const it = await project([
    ...notes.map(() => call("note")),
    together(...queries.map((query) => call("query_history", { query }))),
    say("Done."),
  ]);
  const engine = await openEngine({ home: it.home, env: it.env, database });
  onTestFinished(() => engine.close());
  const tools = [tool("note", () => notes.shift())];
  await (await engine.createSession({ cwd: it.cwd, model: MODELS.chat, tools })).run("the task");
  return it.results().slice(-queries.length);
}

describe("SQLite", () => contract(async () => null));

describeOnPostgres("PostgreSQL", (server) => {
  // Far quicker than a new database for each test.
  const EMPTY_TABLES = `
    DO $$ DECLARE name text; BEGIN
      SET LOCAL session_replication_role = replica;
      FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'lawful' AND tablename <> 'version' LOOP
        EXECUTE format('DELETE FROM lawful.%I', name);
      END LOOP;
    END $$`;
  async function emptyDatabase() {
    await sql(server.url(), EMPTY_TABLES);
    return server.url();
  }
  contract(emptyDatabase);

  test("history search gives what it gives on SQLite", async () => {
    const found = await searches(await emptyDatabase());
    expect(found.map((text) => text.includes("ledger"))).toEqual([true, true, true, false]);
    expect(found).toEqual(await searches(undefined));
  });
});
