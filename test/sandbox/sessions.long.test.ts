// The sandbox around all that a session runs, and over its whole life.
import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { agents, isolated, ROOT_TASK, requestsOf, scriptByTask } from "../subagents/support.ts";
import { COMMAND, follow, until } from "../support/project.ts";
import { call, MODELS, say } from "../support/strict-provider.ts";
import { confined, dial, hostServer, MECHANISMS, processesWith, serve } from "./support.ts";

const bash = (command: string) => call("bash", { command });
const python = (code: string) => call("python", { code });

describe.each(MECHANISMS)("%s", (mechanism) => {
  test("an isolated subagent writes its copy, and neither it nor its own subagent the parent's directory", async (context) => {
    const attempt = (name: string) => bash(`echo 1 > ${name}; echo 1 > "$PARENT/stray-${name}"`);
    const script = scriptByTask({
      [ROOT_TASK]: [
        isolated("child"),
        agents("collect"),
        agents("message", "child", "again"),
        agents("collect"),
        say("done"),
      ],
      child: [
        attempt("a"),
        isolated("grandchild"),
        agents("collect"),
        say("done"),
        attempt("c"),
        say("done"),
      ],
      grandchild: [attempt("b"), say("done")],
    });
    const it = await confined(context, mechanism, script);
    // The parent's directory lies in /tmp, and apart from the homes.
    it.env.PARENT = it.cwd;
    it.env.HOME = it.at("../user");
    await (await it.create()).run(ROOT_TASK);
    expect(fs.readdirSync(it.cwd).sort()).toEqual(["a", "b", "c"]);
    expect(requestsOf(it.requests, "child")[1].results[0]).toContain("The sandbox blocked a write");
  });

  test("Python shares the commands' sandbox, is told what was blocked, and keeps its names over a resume", async (context) => {
    const script = [
      python("kept = 7"),
      say("first"),
      bash(`${serve('0, "127.0.0.1"')}; echo note > $TMPDIR/note`),
      python(
        'import os, socket\nprint(kept, open(os.environ["TMPDIR"] + "/note").read(), socket.create_connection(("127.0.0.1", int(open("port").read()))).recv(3))',
      ),
      python(
        "import multiprocessing, pty\nwith multiprocessing.Pool(1) as pool: print(pool.map(abs, [-1]), os.isatty(pty.openpty()[1]))",
      ),
      python('open("../out", "w")'),
      python('fs.read("../.aws/credentials")'),
      python("os._exit(3)"),
      python("kept"),
      say("second"),
    ];
    const it = await confined(context, mechanism, script, { ".aws/credentials": "MADE-UP" });
    (
      await it.start(["run", "go", "--name", "main", "--model", MODELS.chat], { LAWFUL_SANDBOX: "off" }).done
    ).exits(0);
    const resumed = (await it.resume("more")).exits(0);
    expect(resumed.data("session.configured")[0].sandbox).toEqual(it.confinement);
    expect(it.results().slice(2)).toEqual([
      expect.stringMatching(/7 note\s+b'OWN'/),
      expect.stringContaining("[1] True"),
      expect.stringMatching(/The sandbox blocked a write to \S+\/out/),
      expect.stringContaining("sandbox.readable"),
      expect.stringContaining("3"),
      expect.stringMatching(/^7$/m),
    ]);
    expect((await it.lawful("show", "main")).stdout).toMatch(
      /unconfined.*sandboxed by.*! The sandbox blocked/s,
    );
    await it.replaysClean();
  });

  test("the tests of --verify auto run inside, and their report is read", async (context) => {
    const tests = `import test from "node:test"; import fs from "node:fs";
      test("is confined", () => { try { fs.writeFileSync("../out", "") } catch { return } throw new Error("not") });`;
    const it = await confined(context, mechanism, [bash("touch a"), say("done")], {
      "project/a.test.mjs": tests,
    });
    const run = (await it.run("--verify", "auto")).exits(0);
    expect(run.last.verification).toMatchObject({ stage: "after", exit_code: 0, tests: 1 });
    expect(it.exists("../out")).toBe(false);
  });

  test("a command reads the artifact of its session, and a stopped one takes its processes along", async (context) => {
    const it = await confined(context, mechanism);
    const { session, sh } = await it.open();
    const { output } = await session.bash("seq 100000");
    expect(
      await sh(`head -1 ${output.artifact}; touch ${output.artifact}.new 2>/dev/null || echo read-only`),
    ).toBe("1\nread-only");

    const seconds = `600.${randomInt(1e9)}`;
    const script = [bash(`setsid sleep ${seconds} & sleep ${seconds}`)];
    const other = await confined(context, mechanism, script);
    const running = await other.create();
    const turn = running.run("go");
    await until("both run", () => processesWith(seconds).length === 2);
    await Promise.all([running.cancel(), turn]);
    expect(processesWith(seconds)).toEqual([]);
  });

  test("every process dies with an engine that is killed", async (context) => {
    const seconds = `600.${randomInt(1e9)}`;
    const command = `(ulimit -S -x 1; setsid env -i sleep ${seconds} &); kill -STOP $PPID; touch stopped; sleep ${seconds}`;
    const it = await confined(context, mechanism, [bash(command)]);
    const { child } = it.begin();
    await until("both run", () => it.exists("stopped") && processesWith(seconds).length === 2);
    child.kill("SIGKILL");
    await until("both are gone", () => processesWith(seconds).length === 0);
  });

  test("what the user adds during a session is hidden if it is a store, and shown if not", async (context) => {
    const it = await confined(context, mechanism, [], { ".netrc": "old" });
    const { sh } = await it.open();
    await sh("true");
    for (const name of [".aws/credentials", "new"]) it.write(`../${name}`, "MADE-UP");
    fs.renameSync(it.at("../new"), it.at("../.netrc"));
    it.write("../notes", "plain");
    expect(await sh("cat ~/.aws/credentials ~/.netrc ~/notes 2>/dev/null")).toBe("plain");
  });

  test("a descriptor that the engine inherited is closed inside, and a .npmrc without tokens is readable", async (context) => {
    const script = [bash("cat ~/.npmrc; cat <&99"), say("done")];
    const it = await confined(context, mechanism, script, { ".netrc": "MADE-UP", ".npmrc": "fund=false\n" });
    const args = [
      "-c",
      'exec "$@" 99<~/.netrc',
      "-",
      process.execPath,
      COMMAND,
      "run",
      "go",
      "--model",
      MODELS.chat,
    ];
    (await follow(spawn("bash", ["--norc", ...args], { cwd: it.cwd, env: it.env })).done).exits(0);
    expect(it.results()[0]).toMatch(/^fund=false\n.*Bad file descriptor/);
  });

  test("the ssh agent is reached only if a setting passes it", async (context) => {
    const it = await confined(context, mechanism);
    it.env.SSH_AUTH_SOCK = it.at("../agent.sock");
    await hostServer({ path: it.env.SSH_AUTH_SOCK });
    const passed = await it.open({ name: "passed", settings: { passEnv: ["SSH_AUTH_SOCK"] } });
    expect(await passed.sh(dial("process.env.SSH_AUTH_SOCK"))).toBe("HOST");
    expect(await (await it.open()).sh("printenv SSH_AUTH_SOCK || echo unset")).toBe("unset");
  });

  test("a shell that saves its history ends no server", async (context) => {
    const it = await confined(context, mechanism, [], { ".zsh_history": "old", new: "new" });
    const { sh } = await it.open();
    await sh(serve('"own.sock"'));
    fs.renameSync(it.at("../new"), it.at("../.zsh_history"));
    expect(await sh(dial('"own.sock"'))).toBe("OWN");
  });

  test("doctor names the mechanism", async (context) => {
    const it = await confined(context, mechanism);
    const { lines } = await it.lawful("doctor", "--json");
    expect(lines.find(({ name }) => name === "sandbox").message).toMatch(
      new RegExp(`sandboxed by ${mechanism}`, "i"),
    );
  });
});
