import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import type { PruneOptions } from "../../engine/index.ts";
import { auditAll, isolated, ROOT_TASK, subagentProject } from "../subagents/support.ts";
import { bash } from "../support/commands.ts";
import { withDatabase } from "../support/journal.ts";
import { call, say } from "../support/strict-provider.ts";

const DAY_MS = 86_400_000;
const DONE = say("Done.");
const PRINTS_MUCH = bash("seq 30000");

async function home(parts: Parameters<typeof subagentProject>[0] = {}) {
  const it = await subagentProject({ [ROOT_TASK]: [PRINTS_MUCH, DONE], short: [DONE], ...parts });
  it.clock.date = new Date();
  const pass = (days: number) => {
    it.clock.date = new Date(it.clock.date.getTime() + days * DAY_MS);
  };
  return {
    ...it,
    pass,
    inHome: (...names: string[]) => path.join(it.home, ...names),
    names: async () => (await it.engine.sessions()).map(({ name }) => name),
    prune: (options: Partial<PruneOptions> = {}) => it.engine.prune({ olderThanMs: 30 * DAY_MS, ...options }),
    artifacts: () => it.data("tool.completed").flatMap(({ output }) => output.artifact ?? []),
    async finished(name: string, task = ROOT_TASK, settings = {}) {
      const session = await it.create({ name, settings });
      await session.run(task);
      await session.close();
      return session.id;
    },
  };
}

const reasons = ({ kept }: { kept: { name: string | null; reason: string }[] }) =>
  Object.fromEntries(kept.map(({ name, reason }) => [name, reason]));

test("old trees go, the journal shrinks, and a dry run says the same and removes nothing", async () => {
  const it = await home();
  const old = await it.finished("old");
  it.pass(20);
  await it.finished("recent", "short");
  it.pass(20);
  withDatabase(it.home, (db) => db.pragma("wal_checkpoint(TRUNCATE)"));
  const sizeBefore = fs.statSync(it.inHome("journal.db")).size;

  const planned = await it.prune({ dryRun: true });
  expect(planned.pruned).toMatchObject([{ session_id: old, name: "old", sessions: 1 }]);
  expect(planned.freed_bytes).toBeGreaterThanOrEqual(fs.statSync(it.artifacts()[0]).size);
  expect(await it.names()).toEqual(["recent", "old"]);

  const done = await it.prune();
  expect([done.pruned, done.freed_bytes - done.journal_bytes - done.checkpoint_bytes]).toEqual([
    planned.pruned,
    planned.freed_bytes,
  ]);
  expect(done.journal_bytes).toBeGreaterThan(0);
  expect(fs.statSync(it.inHome("journal.db")).size).toBe(sizeBefore - done.journal_bytes);
  expect([await it.names(), it.exists(it.inHome("sessions", old))]).toEqual([["recent"], false]);
  await auditAll(it.home);
});

test("an unfinished or hosted session needs a flag, and an open one stays whatever the flags", async () => {
  const it = await home();
  await it.create({ name: "open" });
  await it.finished("limited", ROOT_TASK, { maxRounds: 1 });
  await it.engine.send(await it.finished("mailed", "short"), "more");
  const lodging = { id: await it.finished("lodged", "short"), name: null, body: { socket: null } };
  await (await it.engine.writableStore()).documents.put("lodging", lodging, it.clock.date);
  it.pass(31);

  for (const artifactsOnly of [false, true]) {
    const report = await it.prune({ artifactsOnly });
    expect(report.pruned).toEqual([]);
    expect(reasons(report)).toEqual({
      open: "open",
      limited: "unfinished",
      mailed: "unfinished",
      lodged: "lodged",
    });
  }
  await it.prune({ includeUnfinished: true, includeUnmerged: true });
  expect(await it.names()).toEqual(["open"]);
});

test.each([false, true])(
  "a fork that stays keeps what it inherits (artifactsOnly: %s)",
  async (artifactsOnly) => {
    const it = await home({ [ROOT_TASK]: [PRINTS_MUCH, DONE, PRINTS_MUCH, DONE] });
    const source = await it.create();
    await source.run(ROOT_TASK);
    const [{ events }] = await it.engine.sessions();
    await source.run("again");
    it.pass(31);
    await (await source.fork(events, { name: "fork" })).close();
    await source.close();
    const [inherited, later] = it.artifacts();

    // The second finds the source's folder without its session.
    for (const _ of [1, 2]) await it.prune({ artifactsOnly });
    expect([it.exists(inherited), it.exists(later)]).toEqual([true, false]);
    expect(await auditAll(it.home)).toHaveLength(artifactsOnly ? 2 : 1);

    it.pass(31);
    const { size } = fs.statSync(inherited);
    expect((await it.prune({ artifactsOnly })).freed_bytes).toBeGreaterThanOrEqual(size);
    expect(it.exists(inherited)).toBe(false);
  },
);

test("a tree is as old as its newest member, and its conflicts go only when that is asked for", async () => {
  const it = await home({
    [ROOT_TASK]: [isolated("child"), DONE],
    child: [() => bash(`echo child > both; echo parent > ${it.at("both")}`), DONE],
  });
  await it.finished("main");
  const [child] = await it.engine.sessions();
  const copy = it.inHome("workspaces", child.parent_id ?? "", child.id);
  it.pass(31);
  const touch = "UPDATE sessions SET updated_at = ? WHERE id = ?";
  withDatabase(it.home, (db) => db.prepare(touch).run(it.clock.date.toISOString(), child.id));
  expect(await it.prune({ includeUnmerged: true })).toMatchObject({ pruned: [], kept: [] });

  it.pass(31);
  expect((await it.prune()).kept).toMatchObject([{ name: "main", reason: "unmerged", paths: [copy] }]);
  await it.prune({ artifactsOnly: true, includeUnmerged: true });
  expect(it.read(path.join(copy, "conflicts/both"))).toBe("child\n");

  await (await it.create({ name: "guest", cwd: path.join(copy, "work") })).close();
  expect(reasons(await it.prune({ includeUnmerged: true }))).toEqual({ main: "worked_in" });
  it.pass(31);
  expect((await it.prune({ includeUnmerged: true })).pruned).toMatchObject([
    { name: "guest" },
    { sessions: 2 },
  ]);
  expect([await it.names(), it.exists(copy), it.read("both")]).toEqual([[], false, "parent\n"]);
});

test("without its artifacts and snapshot a session still resumes, and replays", async () => {
  const python = (code: string) => call("python", { code });
  const reads = () => call("read_file", { path: it.artifacts()[0] });
  const it = await home({ [ROOT_TASK]: [PRINTS_MUCH, python("x = 1"), DONE, reads, python("2"), DONE] });
  const snapshot = it.inHome("sessions", await it.finished("main"), "kernel.snapshot");
  const bytes = fs.statSync(snapshot).size + fs.statSync(it.artifacts()[0]).size;
  it.pass(31);
  expect(await it.prune({ artifactsOnly: true })).toMatchObject({ pruned: [{ bytes }], freed_bytes: bytes });
  expect([snapshot, ...it.artifacts()].filter(it.exists)).toEqual([]);

  expect((await (await it.engine.openSession("main")).run("again")).status).toBe("answered");
  expect(it.told().slice(2)).toEqual([
    expect.stringContaining("not exist"),
    expect.stringMatching(/kernel/i),
  ]);
  expect((await it.audit()).findings).toEqual([]);
});

test("old folders of no session go, but not work, another store's, or what the engine did not name", async () => {
  const it = await home();
  const [crashed, conflicted, served, ofPostgres] = [..."abcd"].map((digit) => `session_${digit.repeat(32)}`);
  const [swept, work, foreign] = [
    [`sessions/${crashed}/lock`, `sessions/${crashed}/artifacts/a`, `workspaces/${crashed}/child/base/a`],
    [`workspaces/${conflicted}/child/conflicts/a`, `directories/${served}/a`],
    [`sessions/${ofPostgres}/artifacts/a`, `directories/${ofPostgres}/a`, "directories/notes/a"],
  ].map((names) => names.map((name) => it.inHome(name)));
  const all = [...swept, ...work, ...foreign];
  for (const file of all) it.write(file, file.endsWith("lock") ? "" : "12345");
  it.pass(31);
  // Without a journal, every folder may be a database's.
  expect([(await it.prune()).leftovers, it.exists(it.inHome("journal.db"))]).toEqual([[], false]);
  await it.create();
  expect((await it.prune({ olderThanMs: 32 * DAY_MS })).leftovers).toEqual([]);

  const report = await it.prune();
  expect([report.freed_bytes - report.journal_bytes, all.filter(it.exists)]).toEqual([
    10,
    [...work, ...foreign],
  ]);
  expect(report.kept.map(({ reason }) => reason)).toEqual(["unmerged", "unmerged"]);
  await it.prune({ includeUnmerged: true });
  expect(all.filter(it.exists)).toEqual(foreign);
});

test("the directory of a session that is gone stays for a fork, and is counted once when both go", async () => {
  const it = await home();
  const cwd = it.inHome("directories", `session_${"a".repeat(32)}`);
  it.write(path.join(cwd, "work"), "12345");
  it.pass(31);
  await (await it.create({ cwd })).close();
  expect(await it.prune({ includeUnmerged: true })).toMatchObject({ pruned: [], kept: [], leftovers: [] });
  it.pass(31);
  for (const dryRun of [true, false]) {
    expect(await it.prune({ dryRun })).toMatchObject({ pruned: [{ bytes: 5 }], kept: [], leftovers: [] });
    expect(it.exists(cwd)).toBe(dryRun);
  }
});

test("the command reads an age, refuses a doubtful one, and says what it did", async () => {
  const it = await home();
  it.pass(-31);
  const id = await it.finished("old");
  await it.finished("limited", ROOT_TASK, { maxRounds: 1 });
  for (const options of [{}, { olderThanMs: -1 }, { olderThanMs: 0, dryrun: true }])
    await expect(it.engine.prune(options as PruneOptions)).rejects.toMatchObject({ code: "bad_input" });

  const [doubtful, planned] = await Promise.all([
    it.lawful("prune", "--older-than", "1m"),
    it.lawful("prune", "--older-than", "4w", "--dry-run", "--json"),
  ]);
  expect(doubtful.exits(2).stderr).toContain("such as 30d");
  expect(planned.exits(0).lines).toMatchObject([
    { type: "prune", dry_run: true, pruned: [{ session_id: id }] },
  ]);
  expect((await it.lawful("prune", "--older-than", "30d")).exits(0).stdout).toMatch(
    /^Removed \w+ \(old\): 1 session, [\d.]+ KiB\nKept .*--include-unfinished\nFreed .* in the journal\.\n$/,
  );
});
