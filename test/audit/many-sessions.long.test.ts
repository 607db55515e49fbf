// Listing, searching and auditing all the sessions of a home, on both stores.
import fs from "node:fs";
import path from "node:path";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { openEngine } from "../../engine/index.ts";
import { describeOnPostgres } from "../support/postgres.ts";
import { project, set } from "../support/project.ts";
import { billing, call, MODELS, say, together } from "../support/strict-provider.ts";

const PRICES = { prices: { [MODELS.chat]: { input: 100, output: 0 } } };
const paid = (answer) => together(answer, billing({ input_tokens: 10_000, output_tokens: 1 }));

async function threeSessions(database?: string) {
  const it = await project([
    paid(call("bash", { command: 'echo "Zürich" LEDGER-$((6*7)) > "my notes.txt"; cat "my notes.txt"' })),
    paid(say("Written.")),
    paid(say("Nothing to do.")),
    say("Free."),
  ]);
  const engine = await openEngine({ home: it.home, env: it.env, database });
  onTestFinished(() => engine.close());
  fs.mkdirSync(it.at("sub"));
  for (const [name, cwd, settings] of [
    ["alpha", it.cwd, PRICES],
    ["beta", it.at("sub"), { ...PRICES, maxSpendUsd: null }],
    ["gamma", it.root, {}],
  ]) {
    const session = await engine.createSession({ name, cwd, model: MODELS.chat, settings });
    await session.run(`the task of\n${name}`);
    await session.close();
  }
  const found = async (text, options = {}) =>
    (await engine.search(text, options)).matches.map(({ name, kind }) => `${name} ${kind}`);
  return { ...it, engine, found };
}

async function worksAcrossSessions(database?: string) {
  const { engine, found, ...it } = await threeSessions(database);
  expect(await engine.sessions()).toMatchObject([
    { name: "gamma", cost_usd: null, price_sources: [] },
    { name: "beta", cost_usd: 1, task: "the task of beta" },
    { name: "alpha", cost_usd: 2, subagents_cost_usd: 0, price_sources: ["setting"] },
  ]);
  const names = async (filter) => (await engine.sessions(filter)).map(({ name }) => name);
  expect(await names({ cwd: it.cwd })).toEqual(["beta", "alpha"]);
  expect(await names({ cwd: it.at("su") })).toEqual([]);
  expect(await names({ status: ["failed"] })).toEqual([]);
  expect(await names({ since: new Date(Date.now() + 60_000) })).toEqual([]);

  expect(await found("edger-42")).toEqual(["alpha result"]);
  expect(await found('"ZÜRICH"')).toEqual(["alpha call"]);
  expect(await found("my notes.txt", { kinds: ["change"] })).toEqual(["alpha change"]);
  expect(await found("42")).toEqual(["alpha result"]);
  expect(await found("task of")).toEqual(["gamma message", "beta message", "alpha message"]);
  expect(await found("task.of")).toEqual([]);
  expect(await engine.search("task of", { limit: 2 })).toMatchObject({ matches: { length: 2 }, more: true });

  const audits = [];
  for await (const { name, ok } of engine.replayAll({ cwd: it.cwd })) audits.push([name, ok]);
  expect(audits).toEqual([
    ["beta", true],
    ["alpha", true],
  ]);

  await fs.promises.writeFile(it.at("../alpha.jsonl"), engine.exportSession("alpha"));
  const index = path.join(
    it.home,
    fs.readdirSync(it.home).find((name) => name.startsWith("search")),
  );
  expect(fs.readFileSync(index, "latin1")).toContain("LEDGER-42");
  await engine.deleteSession("alpha");
  expect(fs.readFileSync(index, "latin1")).not.toMatch(/LEDGER/i);
  expect(await found("ledger")).toEqual([]);

  expect((await engine.replay(it.at("../alpha.jsonl"))).ok).toBe(true);
  expect((await engine.importSession(it.at("../alpha.jsonl"))).audit_ok).toBe(true);
  expect(await engine.sessions({ cwd: it.cwd })).toContainEqual(
    expect.objectContaining({ name: "alpha", cost_usd: 2 }),
  );
  fs.writeFileSync(index, "not a database, and long enough to have a header of one hundred bytes".repeat(9));
  expect(await found("edger-42")).toEqual(["alpha result"]);
}

test("sessions are listed, searched and audited together on SQLite", () => worksAcrossSessions());

describeOnPostgres("on PostgreSQL", (server) => {
  test("sessions are listed, searched and audited together", async () =>
    worksAcrossSessions(await server.newDatabase()));
});

test("a damaged journal is named, and the others are still searched and audited", async () => {
  const it = await threeSessions();
  await it.engine.close();
  const db = new Database(
    path.join(
      it.home,
      fs.readdirSync(it.home).find((name) => name.endsWith(".db")),
    ),
  );
  db.exec("UPDATE records SET body = replace(body, 'turn.completed', 'turn.cancelled') WHERE session = 1");
  db.close();

  const search = (await it.lawful("search", "task of", "--json")).exits(2);
  expect(search.lines).toHaveLength(3);
  expect(search.stderr).toMatch(/searched only up to the damage/);
  const audit = (await it.lawful("replay", "--all")).exits(1);
  expect(audit.stdout).toMatch(/\(alpha\): failed\n {2}event \d+: .*2 of 3 sessions passed/s);
  expect((await it.lawful("replay", "--all", "beta")).exits(2).stderr).toMatch(/either a session or --all/);
  expect((await it.lawful("sessions", "--status", "done")).exits(2).stderr).toMatch(/use idle, running/);
});

test("the cost has the subagents' share, in the result, show and sessions", async () => {
  const it = await project(({ raw, results }) => {
    if (raw.includes('"content":"Help."')) return paid(say("Helped."));
    const steps = [call("spawn_agent", { prompt: "Help." }), call("agents", { action: "collect" })];
    return paid(steps[results.length] ?? say("Done."));
  });
  const cost = { cost_usd: 4, subagents_cost_usd: 1, price_sources: ["setting"] };
  expect((await it.run(...set(PRICES))).exits(0).last).toMatchObject(cost);
  expect((await it.lawful("sessions", "--json")).last).toMatchObject(cost);
  expect((await it.lawful("show", "main")).stdout).toContain("$4.00 at your prices ($1.00 by subagents)");
  expect((await it.lawful("replay", "--all", "--json")).exits(0).lines).toHaveLength(1);
});
