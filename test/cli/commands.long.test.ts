import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { awaitFile, bash } from "../support/commands.ts";
import { COMMAND, follow, project, set, until } from "../support/project.ts";
import { MODELS, refuse, say, stall, together } from "../support/strict-provider.ts";

type Project = Awaited<ReturnType<typeof project>>;

const RUN = ["run", "the task", "--name", "main", "--model", MODELS.chat];
const RUN_LINE = [process.execPath, COMMAND, ...RUN].map((word) => `'${word}'`).join(" ");

const inShell = ({ cwd, env }: Project, line: string) => follow(spawn("sh", ["-c", line], { cwd, env }));
const inTerminal = ({ cwd, env }: Project) =>
  follow(
    spawn("script", ["-qec", `exec ${RUN_LINE}`, "/dev/null"], {
      cwd,
      env: { ...env, TERM: "xterm-256color" },
    }),
  );

describe("run", () => {
  test("puts the answer alone on stdout, and each call with its time and outcome on stderr", async () => {
    const it = await project([together(say("Looking."), bash("true"), bash("exit 3")), say("Fixed.")]);
    const { stdout, stderr } = (await it.lawful(...RUN)).exits(0);
    expect(stdout).toBe("Fixed.\n");
    expect(stderr).toMatch(/Looking\.\n→ bash true\n✓ bash true {2}\(finished, [\d.]+ m?s\)\n/);
    expect(stderr).toMatch(/✗ bash exit 3 {2}\(exit 3, [\d.]+ m?s\)\n/);
    expect(stderr).not.toContain("\x1b");
  });

  test("says when it assumes a model's window", async () => {
    const it = await project([say("One."), say("Two.")]);
    const run = async (...flags: string[]) =>
      (await it.lawful("run", "go", "--model", "compat/home-made", ...flags)).exits(0).stderr;
    expect(await run()).toContain("the window of compat/home-made is unknown, so 128000 tokens are assumed");
    expect(await run("--set", "contextWindow=32000")).not.toContain("assumed");
  });

  test("reads the prompt from stdin, and works in --cwd", async () => {
    const it = await project([bash("pwd"), say("Done.")], { "a b/file": "" });
    const { child, done } = it.start(["run", "-", "--model", MODELS.chat, "--cwd", "a b"]);
    child.stdin.end("\uFEFFfirst\nsecond 你");
    (await done).exits(0);
    expect(it.provider.requests[0]?.userTexts).toEqual(["first\nsecond 你"]);
    expect(it.results()).toEqual([`${it.at("a b")}\n`]);
  });

  test("exits 3 at a limit and 1 on a failure, with no answer, and resume goes on", async () => {
    const it = await project([bash("true"), refuse(401, "bad key"), say("Done.")]);
    const limited = (await it.lawful(...RUN, ...set({ maxRounds: 1 }))).exits(3);
    expect(limited).toMatchObject({ stdout: "", stderr: expect.stringContaining("(maxRounds)") });
    const failed = (await it.lawful("resume", "main")).exits(1);
    expect(failed).toMatchObject({ stdout: "", stderr: expect.stringContaining("bad key") });
    expect((await it.lawful("resume", "main")).exits(0).stdout).toBe("Done.\n");
    expect(it.provider.requests[2]?.userTexts).toEqual(["the task"]);
  });

  test("goes on to its answer when the reader of its output has gone", async () => {
    const it = await project([bash(awaitFile("go")), say("Done.")]);
    const { child, done } = it.begin();
    child.stdout.destroy();
    it.write("go", "");
    expect((await done).exits(0).stderr).toBe("");
    expect((await it.journal()).data("turn.completed")).toHaveLength(1);
  });

  test("skips progress for a reader that has fallen behind, and no journaled event", async () => {
    const flood = "for burst in $(seq 40); do head -c 16000 /dev/zero; sleep 0.06; done; echo $$ > pid";
    const it = await project([bash(flood), say("Done.")]);
    const { child, done } = it.begin();
    child.stdout.pause();
    await it.pidIn("pid");
    child.stdout.resume();
    const run = (await done).exits(0);
    expect(JSON.stringify(run.data("tool.progress")).length).toBeLessThan(1024 * 1024);
    expect(run.lines.filter(({ sequence }) => sequence !== undefined)).toEqual((await it.journal()).lines);
  });

  test("exits on a signal though its reader has stopped reading", async () => {
    const it = await project([bash("seq 300000"), bash("echo $$ > pid; exec sleep 600")]);
    const { child } = it.begin(...set({ truncation: "off" }));
    child.stdout.pause();
    await it.pidIn("pid");
    child.kill("SIGTERM");
    expect(await once(child, "exit")).toEqual([143, null]);
    child.stdout.resume();
    expect((await it.journal()).data("turn.cancelled")).toHaveLength(1);
  });

  test("fails when the answer cannot be written", async () => {
    const it = await project([say("Done.")]);
    const { stderr } = (await inShell(it, `${RUN_LINE} > /dev/full`).done).exits(1);
    expect(stderr).toMatch(/lawful: cannot write to stdout \(ENOSPC.*\n$/);
  });
});

describe("at a terminal", () => {
  test("text shows as it streams, and Ctrl-C cancels", async () => {
    const it = await project([stall(say("Thinking aloud"))]);
    const { child, seen, done } = inTerminal(it);
    await until("the text shows", () => seen.stdout.includes("Thinking aloud"));
    child.stdin.write("\x03");
    expect((await done).exits(130).stdout).toContain("resume continues it");
  });

  test("outcomes are coloured, the answer shows once, and no text controls the screen", async () => {
    const controls = "\x1b[2J\x1b]0;title\x07\x9b2J";
    const it = await project([bash(`echo '${controls}'`), say(`The answer. ${controls}`)]);
    const { stdout } = (await inTerminal(it).done).exits(0);
    expect(stdout).toContain("\x1b[32m✓ bash echo");
    expect(stdout.match(/The answer\./g)).toHaveLength(1);
    const shown = (await it.lawful("show", "main")).stdout + (await it.journal()).stdout;
    for (const control of ["\x1b[2J", "\x1b]", "\x07", "\x9b"]) expect(stdout + shown).not.toContain(control);
  });
});

test("a session is listed, shown and deleted, but not while another process has it", async () => {
  const it = await project([bash(`echo $$ > pid; ${awaitFile("go")}; seq 3000`), say("Done.")]);
  const { done } = it.begin();
  await it.pidIn("pid");
  expect((await it.lawful("sessions", "--json")).lines).toMatchObject([{ name: "main", status: "running" }]);
  (await it.lawful("delete", "main")).exits(4);
  it.write("go", "");
  const run = (await done).exits(0);
  const id = run.last.session_id;

  expect((await it.lawful("sessions")).stdout).toMatch(new RegExp(`^ID .*\n${id} +main +answered `));
  expect((await it.lawful("show", id.slice(0, 14))).stdout).toMatch(/> the task.*✓ bash.*3000.*Done\./s);
  expect((await it.journal()).lines).toEqual(run.lines.filter(({ sequence }) => sequence !== undefined));
  expect((await it.run()).exits(2).stderr).toContain('"main"');

  expect((await it.lawful("delete", "main")).exits(0).stdout).toBe(`Deleted ${id}.\n`);
  expect(fs.readdirSync(`${it.home}/sessions`)).toEqual([]);
  expect((await it.lawful("sessions", "--json")).exits(0).stdout).toBe("");
});
