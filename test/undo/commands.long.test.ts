// The built commands: through crashes, on another machine, at a terminal, through a server, and on PostgreSQL.
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import { inflateRawSync } from "node:zlib";
import { expect, test } from "vitest";
import { serving } from "../server/process.ts";
import { served } from "../server/support.ts";
import { awaitFile, bash } from "../support/commands.ts";
import { describeOnPostgres } from "../support/postgres.ts";
import { COMMAND, project, set, until } from "../support/project.ts";
import { say } from "../support/strict-provider.ts";
import { copyOf, gitApply, treeOf } from "./support.ts";

const KILLER = new URL("../support/kill-at-step.mjs", import.meta.url).href;
const DONE = say("Done.");

test("an undo that is killed half way is finished by the next, and can still be undone", async () => {
  const change = bash("echo 1 > a; rm -r d; echo file > d; rm e; mkdir e; touch e/new");
  const it = await project([change, DONE], { a: "0", "d/f": "0", e: "0" });
  const before = treeOf(it.cwd);
  (await it.run()).exits(0);
  const after = treeOf(it.cwd);
  const engine = await (await import("../../engine/index.ts")).openEngine({ home: it.home, env: it.env });
  let halfWay = 0;
  for (let step = 1; ; step += 3) {
    const env = { NODE_OPTIONS: `--import=${KILLER}`, KILL_AT_STEP: `${step}`, KILL_UNDER: it.cwd };
    const [{ events: start }] = await engine.sessions();
    if ((await it.start(["undo", "main"], env).done).code === 0) break;
    halfWay += Number(it.read("a") === "0" && !it.exists("d/f"));
    // Every other time, the killed undo is itself undone.
    if (step % 2 === 1)
      expect([(await engine.undo("main")).ok, treeOf(it.cwd)], `step ${step}`).toEqual([true, before]);
    expect([(await engine.undo("main", { to: start })).ok, treeOf(it.cwd)], `step ${step}`).toEqual([
      true,
      after,
    ]);
  }
  await engine.close();
  expect([halfWay > 0, treeOf(it.cwd)]).toEqual([true, before]);
  await it.replaysClean();
}, 120_000);

test("an undo covers a call that a crash cut", async () => {
  const it = await project([bash(`rm a; echo $$ > pid; ${awaitFile("../go")}`), DONE], { a: "0" });
  const { child, done } = it.begin();
  await it.pidIn("pid");
  child.kill("SIGKILL");
  it.write("../go", "");
  await done;
  expect((await it.lawful("diff", "main")).exits(1).stderr).toContain("cut by a crash");
  (await it.lawful("undo", "main")).exits(0);
  expect(Object.keys(treeOf(it.cwd))).toEqual(["a"]);
  (await it.resume()).exits(0);
  expect(it.provider.requests.at(-1)?.userTexts.join()).toContain('"a": put back');
  await it.replaysClean();
});

test("an export carries the changes to a machine without git, with secrets masked", async () => {
  const [old, passed] = ["old-secret-0123456789", "passed-secret-0123456789"];
  const it = await project(
    [bash("echo two >> a"), bash('cp .env copy; echo "$MY_TOKEN" > "n-$MY_TOKEN"; echo X=1 > .env'), DONE],
    { a: "one\n", ".env": `API_KEY=${old}\n`, untouched: "not exported" },
  );
  const copy = copyOf(it.cwd);
  Object.assign(it.env, { MY_TOKEN: passed });
  const [first] = (await it.run(...set({ passEnv: ["MY_TOKEN"] })))
    .exits(0)
    .lines.filter(({ type }) => type === "tool.completed");
  const unset = await it.start(["export", "main", "--changes"], { MY_TOKEN: undefined }).done;
  expect([unset.exits(2).stdout, unset.stderr]).toEqual(["", expect.stringContaining("MY_TOKEN")]);
  const exported = (await it.lawful("export", "main", "--changes")).exits(0);
  const objects = exported.lines.filter(({ type }) => type === "object");
  const contents = objects.map(({ base64 }) => inflateRawSync(Buffer.from(base64, "base64")));
  expect(exported.stdout + contents.join()).not.toMatch(/secret-0123456789|not exported/);

  const there = await project([], {
    "run.jsonl": exported.stdout,
    "plain.jsonl": (await it.lawful("export", "main")).stdout,
  });
  there.env.PATH = "";
  expect((await there.lawful("diff", "plain.jsonl")).exits(2).stderr).toContain("--changes");
  there.write("forged.jsonl", exported.stdout.replace(objects.at(-1).base64, objects[0].base64));
  (await there.lawful("diff", "forged.jsonl")).exits(2);
  const early = (await it.lawful("diff", "main", "--to", `${first.sequence}`)).stdout;
  for (const source of ["run.jsonl", "main"]) {
    if (source === "main") (await there.lawful("import", "run.jsonl", "--cwd", ".")).exits(0);
    const { stdout } = (await there.lawful("diff", source)).exits(0);
    expect(stdout).toMatch(/^@@.*DO NOT APPLY.*\+API_KEY=\[key hidden\]/s);
    expect(gitApply(copy, stdout).status).not.toBe(0);
    expect((await there.lawful("diff", source, "--to", `${first.sequence}`)).stdout).toBe(early);
    const { lines } = (await there.lawful("blame", source, "a", "--json")).exits(0);
    expect(lines.map(({ tool_call_id }) => tool_call_id)).toEqual([null, first.data.tool_call_id]);
    expect((await there.lawful("show", source, "--diff")).exits(0).stdout).toMatch(
      /changed by bash.*\n.*modified a\n[^±]*\+two/,
    );
  }
  expect((await there.lawful("undo", "main")).exits(2).stderr).toContain("not here");
  (await there.lawful("replay", "run.jsonl")).exits(0);
}, 90_000);

test("a pipe gets a diff's control characters, and a terminal gets them as text", async () => {
  const it = await project([bash("printf 'x\\033[2Jy\\r\\n' > a; printf '\\0' > b"), DONE]);
  (await it.run()).exits(0);
  const options = { cwd: it.cwd, env: { ...it.env, NO_COLOR: "1" }, encoding: "utf8" } as const;
  expect(execFileSync(process.execPath, [COMMAND, "diff", "main"], options)).toContain("+x\x1b[2Jy\r\n");
  const { stdout } = spawnSync(
    "script",
    ["-qec", `${process.execPath} ${COMMAND} diff main`, "/dev/null"],
    options,
  );
  expect(stdout).toMatch(/\+x\^\[\[2Jy\^M.*\(binary\)/s);
});

/** Without capabilities, modes bind root too. */
const UNPRIVILEGED = ["--dev-bind", "/", "/", "--cap-drop", "ALL"];

test.skipIf(spawnSync("bwrap", [...UNPRIVILEGED, "true"]).status !== 0)(
  "diff reads a read-only home, and undo empties and fills read-only folders",
  async () => {
    const change = bash("chmod 755 old; rm -r old; mkdir -p new/in; touch new/in/f; chmod -R a-w new");
    const it = await project([change, DONE], { "old/f": "0" });
    fs.chmodSync(it.at("old"), 0o555);
    const before = treeOf(it.cwd);
    (await it.run()).exits(0);
    const lawful = (mounts: string[], command: string) =>
      execFileSync("bwrap", [...UNPRIVILEGED, ...mounts, process.execPath, COMMAND, command, "main"], {
        env: it.env,
        encoding: "utf8",
      });
    expect(lawful(["--ro-bind", it.home, it.home], "diff")).toContain("+++ /dev/null");
    lawful([], "undo");
    expect(treeOf(it.cwd)).toEqual(before);
    fs.chmodSync(it.at("old"), 0o755);
  },
);

test.skipIf(spawnSync("bwrap", [...UNPRIVILEGED, "true"]).status !== 0)(
  "neither diff nor undo claims to be whole once a folder has been unreadable",
  async () => {
    const it = await project([], { "d/f": "0" });
    const lawful = (...args: string[]) =>
      spawnSync("bwrap", [...UNPRIVILEGED, process.execPath, COMMAND, ...args], {
        env: it.env,
        cwd: it.cwd,
        encoding: "utf8",
      });
    it.write(
      "../script.json",
      JSON.stringify([
        { calls: [{ name: "bash", arguments: { command: "echo 1 > d/f; chmod 0 d" } }] },
        { text: "Done." },
      ]),
    );
    lawful("run", "go", "--name", "main", "--model", "script/../script.json", "--set", "sandbox=off");
    fs.chmodSync(it.at("d"), 0o755);
    it.write("../export.jsonl", lawful("export", "main", "--changes").stdout);
    for (const { status, stdout, stderr } of [lawful("diff", "../export.jsonl"), lawful("undo", "main")])
      expect([status, stdout + stderr]).toEqual([1, expect.stringMatching(/became unreadable.*: d$/m)]);
  },
);

test("the routes give the patch's bytes, the hunks and the blame, and undo", async () => {
  const { daemon, cwd, read } = await served([bash("printf 'two\\r\\n' >> a"), DONE], { a: "one\n" });
  const route = `/sessions/${(await daemon.api("POST", "/sessions", { cwd })).body.id}`;
  await daemon.api("POST", `${route}/messages`, { message: { content: [{ type: "text", text: "go" }] } });
  await until("the turn ends", async () => (await daemon.api("GET", `${route}/result`)).status === 200);
  const { text, headers } = await daemon.api("GET", `${route}/diff`);
  expect([text, headers.get("lawful-complete")]).toEqual([expect.stringContaining(" one\n+two\r\n"), "true"]);
  expect((await daemon.api("GET", `${route}/changes`)).body.files).toMatchObject([
    { path: "a", change: "modified" },
  ]);
  expect((await daemon.api("GET", `${route}/blame?path=a`)).body.data).toMatchObject([
    { by: null },
    { by: "call" },
  ]);
  expect((await daemon.api("GET", `${route}/blame?path=../b`)).status).toBe(400);
  expect(await (await daemon.app.request(`/api/v1${route}/export?changes=true`)).text()).toContain(
    '"type":"object"',
  );
  expect([(await daemon.api("POST", `${route}/undo`)).body.ok, read("a")]).toEqual([true, "one\n"]);
});

async function throughAServer(database?: string) {
  const it = await project([bash("echo 1 >> a"), bash("echo 2 >> a"), DONE], { a: "0\n" });
  if (database) Object.assign(it.env, { LAWFUL_DATABASE_URL: database });
  const server = await serving(it);
  const worker = database && it.start(["worker"]);
  const id = await server.begin();
  await server.reaches(id, "turn.completed");
  const [, { sequence }] = (await it.lawful("blame", id, "a", "--json")).exits(0).lines;
  it.write("a", "mine");
  expect((await it.lawful("rewind", id, "--to", `${sequence + 1}`, "--files")).exits(1).stderr).toContain(
    '"a"',
  );
  (await it.lawful("rewind", id, "--to", `${sequence + 1}`, "--files", "--force")).exits(0);
  expect((await it.lawful("diff", id)).exits(0).stdout).toMatch(/ 0\n\+1\n$/);
  expect((await it.lawful("undo", id, "--force", "--json")).exits(0).last).toMatchObject({ restored: ["a"] });
  expect(it.read("a")).toBe("0\n");
  (await it.lawful("replay", id)).exits(0);
  if (worker) worker.child.kill("SIGKILL");
  return it;
}

test("the commands reach a session that a server holds", async () => {
  expect(fs.existsSync(`${(await throughAServer()).home}/journal.db`)).toBe(true);
}, 60_000);

describeOnPostgres("undo on PostgreSQL", (server) => {
  test("the commands reach a session that a worker holds", async () => {
    expect(fs.existsSync(`${(await throughAServer(await server.newDatabase())).home}/journal.db`)).toBe(
      false,
    );
  }, 90_000);
});
