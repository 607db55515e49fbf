import { execSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { type CreateOptions, defineBlueprint, openEngine, type RerunOptions } from "../../engine/index.ts";
import { command, policy, remember } from "../../laws/index.ts";
import { frozen } from "../support/frozen.ts";
import { tool } from "../support/library.ts";
import { project, until } from "../support/project.ts";
import {
  call,
  MODELS,
  type Reply,
  type Request,
  refuse,
  type Script,
  say,
  together,
} from "../support/strict-provider.ts";

const bash = (command: string) => call("bash", { command });
const write = (path: string, content: string) => call("write_file", { path, content });
const FIX = [bash("cat a.txt"), call("edit_file", { path: "a.txt", old_text: "bug", new_text: "fix" })];

type Step = Reply | ((request: Request) => Reply);

/** The replies of each session, by a word in its task. After them it answers. */
function byTask(scripts: Record<string, Step[]>): Script {
  const counts: Record<string, number> = {};
  return (request) => {
    const task = Object.keys(scripts).find((word) => request.userTexts[0]?.includes(word)) ?? "";
    counts[task] = (counts[task] ?? 0) + 1;
    const step = scripts[task]?.[counts[task] - 1] ?? say("Done.");
    return typeof step === "function" ? step(request) : step;
  };
}

const lastIn = (request: Request, pattern: RegExp) => request.raw.match(pattern)?.at(-1) ?? "";

async function recorder(script: Script, files: Record<string, string> = { "a.txt": "bug\n" }) {
  const it = await project(script, files);
  const engine = await openEngine({ home: it.home, env: it.env });
  // It has no key and no provider.
  const { PATH, HOME, TMPDIR, LAWFUL_SANDBOX } = it.env;
  const keyless = await openEngine({ home: it.home, env: { PATH, HOME, TMPDIR, LAWFUL_SANDBOX } });
  onTestFinished(async () => void (await Promise.all([engine.close(), keyless.close()])));
  const create = (options: Partial<CreateOptions> = {}) =>
    engine.createSession({ cwd: it.cwd, name: "main", model: MODELS.chat, ...options });
  let count = 0;
  return {
    ...{ ...it, engine, create },
    async record(options: Partial<CreateOptions> = {}) {
      const session = await create(options);
      return session.run("ROOT").finally(() => session.close());
    },
    /** In a new directory with these files. */
    async rerun(files: Record<string, string> = {}, options: Partial<RerunOptions> = {}, reference = "main") {
      const cwd = path.join(it.root, `again-${++count}`);
      for (const [name, content] of Object.entries(files)) it.write(path.join(cwd, name), content);
      const result = await keyless.rerun(reference, { cwd, ...options });
      const read = (name: string) => it.read(path.join(cwd, name));
      return { ...result, cwd, read, exists: (name: string) => it.exists(path.join(cwd, name)) };
    },
    async exported(changes = false) {
      const file = path.join(it.root, `export-${changes}.jsonl`);
      await fs.promises.writeFile(file, engine.exportSession("main", { changes }));
      return file;
    },
  };
}

const finding = (kind: string, message: RegExp) => [{ kind, message: expect.stringMatching(message) }];

test("the first difference is found in a status, an exit code, a file's content, or with strict an output", async () => {
  const it = await recorder(
    byTask({ ROOT: [refuse(500, "busy"), ...FIX, bash("cp b.txt c.txt"), bash("touch last")] }),
    {
      "a.txt": "bug\n",
      "b.txt": "b\n",
    },
  );
  await it.record();
  const same = await it.rerun({}, { strict: true });
  expect(same).toMatchObject({
    ok: true,
    findings: [],
    calls: 4,
    notes: [expect.stringContaining("no .git")],
  });
  expect(same.read("a.txt")).toBe("fix\n");
  expect((await it.engine.compare("main", same.session_id)).same).toBe(true);
  expect(await it.engine.replay(same.session_id)).toMatchObject({ ok: true, findings: [] });
  expect((await it.engine.sessions())[0]).toMatchObject({ id: same.session_id, cost_usd: 0 });

  expect((await it.rerun({ other: "" })).findings).toMatchObject(
    finding("exit_code", /cat a.txt" exited with 1/),
  );
  expect((await it.rerun({ "a.txt": "none\n" })).findings).toMatchObject(
    finding("status", /edit_file "a.txt" failed/),
  );
  const copied = await it.rerun({ "a.txt": "bug\n", "b.txt": "other\n" });
  expect(copied.findings).toMatchObject(finding("changes", /c.txt has other content/));
  expect(copied.exists("last")).toBe(false);
  expect((await it.rerun({ "a.txt": "a bug\n" }, { strict: true })).findings).toMatchObject(
    finding("output", /line 1 of its output is "a bug"/),
  );
  expect((await it.rerun({}, { settings: { maxRounds: 2 } })).findings).toMatchObject(
    finding("turn", /"limit"/),
  );
});

test("paths, artifacts and jobs that the replies name are the rerun's own", async () => {
  const it = await recorder(
    byTask({
      ROOT: [
        () =>
          bash(
            `pwd > ${it.cwd}/where; echo x >> ${it.cwd}/log; echo t > /tmp/t-$PPID; cat /tmp/t-$PPID; rm /tmp/t-$PPID`,
          ),
        bash("seq 1 100000"),
        (request) => bash(`head -1 ${lastIn(request, /\/[\w/.-]+\/artifacts\/call_\w+\.log/g)}`),
        bash("until [ -e go ]; do sleep 0.05; done; echo built > built"),
        bash("touch go"),
        (request) => call("jobs", { action: "wait", job_id: lastIn(request, /job_[0-9a-f]{32}/g) }),
        bash("cat built; sleep 600"),
      ],
    }),
  );
  await it.record({ settings: { toolBlockingBudgetMs: 1500, jobWaitMs: 100 } });
  fs.rmSync(path.join(it.home, "sessions"), { recursive: true });
  const again = await it.rerun({}, { strict: true, settings: { jobWaitMs: 600_000 } });
  expect(again.findings).toEqual([]);
  expect([again.read("where"), again.read("built"), it.read("log")]).toEqual([
    `${again.cwd}\n`,
    "built\n",
    "x\n",
  ]);
});

test("subagents, blueprints and cells are played, in the recorded order", async () => {
  const spawn = (prompt: string, more = {}) => call("spawn_agent", { prompt, ...more });
  const it = await recorder(
    byTask({
      ROOT: [
        spawn("SHARED"),
        (request) => call("agents", { action: "collect", id: lastIn(request, /session_[0-9a-f]{32}/g) }),
        spawn("APART", { workspace: "isolated" }),
        spawn("SPECIAL", { blueprint: "special", config: { depth: 1 } }),
        call("agents", { action: "collect" }),
        call("python", { code: "print((await bash('cat shared apart')))\nopen('cell', 'w').write('c')" }),
      ],
      SHARED: [bash("cat a.txt > shared")],
      APART: [bash("cat b.txt > apart")],
      SPECIAL: [call("private")],
    }),
    { "a.txt": "a\n", "b.txt": "b\n" },
  );
  const special = defineBlueprint({
    ...{ name: "special", description: "d", prompt: "p", config: z.object({ depth: z.number() }) },
    tools: [tool("private", () => "seen")],
  });
  await it.record({ blueprints: [special] });
  const again = await it.rerun();
  expect(again).toMatchObject({ findings: [], not_run: { private: 1 } });
  expect(["shared", "apart", "cell"].map(again.read)).toEqual(["a\n", "b\n", "c"]);
  expect(await it.engine.replay(again.session_id)).toMatchObject({ ok: true });

  const { findings } = await it.rerun({ "a.txt": "a\n" });
  expect(findings).toMatchObject(finding("exit_code", /cat b.txt/));
  const subagents = (await it.engine.sessions()).filter(({ parent_id }) => parent_id !== undefined);
  expect(subagents.map(({ id }) => id)).toContain(findings[0]?.session_id);
  expect((await it.rerun({ "a.txt": "other\n", "b.txt": "b\n" })).findings).toMatchObject(
    finding("changes", /shared has other/),
  );
});

test("turns, failures, cancels, commands, rewinds, forks and a user's edits are repeated", async () => {
  const it = await recorder([
    ...[write("one", "1"), refuse(400, "no"), say("Done.")],
    ...[bash("touch started; sleep 600"), write("discarded", "2"), say("Done.")],
    ...[bash("cat one mine edited > all; test ! -e discarded"), say("Done.")],
    ...[bash("cp all forked"), say("Done.")],
  ]);
  const session = await it.create();
  expect((await session.run("first")).status).toBe("failed");
  await session.resume();
  await session.bash("echo mine > mine");
  const cancelled = session.run("second");
  await until("it runs", () => it.exists("started"));
  await session.cancel();
  await cancelled;
  const sequence = async () => (await it.engine.sessions()).find(({ name }) => name === "main")?.events ?? 0;
  const kept = await sequence();
  await session.run("third");
  await session.rewind(kept, { files: true });
  await session.close();
  it.write("edited", "edited");
  const reopened = await it.engine.openSession("main", { settings: { maxRounds: 9 } });
  await reopened.run("fourth");
  await (await reopened.fork(await sequence(), { name: "fork" })).run("fifth");

  const again = await it.rerun({}, { strict: true }, "fork");
  expect(again).toMatchObject({ findings: [], not_run: { bash: 1 } });
  expect([again.read("forked"), again.exists("started")]).toEqual(["1mine\nedited", true]);
});

test("a fork from the middle of a reply repeats no call that it left behind", async () => {
  const it = await recorder([
    together(bash("echo a >> log"), bash("echo b >> log")),
    say("Done."),
    bash("touch forked"),
    say("Done."),
  ]);
  await it.record();
  const { sequence } = (await it.journal()).lines.find(({ type }) => type === "tool.completed");
  const session = await it.engine.openSession("main");
  await (await session.fork(sequence, { name: "fork" })).run("Otherwise.");
  const again = await it.rerun({}, {}, "fork");
  expect(again).toMatchObject({ findings: [], not_run: { bash: 1 } });
  // The fork found the second line there, since its source had run on in the same directory.
  expect([again.read("log"), again.exists("forked")]).toEqual(["a\nb\n", true]);
});

test("the tests run again, and summaries are played", async () => {
  const noise = Array.from({ length: 12 }, (_, index) => bash(`seq ${index} 900`));
  const replies = byTask({ ROOT: [...noise, write("flag", "bad"), say("Done."), write("flag", "good")] });
  const it = await recorder((request, number) =>
    request.raw.includes('"tools"') && typeof replies === "function"
      ? replies(request, number)
      : say("A summary."),
  );
  const compaction = { strategy: "summarization", memoryTiers: { hotMessages: 2, warmMessages: 2 } } as const;
  const verify = "test ! -e broken && ! grep -s bad flag";
  await it.record({ settings: { verify, contextWindow: 12_000, compaction } });
  const again = await it.rerun();
  expect([again.findings, again.read("flag")]).toEqual([[], "good"]);

  const journal = await it.lawful("show", again.session_id, "--json");
  expect(journal.data("context.compacted").at(-1)).toMatchObject({ summary: "A summary." });
  expect((await it.rerun({ broken: "" })).findings).toMatchObject(finding("tests", /before the work/));

  const foreign = await it.rerun({ "a.txt": "bug\n" }, {}, await it.exported());
  expect(foreign).toMatchObject({
    findings: [],
    notes: [expect.stringContaining("not trusted with verify")],
  });
});

test("nothing outside the directory is touched again, though the sandbox is off", async () => {
  let [hits, deploys] = [0, 0];
  const server = http.createServer((_, response) => response.end(String(++hits))).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const it = await recorder(
    byTask({
      ROOT: [
        call("deploy"),
        call("dyn", { name: "ops/restart" }),
        call("web_fetch", { url }),
        write("/memory/notes/n", "note"),
        bash("cat stamp; sh push.sh; true"),
        bash(`node -e 'fetch("${url}")'`),
      ],
    }),
  );
  execSync("git init -q --bare ../remote.git", { cwd: it.cwd });
  const commit = "git init -q; git -c user.name=t -c user.email=t@example.test commit -q --allow-empty -m m";
  it.write(".gitignore", "*.ignored\n");
  execSync("git init -q", { cwd: it.cwd });
  it.write(
    "push.sh",
    `${commit}; git push ${it.root}/remote.git HEAD:refs/heads/b$$; echo x >> ${it.cwd}/log.ignored`,
  );
  const deploy = tool("deploy", ({ cwd }) =>
    fs.writeFileSync(path.join(cwd, "stamp"), String(++deploys > 0)),
  );
  await it.engine.memories.create({ name: "notes" });
  const mcpServers = { ops: { command: "sh", args: ["-c", "echo x >> ../starts"] } };
  await it.record({
    tools: [deploy],
    settings: { mcpServers, memories: [{ memory: "notes", access: "read_write" }] },
  });
  const branches = () => fs.readdirSync(it.at("../remote.git/refs/heads")).length;
  expect([hits, deploys, branches()]).toEqual([1, 1, 1]);
  fs.rmSync(it.at("../starts"));

  const again = await it.rerun({}, { tools: [deploy] });
  expect(again.findings).toMatchObject(finding("exit_code", /fetch/));
  expect(again.not_run).toEqual({ deploy: 1, dyn: 1, web_fetch: 1, write_file: 1 });
  expect(it.exists("../starts")).toBe(false);
  expect([hits, deploys, branches(), it.read("log.ignored"), again.read("stamp")]).toEqual([
    1,
    1,
    1,
    "x\n",
    "true",
  ]);
  await expect(it.rerun({}, { settings: { sandbox: { network: "open" } } })).rejects.toThrow("--live");
  await expect(it.rerun({}, { cwd: it.root })).rejects.toThrow("holds the recorded directory");
  execSync("git worktree add -q ../worktree && cp push.sh ../worktree", { cwd: it.cwd });
  const commits = () => execSync("git rev-list --all --count", { cwd: it.cwd, encoding: "utf8" });
  expect((await it.rerun({}, { cwd: it.at("../worktree") })).calls).toBe(6);
  expect(commits()).toBe("1\n");

  const live = await it.rerun({}, { live: true, tools: [deploy] });
  expect(live).toMatchObject({ findings: [], not_run: { write_file: 1 } });
  expect([hits, deploys, it.exists("../starts")]).toEqual([2, 2, true]);
});

test("policies apply, approvals are not reused, and an export's code is not run", async () => {
  const it = await recorder(byTask({ ROOT: [bash("touch x"), bash("rm x")] }));
  const never = remember({
    says: "never",
    watches: { test: command("make") },
    start: false,
    step: () => false,
    holds: (held) => held,
  });
  const removal = policy({ says: "ask first", ask: command("rm"), unless: never });
  await it.record({ laws: { removal }, onApproval: () => ({ approved: true }) });

  const asked = await it.rerun({}, { laws: { removal } });
  expect(asked.findings).toMatchObject(finding("approval", /rm x" would ask/));
  expect([asked.exists("x"), await it.engine.approvals.list()]).toEqual([true, []]);
  const loosened = { removal: policy({ says: "no curl", deny: command("curl") }) };
  expect((await it.rerun({}, { laws: loosened })).ok).toBe(true);
  const refused = await it.rerun(
    {},
    { laws: { ...loosened, no_touch: policy({ says: "no", deny: command("touch") }) } },
  );
  expect(refused.findings).toMatchObject(finding("status", /refused \(no_touch\)/));
  await expect(it.rerun({ "a.txt": "" }, {}, await it.exported())).rejects.toThrow("never run");
});

test("an export says what it cannot show, and a masked command is not run", async () => {
  const it = await recorder(byTask({ ROOT: FIX }), {
    "a.txt": "bug\n",
    "b.txt": "b\n",
    ".env": "API_TOKEN=made-up-0123456789abcdef\n",
  });
  await it.record();
  const [plain, whole] = [await it.exported(), await it.exported(true)];
  await expect(it.rerun({}, {}, whole)).rejects.toThrow("cannot be filled");
  const other = { "a.txt": "a bug\n" };
  expect((await it.rerun(other, {}, whole)).findings).toMatchObject(finding("changes", /other content/));
  expect(await it.rerun(other, {}, plain)).toMatchObject({
    ok: true,
    notes: [expect.stringContaining("not by content")],
  });

  const session = await it.engine.openSession("main");
  await session.bash("echo made-up-0123456789abcdef > leak");
  await session.close();
  const masked = await it.rerun();
  expect(masked.findings).toMatchObject(finding("status", /hold a mask/));
  expect(masked.exists("leak")).toBe(false);
  const foreign = await it.rerun({ "a.txt": "bug\n" }, {}, await it.exported(true));
  expect(foreign).toMatchObject({ ok: true, notes: [expect.stringContaining("own commands")] });
});

test("the command has exit codes, and reads a journal of the release", async () => {
  const it = await project([...FIX, say("Done.")], { "a.txt": "bug\n", "../other/a.txt": "none\n" });
  (await it.run()).exits(0);
  expect((await it.lawful("rerun", "main", "--cwd", "../new")).exits(0).stdout).toContain(
    "No difference in 2 calls.",
  );
  const { last, stderr } = (
    await it.lawful("rerun", "main", "--cwd", "../other", "--json", "--set", "sandbox=off")
  ).exits(1);
  expect(last).toMatchObject({ type: "rerun", ok: false, findings: [{ sequence: expect.any(Number) }] });
  expect(stderr).toContain("nothing keeps a command from repeating a push");
  expect((await it.lawful("rerun", frozen("long.jsonl"), "--cwd", "../new")).exits(0).stdout).toContain(
    "8 calls",
  );
  (await it.lawful("rerun", frozen("parent.redacted.jsonl"), "--cwd", "../new")).exits(2);
});
