// Undo, rewind with files, diff and blame, through the library.
import { execFileSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { openEngine } from "../../engine/index.ts";
import { agents, isolated, ROOT_TASK, spawn, subagentProject } from "../subagents/support.ts";
import { bash } from "../support/commands.ts";
import { heldTool, library } from "../support/library.ts";
import { call, type Script, say, together } from "../support/strict-provider.ts";
import { treeOf } from "./support.ts";

const DONE = say("Done.");

function readerOf({ home, env }: { home: string; env: NodeJS.ProcessEnv }) {
  const opening = openEngine({ home, env });
  onTestFinished(async () => (await opening).close());
  return opening;
}

async function ran(script: Script, setup = "echo 0 > a", settings = {}) {
  const it = await library(script);
  const sh = (command: string) => execFileSync("bash", ["-ec", command], { cwd: it.cwd });
  sh(setup);
  const session = await it.create({ settings });
  await session.run("the task");
  const ends = () =>
    it.events.filter(({ type }) => type === "tool.completed").map(({ sequence = 0 }) => sequence);
  return { ...it, sh, session, ends, reader: await readerOf(it) };
}

test("the model is told which files an undo took back, and a second undo has nothing to do", async () => {
  const it = await ran([bash("echo 1 > a; echo new > b"), DONE, DONE]);
  expect(await it.session.undo()).toMatchObject({ ok: true, restored: ["a"], removed: ["b"] });
  expect(it.data("files.changed").map(({ by }) => by)).toEqual(["call", "undo"]);
  it.write("a", "mine");
  expect(await it.session.undo()).toMatchObject({ ok: true, restored: [], redo_to: null });
  await it.session.run("more");
  expect(it.requests.at(-1)?.userTexts.join()).toMatch(/ran undo.*"a": put back\n- "b": removed/s);
  expect([it.read("a"), (await it.audit()).findings]).toEqual(["mine", []]);
});

test("an edit between two turns is a conflict, and what force replaces comes back when the undo is undone", async () => {
  const it = await ran([bash("echo 1 >> a"), DONE, bash("echo 2 >> a; touch b"), DONE]);
  it.sh("echo mine >> a; echo mine > own");
  await it.session.run("more");
  const latest = treeOf(it.cwd);
  expect(await it.session.undo()).toMatchObject({ ok: false, conflicts: ["a"], removed: [] });
  expect(treeOf(it.cwd)).toEqual(latest);
  const diff = await it.reader.diff("main");
  expect([diff.files.map(({ path }) => path), diff.warnings]).toEqual([
    ["a", "b"],
    [expect.stringMatching(/outside.*: a$/)],
  ]);
  expect((await it.reader.blame("main", "a")).map(({ by }) => by)).toEqual([null, "call", null, "call"]);

  it.sh("echo later >> a");
  const { redo_to } = await it.session.undo({ force: true });
  expect([it.read("a"), it.read("own"), it.exists("b")]).toEqual(["0\n", "mine\n", false]);
  expect((await it.session.undo({ to: redo_to ?? 0 })).ok).toBe(true);
  expect(it.read("a")).toBe("0\n1\nmine\n2\nlater\n");
  expect((await it.reader.blame("main", it.at("a"))).map(({ by }) => by)).toEqual([
    null,
    "call",
    null,
    "call",
    null,
  ]);
});

test("an undo writes through no link, even when forced, and replaces a link that the session made", async () => {
  const it = await ran(
    [bash("echo 1 > d/f; rm -r e; ln -s ../elsewhere e; ln -sf ../elsewhere/f g"), DONE],
    "mkdir d e ../elsewhere; echo 0 | tee d/f e/f g; echo theirs > ../elsewhere/f",
  );
  it.sh("rm -r d; ln -s ../elsewhere d");
  expect((await it.session.undo()).conflicts).toEqual(["d/f"]);
  const forced = await it.session.undo({ force: true });
  expect(forced).toMatchObject({ ok: false, restored: ["e", "e/f", "g"], failures: [{ path: "d/f" }] });
  expect([it.read("../elsewhere/f"), it.read("e/f"), it.read("g")]).toEqual(["theirs\n", "0\n", "0\n"]);
});

test("ignored files stay, with their folders, unless the session's record covers them", async () => {
  const it = await ran(
    [
      bash("mkdir new; echo x | tee new/code new/cache.o out.log; : > .gitignore; echo '*.o' > .gitignore"),
      bash("echo '*.log' >> .gitignore"),
      call("write_file", { path: "made.o", content: "x" }),
      DONE,
    ],
    "printf '*.o\\nprivate\\n' > .gitignore; echo mine > private",
  );
  await it.session.close();
  expect(await it.engine.undo("main")).toMatchObject({
    ok: true,
    removed: ["made.o", "new/code", "out.log"],
  });
  expect(Object.keys(treeOf(it.cwd)).sort()).toEqual([".gitignore", "new", "new/cache.o", "private"]);
});

test("an undo names an ignored file that a command deleted, which no checkpoint holds", async () => {
  const it = await ran(
    [bash("rm d/key.o"), DONE],
    "mkdir d; touch d/key.o d/kept.o; echo '*.o' > .gitignore",
  );
  expect((await it.session.undo()).warnings).toEqual([
    expect.stringMatching(/cannot come back.*: d\/key.o$/),
  ]);
});

test("a file that is too large to keep is neither deleted nor patched, and is named", async () => {
  const it = await ran([bash("truncate -s 300M large; echo 1 > a"), DONE]);
  expect(await it.reader.diff("main")).toMatchObject({
    complete: false,
    warnings: [expect.stringContaining("large")],
  });
  const undone = await it.session.undo({ force: true });
  expect(undone).toMatchObject({ ok: false, restored: ["a"], failures: [{ path: "large" }] });
  expect(it.exists("large")).toBe(true);
});

test("without checkpoints, undo and diff say so", async () => {
  const it = await ran([bash("echo 1 > a"), DONE], undefined, { checkpoints: false });
  await expect(it.session.undo()).rejects.toThrow("ran without checkpoints");
  expect((await it.reader.diff("main")).complete).toBe(false);
});

test("rewind with files takes both back, and with a conflict neither", async () => {
  const it = await ran([bash("echo 1 >> a"), bash("echo 2 >> a"), DONE, DONE]);
  const [first] = it.ends();
  expect((await it.reader.diff("main", { from: first })).files[0].hunks[0].lines).toEqual([" 0", " 1", "+2"]);
  it.write("a", "mine");
  await expect(it.session.rewind(first, { files: true })).rejects.toMatchObject({ code: "conflict" });
  expect(it.data("session.rewound")).toEqual([]);
  const { files } = await it.session.rewind(first, { files: true, force: true });
  expect([files?.restored, it.read("a")]).toEqual([["a"], "0\n1\n"]);
  await it.session.resume();
  expect([it.results().length, (await it.audit()).findings]).toEqual([1, []]);
});

test("an undo is refused while a turn runs, and so are bad options", async () => {
  const held = heldTool();
  const it = await library([call("held"), DONE]);
  const session = await it.create({ tools: [held.tool] });
  const result = session.run("the task");
  await held.started;
  await expect(session.undo()).rejects.toMatchObject({ code: "conflict" });
  held.end("ok");
  await result;
  await expect(session.undo({ to: 999 })).rejects.toThrow("has no event 999");
  await expect(session.undo({ forced: true } as object)).rejects.toThrow("force");
});

test("blame follows shared and isolated subagents to their calls, and undo takes their work back", async () => {
  const lines = Array.from({ length: 12 }, (_, index) => `${index + 1}\n`).join("");
  const it = await subagentProject(
    {
      [ROOT_TASK]: [
        together(spawn("near"), agents("collect")),
        together(isolated("far"), bash("sed -i s/^1$/parent/ f"), agents("collect")),
        DONE,
      ],
      near: [bash("sed -i s/^6$/near/ f"), bash("sed -i s/^7$/nearer/ f"), DONE],
      far: [bash("sed -i s/^12$/far/ f; touch g"), DONE],
    },
    { f: lines },
  );
  await it.run();
  const reader = await readerOf(it);
  const [near, far] = it.data("child.spawned").map(({ child_id }) => child_id);
  const callOf = (word: string) =>
    it.anywhere("tool.started").find((data) => JSON.stringify(data).includes(`/${word}/`)).tool_call.id;
  const written = (await reader.blame("main", "f")).filter(({ by }) => by !== null);
  expect(written.map(({ text }) => text)).toEqual(["parent", "near", "nearer", "far"]);
  expect(written.slice(1)).toMatchObject([
    { session_id: near, tool_call_id: callOf("near") },
    { session_id: near, tool_call_id: callOf("nearer") },
    { session_id: far, tool_call_id: callOf("far") },
  ]);
  await expect(reader.undo(near)).rejects.toThrow("is a subagent");
  expect((await it.engine.undo("main")).ok).toBe(true);
  expect([it.read("f"), it.exists("g")]).toEqual([lines, false]);
  await it.allReplayClean();
});

test("undo takes back the ignored files that subagents' file tools and hand-backs wrote", async () => {
  const write = (path: string) => call("write_file", { path, content: "new" });
  const it = await subagentProject(
    {
      [ROOT_TASK]: [
        together(spawn("near"), agents("collect")),
        together(isolated("far"), agents("collect")),
        DONE,
      ],
      near: [call("read_file", { path: "a.log" }), write("a.log"), write("out/near"), DONE],
      far: [write("b.log"), write("gen/far"), DONE],
    },
    { ".gitignore": "*.log\nout\ngen\n", "a.log": "mine", "out/mine": "", "gen/mine": "" },
  );
  const before = treeOf(it.cwd);
  await it.run();
  const { files } = await (await readerOf(it)).diff("main");
  expect(files.map(({ path }) => path)).toEqual(["a.log", "b.log", "gen/far", "out/near"]);
  expect([(await it.engine.undo("main")).ok, treeOf(it.cwd)]).toEqual([true, before]);
  await it.allReplayClean();
});

test("an undo with nothing to do says how to get back the edits that a later turn reset", async () => {
  const it = await ran([bash("echo 1 > a"), DONE, bash("echo 0 > a"), DONE]);
  it.sh("echo mine >> a");
  await it.session.run("reset it");
  const to = Number(/--to (\d+) brings back: a$/.exec((await it.session.undo()).warnings.join())?.[1]);
  expect([(await it.session.undo({ to })).ok, it.read("a")]).toEqual([true, "1\nmine\n"]);
});
