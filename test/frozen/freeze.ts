// Stores sample sessions with the built command, for later releases to be tested against.
// Usage, on the commit of a release: npm run build && npx tsx test/frozen/freeze.ts VERSION
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { PostgresServer } from "../support/postgres-server.ts";
import {
  billing,
  call,
  MODELS,
  type Reply,
  type Request,
  refuse,
  say,
  startProvider,
  think,
  together,
} from "../support/strict-provider.ts";

const version = process.argv[2];
const out = path.join(import.meta.dirname, version ?? "");
if (version === undefined || fs.existsSync(out)) throw new Error("give a version that is not frozen yet");

/** Journals hold absolute paths, so the tests unpack the archives to this same folder. */
const root = `/tmp/lawful-frozen-${version}`;
const [cwd, home] = [path.join(root, "project"), path.join(root, "home")];
const COMMAND = path.join(import.meta.dirname, "../../dist/cli.js");
const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const bash = (command: string) => call("bash", { command });
const hang = (marker: string) => bash(`touch ${root}/${marker}; sleep 600`);
const set = (settings: object) =>
  Object.entries(settings).flatMap(([key, value]) => ["--set", `${key}=${JSON.stringify(value)}`]);

/** The replies that are left for each task. */
const scripts = new Map<string, Reply[]>();
function reply({ tools, userTexts }: Request): Reply | undefined {
  if (tools.length === 0) return say("THE GIST of the first pages.");
  return [...scripts].find(([task]) => userTexts[0]?.includes(task))?.[1].shift();
}

const provider = await startProvider(reply);
const env: NodeJS.ProcessEnv = {
  PATH: "/usr/local/bin:/usr/bin:/bin",
  HOME: root,
  LANG: "C.UTF-8",
  LAWFUL_HOME: home,
  ...provider.env,
};

function start(args: string[]) {
  const child = spawn(process.execPath, [COMMAND, ...args], { cwd, env, stdio: ["ignore", "pipe", 2] });
  const done = Promise.all([child.stdout.toArray(), once(child, "close")]);
  return {
    child,
    done: done.then(([chunks, [code]]) => ({ code, stdout: Buffer.concat(chunks).toString() })),
  };
}

async function lawful(args: string[], expected = 0): Promise<string> {
  const { code, stdout } = await start(args).done;
  if (code !== expected)
    throw new Error(`lawful ${args.join(" ")} exited with ${code}\n${stdout.slice(-2000)}`);
  return stdout;
}

async function crash(args: string[], marker: string): Promise<void> {
  const { child, done } = start(args);
  while (!fs.existsSync(path.join(root, marker))) {
    if (child.exitCode !== null) throw new Error(`lawful ${args.join(" ")} ended before its crash`);
    await sleep(50);
  }
  await sleep(500);
  child.kill("SIGKILL");
  await done;
  fs.rmSync(path.join(root, marker));
}

function run(name: string, replies: Reply[], settings: object = {}, model: string = MODELS.chat): string[] {
  scripts.set(`Task of ${name}.`, replies);
  return ["run", `Task of ${name}.`, "--name", name, "--model", model, "--json", ...set(settings)];
}

/** Thinking, a cut output, a retry, a job over several rounds, an image, a rewind, a fork and a crash. */
async function wireFormat(name: keyof typeof MODELS): Promise<void> {
  const replies = [
    together(think("Let me look."), say("Looking."), bash("seq 5000; echo error: at the end; exit 3")),
    refuse(500, "Try again."),
    bash(`until test -e ${root}/go-${name}; do sleep 0.1; done; echo the job is done`),
    together(call("read_file", { path: "pixel.png" }), call("read_file", { path: "missing.txt" })),
    call("write_file", { path: `${name}.txt`, content: "café\n" }),
    call("edit_file", { path: `${name}.txt`, old_text: "café", new_text: "tea" }),
    bash(`touch ${root}/go-${name}; sleep 1; rm ${root}/go-${name}`),
    say("First answer: café."),
    say("An answer that is rewound."),
    hang("hung"),
  ];
  const first = await lawful(
    run(name, replies, { toolBlockingBudgetMs: 3000, thinking: "low" }, MODELS[name]),
  );
  const lines = first.trim().split("\n");
  const answered = String(Math.max(...lines.map((line) => JSON.parse(line).sequence ?? 0)));
  await lawful(["resume", name, "A question that is rewound.", "--json"]);
  await lawful(["rewind", name, "--to", answered]);
  await lawful(["fork", name, "--at", answered, "--name", `${name}-fork`]);
  await crash(["resume", name, "Now wait.", "--json"], "hung");
}

/** Budgets, and a compaction by a summary. It stops at its limit of rounds. */
async function longRun(): Promise<void> {
  await lawful(["budget", "set", "user", "alice", "--limit", "tokens:5000000"]);
  const page = (number: number) => bash(`seq -f 'page ${number} line %g of some ordinary output' 200`);
  const settings = {
    contextWindow: 16_000,
    maxRounds: 8,
    compaction: { strategy: "summarization" },
    budget: { usd: { limit: 10 }, tokens: { limit: 1_000_000 } },
    budgetSubjects: { user: "alice" },
    prices: { [MODELS.chat]: { input: 2, output: 10 } },
  };
  await lawful(run("long", [1, 2, 3, 4, 5, 6, 7, 8].map(page), settings), 3);
}

/** A Python snapshot, memories, a refused command and a verification. */
async function notebook(): Promise<void> {
  await lawful(["memory", "create", "notes"]);
  const code =
    "import json, helper\nkept = {'answer': 42}\ndef double(x):\n    return 2 * x\nbash('echo hi')";
  const replies = [
    call("python", { code }),
    call("write_file", { path: "/memory/notes/plan.md", content: "Remember the plan.\n" }),
    call("write_file", { path: "/memory/user/taste.md", content: "Likes tea.\n" }),
    bash("git push origin main"),
    together(bash("touch fixed; sleep 1"), billing({ input_tokens: 3000, output_tokens: 20 })),
    say("Noted."),
  ];
  const settings = {
    memories: [{ memory: "notes", access: "read_write" }],
    budgetSubjects: { user: "bob" },
    policy: { denyCommands: ["git push*"] },
    verify: "echo 1..1; if test -e fixed; then echo ok 1 - fixed; else echo not ok 1 - fixed; exit 1; fi",
  };
  await lawful(run("notebook", replies, settings));
}

/** A shared and an isolated subagent that report, and an isolated one that a crash cuts off half way. */
async function subagents(): Promise<void> {
  const spawnAgent = (name: string, workspace: string, replies: Reply[]) => {
    scripts.set(`Task of ${name}.`, replies);
    return call("spawn_agent", { name, workspace, prompt: `Task of ${name}.` });
  };
  const write = (name: string) => call("write_file", { path: name, content: `${name} was written\n` });
  const replies = [
    spawnAgent("reader", "shared", [call("read_file", { path: "helper.py" }), say("It is short.")]),
    spawnAgent("writer", "isolated", [write("report.md"), say("Written.")]),
    ...Array.from({ length: 3 }, () => say("Both have reported.")),
  ];
  await lawful(run("parent", replies));
  scripts.set("Task of parent.", [
    spawnAgent("slow", "isolated", [write("half.md"), hang("hung")]),
    say("Waiting."),
  ]);
  await crash(["resume", "parent", "Start one more.", "--json"], "hung");
}

async function fillHome(): Promise<void> {
  fs.rmSync(root, { recursive: true, force: true });
  fs.mkdirSync(cwd, { recursive: true });
  fs.writeFileSync(path.join(cwd, "pixel.png"), Buffer.from(PIXEL, "base64"));
  fs.writeFileSync(path.join(cwd, "helper.py"), "open('imported.log', 'a').write('once\\n')\n");
  for (const name of ["anthropic", "responses", "chat"] as const) await wireFormat(name);
  await longRun();
  await notebook();
  await subagents();
  if (provider.violations.length > 0) throw new Error(provider.violations.join("\n"));
}

function pack(name: string): void {
  execFileSync("tar", [
    "-czf",
    path.join(out, name),
    "--owner=0",
    "--group=0",
    "--exclude=__pycache__",
    "-C",
    root,
    "home",
    "project",
  ]);
}

await fillHome();
fs.mkdirSync(out);
pack("sqlite.tar.gz");
for (const name of ["anthropic", "responses", "chat", "chat-fork", "long", "notebook", "parent"])
  fs.writeFileSync(path.join(out, `${name}.jsonl`), await lawful(["export", name]));
fs.writeFileSync(path.join(out, "parent.redacted.jsonl"), await lawful(["export", "parent", "--redact"]));

const server = new PostgresServer();
try {
  await server.start();
  env.LAWFUL_DATABASE_URL = await server.newDatabase();
  await fillHome();
  pack("postgres.tar.gz");
  const flags = ["--no-owner", "--inserts", "--compress=9", "--file", path.join(out, "postgres.sql.gz")];
  execFileSync("pg_dump", [...flags, env.LAWFUL_DATABASE_URL]);
} finally {
  await server.end();
  await provider.close();
  fs.rmSync(root, { recursive: true, force: true });
}
