import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { CheckpointStore } from "../../engine/adapters/checkpoints/store.ts";
import { type Entry, entryAt } from "../../engine/adapters/checkpoints/tree.ts";
import { sha256 } from "../../engine/core/texts.ts";
import { PYTHON } from "../kernel/rig.ts";
import { isolated, ROOT_TASK, spawn, subagentProject } from "../subagents/support.ts";
import { awaitFile, bash } from "../support/commands.ts";
import { library } from "../support/library.ts";
import { project, set, until } from "../support/project.ts";
import { call, say, together } from "../support/strict-provider.ts";

const DONE = say("Done.");
const write = (path: string, content: string) => call("write_file", { path, content });
/** A function among the replies is called when its turn comes. */
const inOrder = (replies) => (_, number: number) =>
  typeof replies[number - 1] === "function" ? replies[number - 1]() : replies[number - 1];
const summaries = (events) =>
  events.map(({ by, changes }) => [by, ...changes.map(({ change, path }) => `${change} ${path}`)].join(" "));

async function inStore<Result>(home: string, use: (store: CheckpointStore) => Result) {
  const store = await CheckpointStore.open(home);
  try {
    return use(store);
  } finally {
    store.close();
  }
}

const contentIn = (home: string, digest: string, file: string) =>
  inStore(home, (store) => store.read((entryAt(store, digest, file) as Entry).hash).toString());

test("a change from outside is kept before the command that destroys it, and so is an ignored file that a tool replaces", async () => {
  const it = await library(
    inOrder([
      bash("echo one > a; echo hidden > out.log"),
      () => {
        it.write("draft", "MINE");
        return together(bash("rm draft"), write("old.log", "new"), write("logs/new.log", ""));
      },
      DONE,
    ]),
  );
  for (const name of [".gitignore", "old.log"]) it.write(name, "*.log\n");
  const result = await (await it.create()).run("go");

  const changed = it.data("files.changed");
  expect(summaries(changed)).toEqual([
    ...["call added a", "outside added draft", "call deleted draft"],
    ...["call modified old.log", "call added logs/new.log"],
  ]);
  const calls = it.data("tool.started").map(({ tool_call }) => tool_call.id);
  expect(changed.flatMap(({ tool_call_id }) => tool_call_id ?? [])).toEqual(calls);
  expect(await contentIn(it.home, changed[2].from, "draft")).toBe("MINE");
  expect(await contentIn(it.home, changed[3].from, "old.log")).toBe("*.log\n");
  expect(result.changed_files.map(({ path }) => path)).toEqual(["a", "logs/new.log", "old.log"]);
  expect((await it.audit()).findings).toEqual([]);
});

test("a run that only reads opens no store, and with checkpoints off no content is kept", async () => {
  const it = await library([call("read_file", { path: "a" }), DONE, bash("echo 2 > a; touch b"), DONE]);
  it.write("a", "private");
  const session = await it.create({ settings: { checkpoints: false } });
  await session.run("read");
  expect(it.exists("../home/checkpoints")).toBe(false);
  expect((await session.run("write")).changed_files).toEqual([
    { path: "a", change: "modified" },
    { path: "b", change: "added" },
  ]);
  expect([
    it.data("checkpoint.taken"),
    await inStore(it.home, (store) => store.has(sha256("private"))),
  ]).toEqual([[], false]);
});

test("a checkpoint that fails stops each writing call and no reading one, until it succeeds", async () => {
  const it = await library(
    inOrder([
      together(bash("rm a"), call("read_file", { path: "a" }), write("b", "")),
      () => {
        fs.rmSync(it.at("../home/checkpoints"));
        return bash("touch c");
      },
      DONE,
    ]),
  );
  it.write("a", "1");
  const session = await it.create();
  it.write("../home/checkpoints", "in the way");
  await session.run("go");
  expect(
    it
      .data("tool.completed")
      .map(({ cause, status }) => cause ?? status)
      .sort(),
  ).toEqual([...["finished", "finished", "no_checkpoint", "no_checkpoint"]]);
  expect(it.requests[1].results[0]).toMatch(/Nothing was run.*checkpoints=false/s);
  expect(fs.readdirSync(it.cwd)).toEqual(["a", "c"]);
  expect((await it.audit()).findings).toEqual([]);
});

test("when the checkpoint after a call fails, the next call is stopped, and a later checkpoint covers the first", async () => {
  const it = await library([bash("touch a"), bash("touch b"), bash("rm a"), bash("true"), DONE]);
  const session = await it.create();
  const { keep } = CheckpointStore.prototype;
  CheckpointStore.prototype.keep = function (...args) {
    if (it.exists("b") && it.requests.length < 4) throw new Error("disk full");
    return keep.apply(this, args);
  };
  await session.run("go").finally(() => Object.assign(CheckpointStore.prototype, { keep }));
  const [, second, third] = it.data("tool.completed");
  expect([third.success, third.error, it.exists("a")]).toEqual([
    false,
    expect.stringContaining("disk full"),
    true,
  ]);
  expect(it.data("files.changed")[1]).toMatchObject({
    tool_call_id: second.tool_call_id,
    late: true,
    changes: [{ path: "b" }],
  });
  expect((await it.audit()).findings).toEqual([]);
});

test("what a call did before a crash cut it is put down to that call", async () => {
  const it = await project([bash(`rm a; ${awaitFile("never")}`), DONE], { a: "precious" });
  const { child, done } = it.begin();
  await until("the file is gone", () => !it.exists("a"));
  child.kill("SIGKILL");
  const [{ tool_call }] = (await done).data("tool.started");
  const [changed] = (await it.resume()).exits(0).data("files.changed");
  expect(changed).toMatchObject({
    tool_call_id: tool_call.id,
    late: true,
    changes: [{ path: "a", change: "deleted" }],
  });
  expect(await contentIn(it.home, changed.from, "a")).toBe("precious");
  await it.replaysClean();
});

test("a cell's own writes are the cell's, and those of its nested calls are theirs", async () => {
  const code =
    'open("own", "w").close()\nfs.write("tool.log", "1")\nbash("touch command")\nopen("last", "w").close()';
  const it = await library([call("python", { code }), DONE]);
  it.env.PATH = `${path.dirname(PYTHON)}:${process.env.PATH}`;
  it.write(".gitignore", "*.log");
  await (await it.create()).run("go");
  const names = new Map(it.data("tool.started").map(({ tool_call }) => [tool_call.id, tool_call.name]));
  expect(
    it
      .data("files.changed")
      .map(({ tool_call_id, changes }) => `${names.get(tool_call_id)} ${changes[0].path}`),
  ).toEqual([...["python own", "write_file tool.log", "bash command", "python last"]]);
  expect((await it.audit()).findings).toEqual([]);
});

test.each([
  ["shared", spawn],
  ["isolated", isolated],
])(
  "a %s subagent has its own checkpoints, and its parent puts the change down to its job",
  async (_, start) => {
    const it = await subagentProject(
      { [ROOT_TASK]: [start("child"), DONE], child: [bash("echo 2 > a"), DONE] },
      { a: "1" },
    );
    await it.run();
    expect(summaries(it.anywhere("files.changed"))).toEqual(["call modified a", "job modified a"]);
    expect(it.data("files.changed")[0].job_id).toBe(it.data("child.spawned")[0].job_id);
    await it.allReplayClean();
  },
);

test("two subagents that write in one directory at once are not blamed for each other", async () => {
  const meet = (own: string, other: string) =>
    bash(`touch ../${own}; ${awaitFile(`../${other}`)}; touch ${own}`);
  const it = await subagentProject({
    [ROOT_TASK]: [together(spawn("one"), spawn("two")), DONE],
    one: [meet("one", "two"), DONE],
    two: [meet("two", "one"), DONE],
  });
  await it.run();
  expect(new Set(it.anywhere("files.changed").map(({ by }) => by))).not.toContain("call");
  await it.allReplayClean();
});

test("what the tests write is theirs, and no changed file of the turn", async () => {
  const it = await project([write("a", "1"), DONE]);
  const run = (await it.run(...set({ verify: "date +%N > coverage" }))).exits(0);
  expect(summaries(run.data("files.changed"))).toEqual([
    "tests added coverage",
    "call added a",
    "tests modified coverage",
  ]);
  expect(run.last.changed_files).toEqual([{ path: "a", change: "added" }]);
  await it.replaysClean();
});

test("an edit from before the first run of the tests is not theirs", async () => {
  const it = await project([write("a", "1"), DONE, DONE]);
  (await it.run()).exits(0);
  it.write("a", "mine");
  const { lines } = await it.resume("test it", ...set({ verify: "touch coverage" }));
  const changes = lines.filter(({ type }) => type === "files.changed").map(({ data }) => data);
  expect(summaries(changes)).toEqual(["outside modified a", "tests added coverage"]);
  await it.replaysClean();
});

test("delete and prune free the contents, except those that a fork still needs", async () => {
  const it = await project([bash("echo shared > a"), bash("echo later > a"), DONE], { a: "first" });
  const { lines } = (await it.run()).exits(0);
  const to = lines.find(({ type }) => type === "tool.completed").sequence;
  (await it.lawful("fork", "main", "--at", String(to), "--name", "fork")).exits(0);
  const held = () =>
    inStore(it.home, (store) => ["first", "shared\n", "later\n"].map((text) => store.has(sha256(text))));
  (await it.lawful("delete", "main")).exits(0);
  expect(await held()).toEqual([true, true, false]);
  const pruned = (await it.lawful("prune", "--older-than", "0s", "--include-unfinished", "--json")).exits(0);
  expect([await held(), pruned.last.checkpoint_bytes > 0]).toEqual([[false, false, false], true]);
  expect(fs.readFileSync(path.join(it.home, "checkpoints/store.db"), "latin1")).not.toContain("shared");
});
