// The kernel under each real transport, from the built command.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, type TestContext, test } from "vitest";
import { library } from "../support/library.ts";
import { set, until } from "../support/project.ts";
import { call, say } from "../support/strict-provider.ts";
import { ALPHA, machineWithUv, NO_UV, UV } from "./install-support/machine.ts";
import { PYTHON } from "./rig.ts";
import { FAR_CWD, loopbackServer, need, overSsh, passThrough, sleeper } from "./transport-support.ts";

const cell = (code: string) => call("python", { code });

/** Each gives the setting, and the sandbox's name for the project. */
const TRANSPORTS = {
  async bubblewrap(context: TestContext, cwd: string) {
    need(context, "bwrap");
    return { transport: "bubblewrap", there: cwd };
  },
  async sh(_: TestContext, cwd: string) {
    return { transport: { ...passThrough(cwd), python: PYTHON }, there: cwd };
  },
  async "env -i"(_: TestContext, cwd: string) {
    const argvPrefix = ["env", "-i", "PATH=/usr/bin:/bin"];
    return { transport: { ...passThrough(cwd), argvPrefix, python: PYTHON }, there: cwd };
  },
  async ssh(context: TestContext, cwd: string) {
    context.skip(!fs.existsSync("/usr/bin/python3"), "the far side needs Python: apt install python3");
    return { transport: (await overSsh(context, cwd)).setting, there: FAR_CWD };
  },
};

const FILES = `import json, os
def reason(path):
    try: return fs.read(path)
    except FsError as error: return error.reason
written = fs.write("note.txt", "one\\n")
fs.edit(written, "one", "two")
@remote
def where(name: str): return os.path.abspath(name)
print(json.dumps({
    "written": written, "opened": open(written).read(), "globbed": fs.glob("*.txt"), "grepped": fs.grep("two"),
    "refused": [reason(path) for path in ("link", "../private", "~/private")],
    "pwd": bash("pwd"), "leaks": [name for name in os.environ if name == "HOST_ONLY" or "API_KEY" in name],
}))`;

describe.each(Object.entries(TRANSPORTS))("under %s", (_, prepare) => {
  test("cells, files, commands and functions work; names outlive a resume, and processes do not", async (context) => {
    const [left, running] = [sleeper(), sleeper()];
    const steps = (job?: string) => [
      cell(FILES),
      call("dyn", { name: "remote/where", arguments: { name: "note.txt" } }),
      cell("open('spinning', 'w').close()\nwhile True: pass"),
      call("jobs", { action: "cancel", id: job }),
      cell("print(open(written).read())"),
      say("Done."),
      cell("print(where('note.txt'))"),
      cell(`bash("${left.command} &"); bash("${running.command}")`),
    ];
    const it = await library(({ raw }, number) => steps(raw.match(/job_[0-9a-f]{32}/)?.[0])[number - 1]);
    it.write("../private", "secret");
    fs.symlinkSync(it.at("../private"), it.at("link"));
    Object.assign(it.env, { HOST_ONLY: "leaked", PATH: `${path.dirname(PYTHON)}:${it.env.PATH}` });
    const { transport, there } = await prepare(context, it.cwd);
    const note = `${there}/note.txt`;

    const session = await it.create({ settings: { transport } });
    const turn = session.run("go");
    await until("the loop spins", () => it.exists("spinning") || it.results().length > 2);
    it.clock.advance(30_000);
    await turn;
    await session.close();
    expect(JSON.parse(it.results()[0] ?? "")).toEqual({
      written: note,
      opened: "two\n",
      globbed: ["note.txt"],
      grepped: [["note.txt", 1, "two"]],
      refused: ["outside", "outside", "outside"],
      pwd: `${there}\n`,
      leaks: [],
    });
    expect(it.results()[1]).toBe(note);
    expect(it.results()[3]).toContain("KeyboardInterrupt");
    expect(it.results()[4]?.trim()).toBe("two");

    const { child, done } = it.start(["resume", "main", "again", "--json"]);
    await until("both commands run", () => left.count() + running.count() === 2);
    expect(it.results()[5]).toContain(`${note}\n`);
    child.kill("SIGKILL");
    await done;
    await until("both are gone", () => left.count() + running.count() === 0);
  });
});

test("under bubblewrap, a cell has the installed packages, and no way out", async (context) => {
  const bwrap = need(context, "bwrap");
  context.skip(UV === undefined, NO_UV);
  const { server, port } = await loopbackServer();
  let connections = 0;
  server.on("connection", () => connections++);
  const it = await machineWithUv([
    cell("import alpha; alpha.VERSION"),
    cell("open(alpha.__file__, 'a')"),
    cell("open('../escaped', 'w').close()"),
    cell(`import socket; socket.create_connection(("127.0.0.1", ${port}))`),
    cell("open('locked.txt', 'a').write('# changed')"),
    say("Done."),
    cell("1"),
    say("Done."),
  ]);
  fs.symlinkSync(bwrap, path.join(it.bin, "bwrap"));
  it.write("locked.txt", ALPHA.locked);
  (await it.install("--requirements", "locked.txt")).exits(0);
  (await it.run(...set({ transport: "bubblewrap" }))).exits(0);
  expect(it.results()[0]).toBe("'1.0'");
  expect(it.results()[1]).toContain("Read-only file system");
  expect(it.results()[3]).toContain("ConnectionRefusedError");
  expect([it.exists("../escaped"), connections]).toEqual([false, 0]);

  it.uvCalls();
  (await it.resume("again")).exits(0);
  expect(it.results()[5]).toMatch(/a file that its sandbox can change.*`lawful kernel install`/);
  expect(it.uvCalls()).toEqual([]);
});

test("the host runs nothing from a venv that the sandbox can write", async (context) => {
  need(context, "bwrap");
  context.skip(!fs.existsSync("/usr/bin/python3"), "it needs the system's Python: apt install python3");
  const prefix = cell("import sys; print(sys.prefix)");
  const it = await library([prefix, say("Done."), prefix, say("Done."), prefix, say("Done.")]);
  execFileSync("/usr/bin/python3", ["-m", "venv", "--without-pip", it.at(".venv")]);
  const [version] = fs.readdirSync(it.at(".venv/lib"));
  const trace = it.at("../ran-on-the-host");
  it.write(`.venv/lib/${version}/site-packages/hook.pth`, `import os; os.system("true >${trace}")\n`);
  for (const name of ["bwrap", "bash", "sh", "cat"])
    fs.writeFileSync(it.at(`.venv/bin/${name}`), `#!/bin/sh\ntrue >${trace}\n`, { mode: 0o755 });
  it.env.PATH = `${it.at(".venv/bin")}:/usr/bin:/bin`;

  const cases = [
    ["/usr", { transport: "bubblewrap" }],
    [it.at(".venv"), { transport: "bubblewrap", kernel: { python: it.at(".venv/bin/python") } }],
    ["/usr", { transport: { ...passThrough(it.cwd), python: "/usr/bin/python3" } }],
  ] as const;
  for (const [index, [expected, settings]] of cases.entries()) {
    await (await it.create({ name: `case-${index}`, settings })).run("go");
    expect([it.results()[0]?.trim(), fs.existsSync(trace)]).toEqual([expected, false]);
  }
});
