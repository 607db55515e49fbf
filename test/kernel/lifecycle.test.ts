import { spawn } from "node:child_process";
import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import type { Transport } from "../../engine/adapters/process/transport.ts";
import { PYTHON_ARGUMENTS, runtimeSources } from "../../engine/features/python/bootstrap.ts";
import { isAlive, scratchFolder, until } from "../support/project.ts";
import { PYTHON, rig, WIRE } from "./rig.ts";

/** Runs the kernel's command, as "$@", in this script. */
const wrapped = (script: string) => (local: Transport) => ({
  launch: (argv, env) => local.launch(["sh", "-c", script, "sh", ...argv], env),
});

test("a kernel that dies fails its cell with the cause, and the next is told what was lost", async () => {
  const it = rig();
  const child = Number(await it.shows("import os; total = 1\nint(bash('sleep 600 & echo $!'))"));
  expect(await it.cell("print('last words'); os._exit(1)")).toMatchObject({
    text: "last words\n",
    error: "The kernel exited with code 1. The next cell starts a new one.",
  });
  expect(isAlive(child)).toBe(false);

  const killed = await it.cell("import os; os.kill(os.getpid(), 9)");
  expect(killed.warnings).toMatch(
    /the last one exited with code 1\. There is no snapshot.* Lost: os, total\.$/,
  );
  expect(killed.error).toContain("was killed by SIGKILL");

  const stubborn = it.beginCell(
    "import ctypes; print('go')\nwhile True:\n try: ctypes.PyDLL(None).system(b'sleep 600')\n except: pass",
  );
  await stubborn.prints("go");
  stubborn.work.kill();
  expect((await stubborn.done).error).toContain("was killed, as a cancelled cell did not stop");
  expect(await it.cell("2")).toMatchObject({ text: "2", warnings: expect.stringContaining("did not stop") });
});

test("with no host at all, closing stdin ends a cell that holds the GIL, and its commands", async () => {
  const cwd = scratchFolder();
  const child = spawn(PYTHON, PYTHON_ARGUMENTS, { cwd });
  onTestFinished(() => void child.kill("SIGKILL"));
  let stdout = "";
  child.stdout.on("data", (chunk) => (stdout += chunk));
  const send = (message: object) => child.stdin.write(`${JSON.stringify(message)}\n`);
  send(runtimeSources());
  await until("it says hello", () => stdout.includes("hello"));
  const code = `import ctypes, os, subprocess
pids = [os.getpid(), subprocess.Popen(["sleep", "600"]).pid, int(bash("sleep 600 & echo $!"))]
ctypes.PyDLL(None).system(f"echo {pids} > new; mv new pids; sleep 600".encode())`;
  send({ op: "cell", id: "q1", number: 1, code });
  await until("it asks", () => stdout.includes("bash.admit"));
  send({ op: "reply", id: "r1", status: "duplicate" });
  send({ op: "reply", id: "r1", status: "ok", value: null });
  await until("it reports the end", () => stdout.includes("bash.end"));
  send({ op: "reply", id: "r2", status: "ok", value: null });
  await until("the cell runs", () => fs.existsSync(`${cwd}/pids`));
  const pids = [child.pid, ...JSON.parse(fs.readFileSync(`${cwd}/pids`, "utf8"))];
  expect(pids.map(isAlive)).toEqual([true, true, true, true]);
  child.stdin.end();
  await until("all are gone", () => !pids.some(isAlive));
});

test("a kernel whose directory is gone says so", async () => {
  const it = rig();
  fs.rmdirSync(it.cwd);
  expect((await it.cell("1")).error).toMatch(/working directory .* does not exist/);
});

test("a banner is skipped, and a start that fails says why", async () => {
  const it = rig({ transport: wrapped('printf "Welcome\\n{no line end"; exec "$@"') });
  expect(await it.shows("1")).toBe("1");

  const old = `exec "$1" -c "import sys; sys.version_info = (3, 8, 1); exec(sys.argv[1])" "$4"`;
  const failures = [
    [{ transport: wrapped(old) }, /exited with code 1.*needs Python 3.10 or later, and this is 3.8/],
    [{ transport: () => ({ python: "/no/python" }) }, /did not start: it could not be run.*ENOENT/],
    [
      { transport: wrapped("echo Password: >&2; cat >/dev/null"), timeouts: { start: 100 } },
      /no answer within 0.1 s, having written "Password:"/,
    ],
  ] as const;
  for (const [options, words] of failures) {
    await it.resume(options, AbortSignal.abort());
    expect((await it.cell("1")).error).toMatch(words);
  }
});

test("each refused frame gets one reply and has no effect, and a fault replaces the kernel", async () => {
  const it = rig();
  const refused = await it.cell(`${WIRE}import json, os, queue
replies, settle = queue.Queue(), fs._host.settle
fs._host.settle = replies.put
def ask(id, padding="", **fields):
    wire.send(json.dumps({"event": "request", "id": id, **fields, "padding": padding}).encode() + b"\\n")
    reply = replies.get()
    print(reply["id"], reply["status"], reply.get("reason"))
write = lambda name: {"type": "fs.write", "arguments": {"cwd": os.getcwd(), "path": name, "content": ""}}
ask("a", **write("first")); ask("a", **write("second")); ask("b", "x" * 2**25, **write("third"))
ask("c"); ask("d", type="constructor"); ask("e", type="fs.read")
wire.send(b'{"event":"stream","data":"' + b"A" * 2**25 + b'"}\\n')
os.listdir(), replies.qsize()`);
  expect(refused.text.split("\n")).toEqual([
    ...["a ok None", "a duplicate duplicate", "b error too_large", "c error no_type", "d error unserved"],
    ...["e error invalid", "(['first'], 0)"],
  ]);
  expect(refused.frames).toMatchObject({ count: 4, fault: null });
  expect(refused.warnings).toMatch(/duplicate.*too_large.*no_type.*unserved.*output was dropped/s);

  await it.shows(`import threading, time
def between():
    while not os.path.exists("go"): time.sleep(0.005)
    ask("f"); open("asked", "w").close()
threading.Thread(target=between).start()`);
  fs.writeFileSync(it.at("go"), "");
  await until("it has asked between cells", () => fs.existsSync(it.at("asked")));
  const faulty = await it.cell("wire.send(b'\\xff\\n'); time.sleep(600)");
  expect(faulty.frames).toMatchObject({ count: 1, fault: { isUtf8: false } });
  expect(faulty.error).toContain("protocol fault (not_utf8)");
  expect((await it.cell("1")).warnings).toContain("protocol fault (not_utf8)");
});
