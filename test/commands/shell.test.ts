import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { afterCalls, bash } from "../support/commands.ts";
import { isAlive, project, set, until } from "../support/project.ts";
import { call, KEY, say, stall, together } from "../support/strict-provider.ts";

/** Writes its process id to a file, and stays. */
const sleeper = (name: string) => `sh -c 'echo $$ > ${name}; exec sleep 600'`;

describe("a command", () => {
  test("reports its output, its exit code and the signal that killed it", async () => {
    const it = await afterCalls([
      bash("echo a; echo b >&2; echo c > /dev/stderr; echo d | tee /dev/stdout"),
      bash("true"),
      bash("echo no; exit 7"),
      bash("echo part; kill -KILL $$"),
      bash("exec >&- 2>&-; exit 3"),
      bash("echo 'unclosed"),
    ]);
    expect(it.told).toEqual([
      "a\nb\nc\nd\nd\n",
      "[No output]",
      "no\n[Exit code 7]",
      "part\n[Error: The command was killed by SIGKILL.]",
      "[Exit code 3]",
      expect.stringMatching(/unexpected EOF.*\[Exit code 2\]/s),
    ]);
    expect(it.settled.map(({ success }) => success)).toEqual([true, true, false, false, false, false]);
    expect(it.settled[3].status).toBe("failed");
  });

  test("reaches the shell unchanged, at any size, and is in no argument list", async () => {
    const awkward = "  \\n \\\\ $HOME `x` '\" !! \t你\r";
    const it = await afterCalls([
      bash(`cat > awkward <<'END'\n${awkward}\nEND`),
      bash(`wc -c <<'END'\n${"x".repeat(300_000)}\nEND`),
      bash(`pgrep -f ${randomUUID()}`),
      bash("echo $#; cat; echo next"),
      bash("touch cut\0short"),
    ]);
    expect(it.read("awkward")).toBe(`${awkward}\n`);
    expect(it.told.slice(1, 4)).toEqual(["300001\n", "[Exit code 1]", "0\nnext\n"]);
    expect(it.told[4]).toContain("cannot hold a NUL");
    expect(it.exists("cut")).toBe(false);
  });

  test("fails at once if it asks for a terminal, a line or an editor", async () => {
    const commit = "git init -q && git -c user.name=a -c user.email=a@example.com commit --allow-empty";
    const it = await afterCalls(
      [bash("read x </dev/tty"), bash("read x"), bash(commit), bash("echo $PAGER")],
      {
        env: { EDITOR: "vi", GIT_EDITOR: "vi", PAGER: "less" },
      },
    );
    expect(it.settled.map(({ exit_code }) => exit_code)).toEqual([1, 1, 1, 0]);
    expect(it.told[2]).toContain("problem with the editor");
    expect(it.told[3]).toBe("cat\n");
  });

  test("has the user's environment without the provider keys", async () => {
    const it = await afterCalls([bash("env")], { env: { MINE: "kept", COPY: `Bearer ${KEY}` } });
    expect(it.told[0]).toContain("MINE=kept");
    expect(it.told[0]).not.toMatch(/API_KEY|COPY|key hidden/);
  });

  test("says so, as the file tools do, when the working directory was deleted", async () => {
    const write = call("write_file", { path: "a/b", content: "" });
    const it = await afterCalls([bash('rmdir "$PWD"'), bash("ls"), write, call("read_file", { path: "a" })]);
    const gone = expect.stringContaining(`the working directory ${it.cwd} does not exist`);
    expect(it.told.slice(1)).toEqual([gone, gone, gone]);
    expect(fs.existsSync(it.cwd)).toBe(false);
  });
});

test("what a command leaves behind keeps running, is named, and dies with the session", async () => {
  const it = await afterCalls(
    [
      bash("sleep 600 & echo $! >> pids; echo ok"),
      bash("setsid sleep 601 & echo $! >> pids"),
      bash("timeout 900 sleep 602 & echo $! >> pids"),
      bash("(trap '' TERM; while echo tick; do sleep 0.05; done) & echo $! >> pids"),
      bash("for pid in $(cat pids); do kill -0 $pid && echo alive; done"),
    ],
    { settings: { killGraceMs: 100 } },
  );
  const pids = it.read("pids").trim().split("\n").map(Number);
  expect(it.told[0]).toMatch(/^ok\n\[Still running in the background/);
  for (const [index, pid] of pids.entries()) expect(it.told[index]).toContain(`pid ${pid} (`);
  expect(it.told[3]).toContain(`pid ${pids[3]} (a part of the command)`);
  expect(it.told[4]).toBe("alive\n".repeat(4));
  expect(pids.filter(isAlive)).toEqual([]);
});

test("jobs, leftovers and running calls die when the engine is killed", async () => {
  const it = await project([
    together(
      bash(`setsid ${sleeper("daemon")} &`),
      bash("echo $$ > flood; exec yes"),
      bash(`trap '' TERM; timeout 900 env -i ${sleeper("timed")}`),
    ),
    stall(say("Waiting")),
  ]);
  const { child } = it.begin(...set({ toolBlockingBudgetMs: 50, artifactMaxBytes: 0 }));
  const pids = await Promise.all(["daemon", "flood", "timed"].map(it.pidIn));
  expect(pids.filter(isAlive)).toEqual(pids);
  child.kill("SIGKILL");
  await until("they have all died", () => !pids.some(isAlive));
});

describe("a signal", () => {
  test.each([
    ["SIGINT", 130],
    ["SIGTERM", 143],
  ] as const)("%s kills a command that ignores TERM, and the session resumes", async (signal, code) => {
    const stubborn = `trap '' TERM; echo so far; setsid ${sleeper("away")} & ${sleeper("piped")} | cat`;
    const it = await project([together(bash(stubborn), bash("touch later")), say("Resumed.")]);
    const { child, done } = it.begin(...set({ killGraceMs: 100 }));
    const pids = await Promise.all(["away", "piped"].map(it.pidIn));
    child.kill(signal);

    const run = (await done).exits(code);
    expect(run.last.status).toBe("cancelled");
    expect(run.data("turn.killing")).toHaveLength(1);
    expect(pids.filter(isAlive)).toEqual([]);
    expect((await it.resume()).exits(0).last.answer).toBe("Resumed.");
    expect(it.results()).toEqual([
      expect.stringMatching(/cancelled while it ran.*so far\n.*SIGKILL/s),
      expect.stringContaining("Nothing was run"),
    ]);
    expect(it.exists("later")).toBe(false);
    await it.replaysClean();
  });

  test("lets a command clean up, and does not sit out the grace once it has", async () => {
    const it = await project([bash(`trap 'echo tidied; exit' TERM; ${sleeper("pid")} & wait`)]);
    const { child, done } = it.begin(...set({ killGraceMs: 600_000 }));
    await it.pidIn("pid");
    child.kill("SIGINT");
    const run = (await done).exits(130);
    expect(run.data("tool.completed")).toMatchObject([
      { status: "cancelled", text: expect.stringContaining("tidied\n") },
    ]);
    expect(run.data("turn.killing")).toEqual([]);
  });

  test("cancels a request in mid-stream", async () => {
    const it = await project([stall(say("Half")), say("Whole.")]);
    const { child, seen, done } = it.begin();
    await until("the reply has begun", () => seen.stdout.includes("output.message.delta"));
    child.kill("SIGTERM");
    expect((await done).exits(143).last).toMatchObject({ status: "cancelled", answer: "" });
    expect((await it.resume()).exits(0).last.answer).toBe("Whole.");
  });
});

test("the engine's files are private, and the user's follow the umask", async () => {
  const earlier = process.umask(0o002);
  const it = await afterCalls([
    bash("seq 5000; touch touched"),
    call("write_file", { path: "folder/written", content: "" }),
  ]).finally(() => process.umask(earlier));

  const modeOf = (file: string) => (fs.statSync(file).mode & 0o777).toString(8);
  expect(["touched", "folder", "folder/written"].map(it.at).map(modeOf)).toEqual(["664", "775", "664"]);
  const names = fs.readdirSync(it.home, { recursive: true, encoding: "utf8" });
  const stored = [it.home, ...names.map((name) => path.join(it.home, name))];
  expect(stored).toContain(it.settled[0].output.artifact);
  for (const file of stored) expect(modeOf(file), file).toBe(fs.statSync(file).isDirectory() ? "700" : "600");
});
