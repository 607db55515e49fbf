// The built command: exit code 5, a kill, an import, and the prompt at a real terminal.
import { spawn } from "node:child_process";
import { expect, test } from "vitest";
import { COMMAND, follow, isAlive, project, set, until } from "../support/project.ts";
import { call, MODELS, type Script, say } from "../support/strict-provider.ts";
import { DEPLOY, POLICY_FILE } from "./support.ts";

const LAWS = ["--laws", "../house.ts"];
const SERVER = call("bash", { command: "echo $$ > pid; exec sleep 600" });
const governed = (script: Script) => project(script, { "../house.ts": POLICY_FILE });

test("a run that waits holds no process, and the model later hears of its server", async () => {
  const it = await governed([SERVER, DEPLOY, say("Done.")]);
  const { approvals } = (await it.run(...LAWS, ...set({ toolBlockingBudgetMs: 1000, jobWaitMs: 100 }))).exits(
    5,
  ).last;
  expect(isAlive(await it.pidIn("pid"))).toBe(false);
  expect((await it.lawful("sessions", "--json")).last.status).toBe("waiting");
  expect((await it.lawful("approvals")).exits(0).stdout).toContain("command: echo x >> runs; touch deployed");
  expect((await it.lawful("approve", approvals[0].id)).exits(0).stdout).toContain(
    "Continue with: lawful resume",
  );
  (await it.lawful("approve", approvals[0].id)).exits(2);
  (await it.resume()).exits(0);
  expect([it.read("runs"), it.provider.requests.at(-1)?.userTexts.join()]).toEqual([
    "x\n",
    expect.stringContaining("was stopped"),
  ]);
  await it.replaysClean();
});

test.each([
  ["SIGKILL", null],
  ["SIGTERM", 143],
] as const)("a question survives %s", async (signal, code) => {
  const it = await governed([SERVER, DEPLOY, say("Done.")]);
  const { child, seen, done } = it.begin(...LAWS, ...set({ toolBlockingBudgetMs: 1000 }));
  await until("it asks", () => seen.stdout.includes("turn.blocked"));
  child.kill(signal);
  expect((await done).code).toBe(code);
  const { id } = (await it.lawful("approvals", "main", "--json")).last;
  (await it.lawful("approve", id)).exits(0);
  expect((await it.resume()).exits(0).data("approval.requested")).toEqual([]);
  expect(it.read("runs")).toBe("x\n");
  await it.replaysClean();
});

test("an import asks again, whatever was answered where it came from", async () => {
  const it = await governed([DEPLOY]);
  const [{ id }] = (await it.run(...LAWS)).exits(5).last.approvals;
  (await it.lawful("approve", id)).exits(0);
  it.write("../main.jsonl", (await it.lawful("export", "main")).stdout);
  const elsewhere = (...args: string[]) => it.start(args, { LAWFUL_HOME: it.at("../other") }).done;
  (await elsewhere("import", "../main.jsonl")).exits(0);
  (await elsewhere("approve", id)).exits(2);
  const resumed = (await elsewhere("resume", "main", ...LAWS, "--json")).exits(5);
  expect([
    resumed.data("approval.withdrawn").length,
    resumed.data("approval.requested").length,
    it.exists("runs"),
  ]).toEqual([1, 1, false]);
});

/** `lawful run` on a pseudo-terminal. What is written to `child.stdin` is typed there. */
function atTerminal({ cwd, env }: Awaited<ReturnType<typeof project>>) {
  const onPty = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
  const args = [
    process.execPath,
    COMMAND,
    "run",
    "the task",
    "--name",
    "main",
    "--model",
    MODELS.chat,
    ...LAWS,
  ];
  const started = follow(spawn("python3", ["-c", onPty, ...args], { cwd, env }));
  const asked = (times: number) =>
    until("it asks", () => started.seen.stdout.split("Allow it?").length > times);
  return { ...started, asked, type: (keys: string) => started.child.stdin.write(keys) };
}

test("a terminal shows the exact call, ignores what was typed ahead, and takes a yes and a no", async () => {
  const hiding = call("bash", { command: "touch deployed # \u001b[2K\rls \u202e\necho x >> runs" });
  const it = await governed([hiding, DEPLOY, say("Done.")]);
  const terminal = atTerminal(it);
  terminal.type("y\ny");
  await terminal.asked(1);
  expect(terminal.seen.stdout).toContain(
    "| touch deployed # \\u{1b}[2K\\u{d}ls \\u{202e}\r\n      | echo x >> runs",
  );
  expect(terminal.seen.stdout).not.toContain("\u001b[2K");
  terminal.type("\n");
  await terminal.asked(2);
  terminal.type("yes, but later\n");
  await terminal.asked(3);
  expect(it.exists("runs")).toBe(false);
  terminal.type("y\n");
  await terminal.asked(4);
  terminal.type("n not on Friday\n");
  (await terminal.done).exits(0);
  expect([it.read("runs"), it.results()[1]]).toEqual(["x\n", expect.stringContaining("not on Friday")]);
  expect((await it.journal()).data("approval.decided")[0].by).toMatch(/\(terminal\)$/);
});

test.each([
  ["later", "l\n", 5],
  ["Ctrl-D", "\x04", 5],
  ["Ctrl-C", "\x03", 130],
])("%s at the prompt leaves the question waiting", async (_, keys, code) => {
  const it = await governed([DEPLOY]);
  const terminal = atTerminal(it);
  await terminal.asked(1);
  terminal.type(keys);
  (await terminal.done).exits(code);
  expect((await it.lawful("approvals", "--json")).lines).toHaveLength(1);
});

test("a run at its prompt takes an answer from another process", async () => {
  const it = await governed([DEPLOY, say("Done.")]);
  const terminal = atTerminal(it);
  await terminal.asked(1);
  const { id } = (await it.lawful("approvals", "--json")).last;
  expect((await it.lawful("approve", id, "--json")).last.continues).toBe(true);
  (await terminal.done).exits(0);
  expect(it.read("runs")).toBe("x\n");
});
