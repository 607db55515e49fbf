// Exports and imports of a session with children.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { auditJournal } from "../../engine/audit/replay.ts";
import { artifactFolder } from "../../engine/base/home.ts";
import { ROOT_TASK, scriptByTask } from "../subagents/support.ts";
import { library } from "../support/library.ts";
import { until } from "../support/project.ts";
import { sourceOf } from "../support/sources.ts";
import { call, say, stall } from "../support/strict-provider.ts";
import { collect, fileOf, linesOf, otherHome, treeRun } from "./tree.ts";

test("an export replays as its tree does, and one that lacks or adds a subagent does not", async () => {
  const it = await treeRun();
  const not_checked = [expect.objectContaining({ what: "artifacts", count: 1 })];
  const stored = { ...(await auditJournal(it.source)), verdict: "passed_in_part", not_checked };
  const lines = await linesOf(it, it.source, { artifacts: true });
  // The padding puts a child's first line across two chunks of the file, or far into it.
  const start = lines.findIndex((line) => line.startsWith('{"type":"child"'));
  const room = 256 * 1024 - Buffer.byteLength(lines.slice(0, start).join("\n")) - 30;
  expect(await auditJournal(await fileOf(it, lines.toSpliced(start, 0, " ".repeat(room))))).toEqual(stored);
  expect(await auditJournal(await fileOf(it, lines, "utf16le"))).toEqual(stored);

  const redacted = await linesOf(it, it.source, { redact: true });
  expect(redacted.join()).not.toMatch(/CHILD|scout|both\.txt|Looked/);
  expect(await auditJournal(await fileOf(it, redacted))).toMatchObject({
    findings: [],
    children: [{}, { ok: true }],
  });

  const last = lines.findLastIndex((line) => line.startsWith('{"type":"child"'));
  const { take, home } = otherHome(it);
  const damaged: [string[], RegExp][] = [
    [lines.slice(0, last), new RegExp(`lacks the journal of the subagent ${it.grandchild}`)],
    [lines.slice(0, -1), /cut off/],
    [[...lines, ...lines.slice(last)], /comes twice/],
    [lines.map((line) => line.replace("Looked.", "Forged.")), /line \d+: .*does not match its hash/],
  ];
  for (const [changed, words] of damaged) {
    expect((await auditJournal(await fileOf(it, changed))).findings[0].message).toMatch(words);
    await expect(take(changed)).rejects.toThrow(words);
  }
  expect(fs.existsSync(home)).toBe(false);
});

test("an imported tree works in one directory, with no untrusted setting, and has spent what it spent", async () => {
  const it = await treeRun({ budget: { tokens: { limit: 50_000 } }, writableFolders: ["/var/empty"] });
  const { take, engine, home } = otherHome(it);
  it.write("moved/file", "");
  const cwd = it.at("moved");
  expect(await take(await linesOf(it, it.source, { artifacts: true }), { cwd })).toMatchObject({
    dropped_settings: ["writableFolders"],
    children: [{ session_id: it.child, cancelled: false }, { session_id: it.grandchild }],
  });
  expect(await engine.sessions()).toMatchObject([
    { parent_id: it.child, cwd },
    { parent_id: it.root, cwd },
    { cwd },
  ]);
  expect(await engine.budgets.list()).toMatchObject([{ subject_id: it.root, spent: 9000 }]);
  expect(fs.readdirSync(artifactFolder(home, it.child))).toHaveLength(1);

  const setups = (await linesOf(it, await sourceOf(engine))).filter((line) =>
    line.includes("session.configured"),
  );
  expect(setups).toHaveLength(3);
  expect(setups.join()).not.toMatch(/writableFolders|private copy/);
  const child = await engine.openSession(it.child);
  expect((await child.run("more")).status).toBe("answered");
  await child.close();
  expect((await auditJournal(await sourceOf(engine))).findings).toEqual([]);
});

test("a subagent that is imported alone is a root, and no other export can claim it", async () => {
  const it = await treeRun();
  const { take, engine } = otherHome(it);
  const lines = await linesOf(it, it.source);
  await take(await linesOf(it, await sourceOf(it.engine, it.child)), { name: "main", cwd: it.cwd });
  expect((await engine.sessions()).map(({ parent_id }) => parent_id)).toEqual([it.child, undefined]);
  const origins = (await linesOf(it, await sourceOf(engine)))
    .filter((line) => line.includes("session.configured"))
    .map((line) => JSON.parse(line).record.input.config.origin);
  expect(origins).toEqual([undefined, { parent: it.child, root: it.child, depth: 1 }]);
  expect((await auditJournal(await sourceOf(engine))).findings).toEqual([]);

  const namingOnly = await linesOf(it, { ...it.source, children: async () => [] });
  for (const each of [lines, namingOnly])
    await expect(take(each, { name: "thief" })).rejects.toThrow(`subagent ${it.child} is here already`);
  expect(await engine.sessions()).toHaveLength(2);
});

test("of the subagents at work, an import cancels the isolated one, and a rewind names those that it stops", async () => {
  let isImported = false;
  const work = () => (isImported ? say("Finished.") : stall(say("")));
  const spawn = (name: string, workspace: string) => call("spawn_agent", { prompt: "work", name, workspace });
  const it = await library(
    scriptByTask({
      [ROOT_TASK]: [spawn("a", "isolated"), spawn("b", "shared"), collect, say("Done.")],
      work: [work],
    }),
  );
  const session = await it.create();
  const run = session.run(ROOT_TASK);
  await until("all wait", () => it.requests.length === 5 && it.data("tool.started").length === 3);
  const source = await sourceOf(it.engine);
  const lines = await linesOf(it, source);
  const unborn = await auditJournal({ ...source, children: async () => [] });
  expect(unborn).toMatchObject({ ok: true, children: [{ records: 0 }, { records: 0 }] });
  await session.cancel();
  await run;

  isImported = true;
  const { take, engine, home } = otherHome(it);
  const { children = [] } = await take(lines);
  expect(children.map(({ cancelled }) => cancelled)).toEqual([true, false]);
  const resumed = await engine.openSession("main");
  expect((await resumed.resume()).children).toMatchObject([
    { status: "cancelled", hand_back: { taken: [], error: expect.stringContaining("gone") } },
    { status: "answered" },
  ]);
  await resumed.close();
  expect((await auditJournal(await sourceOf(engine))).findings).toEqual([]);

  await engine.deleteSession("main");
  await take(lines);
  const rewound = await it.start(["rewind", "main", "--to", "2"], { LAWFUL_HOME: home }).done;
  expect(rewound.exits(0).stderr).toContain(`the subagent b (${children[1].session_id}) began later`);
  expect(fs.existsSync(path.join(home, "workspaces", session.id))).toBe(false);
});
