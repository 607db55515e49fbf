import { hash } from "node:crypto";
import fs from "node:fs";
import { expect, test } from "vitest";
import type { Settings } from "../../engine/index.ts";
import { planSubagent } from "../../engine/session/subagents/plan.ts";
import { call } from "../support/strict-provider.ts";
import { edit, read, WRITABLE, withDocs, write } from "./support.ts";

const list = (path: string) => call("list_directory", { path });

test("a mount is read by every file tool under its own path, and refuses writes by default", async () => {
  const it = await withDocs();
  it.write("own.md", "beta too");
  it.write("../.ignore", "a.md");
  const session = await it.create({
    settings: { memories: [{ memory: "docs" }, { memory: it.docs.id, path: "/workspace/mnt/docs" }] },
  });
  fs.symlinkSync("mnt/docs", it.at("link"));
  const told = await it.told(
    session,
    read("/memory/docs/guide/a.md"),
    list("/memory"),
    list("mnt/docs/guide"),
    call("grep_files", { pattern: "beta" }),
    call("glob_files", { pattern: "docs/**/*.md", path: "/memory" }),
    call("grep_files", { pattern: "alpha", path: "/memory/docs/guide/a.md" }),
    list("."),
    read("/memory/docs/guide/a.md/under"),
    write("/memory/docs/new", "x"),
    edit("link/guide/a.md", "alpha", "x"),
  );
  expect(told.slice(0, 7).map((text) => text.trim())).toEqual([
    expect.stringContaining("1|alpha"),
    "directory docs\ndirectory user",
    "file 11 a.md",
    "own.md:1:beta too\nmnt/docs/guide/a.md:2:beta",
    "/memory/docs/guide/a.md",
    "/memory/docs/guide/a.md:1:alpha",
    expect.stringContaining("directory mnt"),
  ]);
  expect(it.data("tool.completed").slice(-2)).toMatchObject(Array(2).fill({ cause: "read_only_mount" }));
  expect(told[7]).toContain("not a directory");
  expect(JSON.stringify(it.events)).not.toContain("/mounts/");
  expect(it.requests[0]?.system).toContain(`/memory/docs ("docs", read-only), ${it.at("mnt/docs")} (`);
  expect([it.exists("mnt"), it.data("memory.written")]).toEqual([false, []]);
  await session.close();
  expect(fs.readdirSync(`${it.home}/sessions/${session.id}/mounts`)).toEqual([]);
  expect(await it.audit()).toMatchObject({ ok: true });
});

test("each write is journaled with its hash, and is no changed file", async () => {
  const it = await withDocs();
  const session = await it.create({ settings: WRITABLE });
  const told = await it.told(
    session,
    write("/memory/docs/new/b.md", "one"),
    edit("/memory/docs/new/b.md", "one", "two"),
    write("/memory/docs/new/b.md", "three"),
    write("/memory/docs/bad\nname", "x"),
    write("/memory/docs/new", "x"),
  );
  expect(told.slice(3)).toEqual([expect.stringContaining("control"), expect.stringContaining("directory")]);
  expect(it.data("memory.written")).toMatchObject(
    ["one", "two", "three"].map((text) => ({
      memory_id: it.docs.id,
      path: "/new/b.md",
      sha256: hash("sha256", text),
    })),
  );
  expect(await it.stored("new/b.md")).toBe("three");
  it.replies.push(write("/memory/docs/c", "x"));
  expect((await session.run("again")).changed_files).toEqual([]);
  await session.close();
  expect(await it.audit()).toMatchObject({ ok: true });
});

test("a session replaces only content that it has seen, and sees what others change", async () => {
  const it = await withDocs();
  const [file, session] = ["/memory/docs/guide/a.md", await it.create({ settings: WRITABLE })];
  expect(await it.told(session, write(file, "blind"), read(file))).toMatchObject(
    [/not seen/, /alpha/].map((words) => expect.stringMatching(words)),
  );
  await it.memories.write("docs", "guide/a.md", "alpha\ngamma\n");
  const told = await it.told(
    session,
    edit(file, "alpha", "A"),
    write(file, "A"),
    read(file),
    edit(file, "alpha", "A"),
  );
  expect(told).toMatchObject(
    [/has changed/, /has changed/, /gamma/, /Made 1/].map((words) => expect.stringMatching(words)),
  );
  expect(await it.stored("guide/a.md")).toBe("A\ngamma\n");

  await it.memories.remove("docs", "guide");
  await it.memories.write("docs", "guide", "now a file");
  expect(await it.told(session, list("/memory/docs"))).toEqual([expect.stringContaining("file 10 guide")]);
});

test("of sessions that edit one file at once, each is either stored or told", async () => {
  const it = await withDocs();
  const words = ["one", "two", "three", "four"];
  await it.memories.write("docs", "list", words.join("\n"));
  const sessions = await Promise.all(words.map((name) => it.create({ name, settings: WRITABLE })));
  it.replies.push(...words.map((word) => edit("/memory/docs/list", word, "done")));
  await Promise.all(sessions.map((session) => session.run("the task")));
  const settled = it.data("tool.completed");
  const made = settled.filter(({ success }) => success).length;
  expect((await it.stored("list")).match(/done/g)).toHaveLength(made);
  expect(it.data("memory.written")).toHaveLength(made);
  expect(settled.filter(({ error }) => error?.includes("has changed"))).toHaveLength(words.length - made);
});

test("mounts are fixed at creation, and one whose memory has gone says so", async () => {
  const it = await withDocs();
  await (await it.create({ settings: WRITABLE })).close();
  await it.memories.update("docs", { name: "renamed" });
  await it.memories.create({ name: "docs" });
  for (const settings of [{ memories: [] }, { subjectMemories: "off" }] as Settings[])
    await expect(it.engine.openSession("main", { settings })).rejects.toThrow("keeps the memories");
  const session = await it.engine.openSession("main", { settings: WRITABLE });
  expect(await it.told(session, read("/memory/docs/guide/a.md"))).toEqual([expect.stringContaining("alpha")]);

  const tries = [
    list("/memory/docs"),
    write("/memory/docs/b", "x"),
    call("grep_files", { pattern: "a", path: "/memory" }),
  ];
  await it.memories.archive("renamed");
  expect(await it.told(session, ...tries)).toEqual(
    Array(3).fill(expect.stringContaining("has been archived")),
  );
  await it.memories.delete("renamed");
  expect(await it.told(session, ...tries)).toEqual(
    Array(3).fill(expect.stringContaining("has been deleted")),
  );
});

test("the stores of an agent and a user follow their owners, and nobody else", async () => {
  const it = await withDocs();
  const as = (name: string, agent: string, user: string) =>
    it.create({ name, settings: { budgetSubjects: { agent, user }, subjectMemories: "read_write" } });
  const first = await as("first", "helper", "ada");
  expect(await it.told(first, list("/memory/user"))).toEqual([expect.stringContaining("empty")]);
  expect(await it.memories.list()).toHaveLength(1);
  await it.told(first, write("/memory/agent/a", "of the agent"), write("/memory/user/a", "of ada"));
  const reads = [read("/memory/agent/a"), read("/memory/user/a")];
  expect(await it.told(await as("second", "helper", "bob"), ...reads)).toEqual(
    [/of the agent/, /not exist/].map((words) => expect.stringMatching(words)),
  );
  expect(await it.told(await as("third", "other", "ada"), ...reads)).toEqual(
    [/not exist/, /of ada/].map((words) => expect.stringMatching(words)),
  );

  const { id } = await it.memories.get("user:ada");
  await expect(it.create({ settings: { memories: [{ memory: id }] } })).rejects.toThrow(
    "only in its own sessions",
  );
  await it.memories.delete(id);
  await expect(it.memories.create({ id, name: "trap" })).rejects.toThrow("choose another");
  await it.told(await it.create({ settings: { subjectMemories: "off" } }), list("."));
  expect(it.requests.at(-1)?.system).not.toContain("/memory");
});

test("the user's store is writable only if the operator says so, which a resume may do", async () => {
  const it = await withDocs();
  const session = await it.create({ settings: { budgetSubjects: { agent: "helper" } } });
  await it.told(session, write("/memory/agent/a", "a"), write("/memory/user/a", "a"));
  await session.close();
  const opened = await it.engine.openSession("main", { settings: { subjectMemories: "read_write" } });
  await it.told(opened, write("/memory/user/a", "a"));
  expect(it.data("tool.completed").map(({ cause, status }) => cause ?? status)).toEqual([
    "finished",
    "read_only_mount",
    "finished",
  ]);
});

test("a subagent has its parent's mounts", async () => {
  const it = await withDocs();
  const session = await it.create({ settings: { memories: [{ memory: "docs" }] } });
  await it.memories.update("docs", { name: "renamed" });
  await session.close();
  const parent = await it.engine.openRuntime("main");
  const spec = { child_id: `session_${"0".repeat(32)}`, model: parent.deps.plan.setup.model };
  const { config, setup } = await planSubagent(parent.deps, { ...spec, workspace: "shared" });
  expect(config.mounts).toMatchObject([
    { memory: it.docs.id, access: "read_only" },
    { path: "/memory/user" },
  ]);
  expect(setup.system).toContain("/memory/docs");
});

test("a mount that cannot work is refused before anything is stored", async () => {
  const it = await withDocs();
  it.write("src/a", "");
  await it.memories.archive((await it.memories.create({ name: "old" })).id);
  const cases: [Settings["memories"], string][] = [
    [[{ memory: "none" }], 'no memory "none"'],
    [[{ memory: "old" }], "is archived"],
    [[{ memory: "docs", path: "src" }], "would hide"],
    [[{ memory: "docs", path: "/workspace" }], "would hide"],
    [[{ memory: "docs", path: "../x" }], 'has ".."'],
    [[{ memory: "docs", path: "/memory/user/x" }], "overlaps /memory/user"],
    [[{ memory: "docs" }, { memory: "docs", path: "/memory/docs/in" }], "overlaps /memory/docs"],
  ];
  for (const [memories, words] of cases)
    await expect(it.create({ settings: { memories } })).rejects.toThrow(words);
  it.write(".lawful/settings.json", JSON.stringify(WRITABLE));
  await expect(it.create()).rejects.toThrow('a project may not set "memories"');
  expect(await it.engine.sessions()).toEqual([]);
  for (const name of ["", "a/b", "..", "user:x", "mem_1", " a"])
    await expect(it.memories.create({ name })).rejects.toThrow("a memory's name");
});

test("a name with a decomposed accent is reached when it is typed composed", async () => {
  const it = await withDocs();
  await it.memories.write("docs", "cafe\u0301/menu", "old");
  const [file, session] = ["/memory/docs/caf\u00e9/menu", await it.create({ settings: WRITABLE })];
  expect((await it.told(session, read(file), write(file, "new")))[0]).toContain("1|old");
  expect(await it.stored("cafe\u0301/menu")).toBe("new");
});
