import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { library } from "../support/library.ts";

import { call, say } from "../support/strict-provider.ts";
import { PYTHON } from "./rig.ts";

const cell = (code: string) => call("python", { code });
const PATH = `${path.dirname(PYTHON)}:${process.env.PATH}`;
const nested = (calls) => calls.filter((data) => data.parent_call_id !== undefined);

test("each command and file request of a cell is journaled as a call, and the model sees none", async () => {
  const it = await library([
    cell(`import os, threading
@remote
def tag(): return bash("echo remote")
fs.write("sub/a.txt", "one")
os.chdir("sub")
fs.read("a.txt")
thread = threading.Thread(target=bash, args=["echo thread; exit 3"], kwargs={"check": False})
thread.start(); thread.join()
os.chdir("..")
for attempt in [lambda: bash("git push"), lambda: fs.read("none"), lambda: bash("sleep 60", timeout=0.01)]:
    try: attempt()
    except Exception: pass
"done"`),
    call("dyn", { name: "remote/tag" }),
    say("Done."),
  ]);
  it.env.PATH = PATH;
  const result = await (await it.create({ settings: { policy: { denyCommands: ["git push*"] } } })).run("go");

  const [first, second] = it.data("tool.started").filter((data) => !data.parent_call_id);
  const [cellId, dynId] = [first.tool_call.id, second.tool_call.id];
  const starts = nested(it.data("tool.started"));
  expect(
    starts.map(({ tool_call, parent_call_id }) => [tool_call.name, tool_call.arguments, parent_call_id]),
  ).toEqual([
    ["write_file", { path: "sub/a.txt", content: "one" }, cellId],
    ["read_file", { path: "sub/a.txt" }, cellId],
    ["bash", { command: "echo thread; exit 3", cwd: "sub" }, cellId],
    ["read_file", { path: "none" }, cellId],
    ["bash", { command: "sleep 60" }, cellId],
    ["bash", { command: "echo remote" }, dynId],
  ]);
  expect(nested(it.data("tool.completed"))).toMatchObject([
    { success: true },
    { success: true, text: "" },
    { success: false, status: "finished", exit_code: 3, text: "thread\n" },
    { status: "refused", cause: "command_denied", arguments: { command: "git push" } },
    { status: "failed", error: expect.stringContaining("does not exist") },
    { status: "failed", error: "The command was stopped after 0.01 s." },
    { success: true, exit_code: 0 },
  ]);
  expect(it.results()).toEqual(["'done'", "remote\n"]);
  expect(result.changed_files).toEqual([{ path: "sub/a.txt", change: "added" }]);
  expect((await it.audit()).findings).toEqual([]);
});

test("a cell that has become a job still journals its commands, and one ends with its kernel", async () => {
  const waiting =
    'import os, time\nwhile not os.path.exists("go"): time.sleep(0.005)\nbash("kill -9 $PPID; sleep 60")';
  const it = await library([cell(waiting), say("Waiting."), say("Done.")]);
  it.env.PATH = PATH;
  const result = (await it.create()).run("go");
  await it.seen("tool.started");
  it.clock.advance(30_000);
  await it.seen("turn.waiting");
  fs.writeFileSync(path.join(it.cwd, "go"), "");
  expect((await result).status).toBe("answered");
  expect(it.data("tool.completed")).toMatchObject([
    { tool_name: "python", status: "detached", success: null },
    { tool_name: "bash", status: "failed", error: expect.stringContaining("The kernel ended") },
  ]);
  expect((await it.audit()).findings).toEqual([]);
});

test("a git hook that one command of a cell writes is gone before its next", async () => {
  const code = 'bash("echo x > .git/hooks/pre-commit", check=False); bash("ls .git/hooks")';
  const it = await library([cell(code), say("Done.")]);
  it.env.PATH = PATH;
  execFileSync("git", ["init", "-q", "--template=", it.cwd]);
  it.write(".git/hooks/kept", "");
  await (await it.create({ settings: { sandbox: {} } })).run("go");
  expect(nested(it.data("tool.completed")).at(-1).text).toBe("kept\n");
  expect((await it.audit()).findings).toEqual([]);
});

test("the same failing cell ends the run as no progress", async () => {
  const it = await library(() => cell("bash('true'); raise ValueError(object())"));
  it.env.PATH = PATH;
  expect((await (await it.create()).run("go")).reason).toBe("no_progress");
  expect(it.requests).toHaveLength(5);
});
