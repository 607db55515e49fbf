// `search` of 10,000 sessions against `sessions --help`, how `replay --all` grows with their number, and the console on them.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { openConsole, openEngine } from "../../engine/index.ts";

const COMMAND = path.resolve(import.meta.dirname, "../../dist/cli.js");
const SESSIONS = Number(process.env.SESSIONS ?? 10_000);
const AT_ONCE = 20;
const RUNS = 7;
const LIMITS = { search: 3, time: 12, memory: 1.5 };
const PROBE = String.raw`process.on("exit", () => require("fs").writeSync(2,
  /VmHWM:\s*(\d+)/.exec(require("fs").readFileSync("/proc/self/status", "utf8"))[1]));`;

const folder = fs.mkdtempSync(path.join(tmpdir(), "lawful-bench-"));
const at = (name: string) => path.join(folder, name);
const env = { LAWFUL_HOME: at("home"), LAWFUL_SANDBOX: "off", PATH: process.env.PATH };

function run(...args: string[]) {
  const started = performance.now();
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    ["--require", at("probe.cjs"), COMMAND, ...args],
    {
      env,
      encoding: "utf8",
      maxBuffer: 2 ** 28,
    },
  );
  if (status !== 0) throw new Error(stderr);
  return { ms: performance.now() - started, mib: Number(/\d+$/.exec(stderr)) / 1024, stdout };
}

async function addSessions(from: number, to: number): Promise<void> {
  const engine = await openEngine({ env });
  const add = async (n: number) => {
    const session = await engine.createSession({ cwd: at("work"), model: `script/${at("replies.json")}` });
    await session.run(`Look into ticket T-${n}, and say what you find.`);
    await session.close();
  };
  for (let n = from; n < to; n += AT_ONCE)
    await Promise.all(Array.from({ length: AT_ONCE }, (_, more) => add(n + more)));
  await engine.close();
}

const median = (values: number[]) => values.toSorted((one, other) => one - other)[values.length >> 1];

function report(label: string, ratio: number, limit: number): void {
  console.log(`${label}: ${ratio.toFixed(2)}x (limit ${limit})`);
  if (ratio > limit) process.exitCode = 1;
}

async function timeConsole(): Promise<void> {
  const { url, close } = await openConsole({ env });
  const [base, token] = url.split("#token=");
  const ask = async (route: string) => {
    const started = performance.now();
    const response = await fetch(`${base}api/v1/console/${route}`, { headers: { authorization: token } });
    if (!response.ok) throw new Error(await response.text());
    return { body: await response.json(), ms: performance.now() - started };
  };
  const started = performance.now();
  while ((await ask("spending")).body.unread > 0);
  console.log(
    `The console's first reading of all spending: ${((performance.now() - started) / 1000).toFixed(1)} s`,
  );
  for (const route of ["runs", "runs?search=T-77,", "search?search=T-77,", "spending"]) {
    const times = [];
    for (let n = 0; n < RUNS; n++) times.push((await ask(route)).ms);
    console.log(`The console's ${route}: ${median(times).toFixed(0)} ms`);
  }
  await close();
}

try {
  fs.mkdirSync(at("work"));
  fs.writeFileSync(at("probe.cjs"), PROBE);
  fs.writeFileSync(at("work/notes.txt"), "A line of the notes, as a tool would read it.\n".repeat(40));
  const read = { calls: [{ name: "read_file", arguments: { path: "notes.txt" } }] };
  fs.writeFileSync(at("replies.json"), JSON.stringify([read, { text: "Nothing is wrong." }]));

  await addSessions(0, SESSIONS / 10);
  const few = run("replay", "--all");
  await addSessions(SESSIONS / 10, SESSIONS);
  const all = run("replay", "--all");
  for (const { ms, mib, stdout } of [few, all])
    console.log(`replay --all: ${stdout.trim()} ${(ms / 1000).toFixed(1)} s, peak ${mib.toFixed(0)} MiB`);
  report("replay --all at ten times the sessions, time", all.ms / few.ms, LIMITS.time);
  report("replay --all at ten times the sessions, memory", all.mib / few.mib, LIMITS.memory);

  const first = run("search", "ticket T-77,");
  if (!first.stdout.includes("T-77,")) throw new Error("the search missed its session");
  console.log(`The first search, which builds the index: ${(first.ms / 1000).toFixed(1)} s`);
  for (const text of ["ticket T-77,", "line of the notes"]) {
    const pairs = Array.from({ length: RUNS }, () => [run("search", text).ms, run("sessions", "--help").ms]);
    const [search, help] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
    report(
      `search "${text}", ${search.toFixed(0)} ms against ${help.toFixed(0)} ms`,
      search / help,
      LIMITS.search,
    );
  }
  await timeConsole();
} finally {
  fs.rmSync(folder, { recursive: true, force: true });
}
