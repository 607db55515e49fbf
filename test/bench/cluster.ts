// Workers on a PostgreSQL that syncs its disk: how soon a lost worker's sessions go on, and the rounds in a second.
import assert from "node:assert/strict";
import fs from "node:fs";
import { availableParallelism, loadavg } from "node:os";
import path from "node:path";
import { Fleet, type Member } from "../cluster/fleet.ts";
import { trial } from "../cluster/trial.ts";
import { sendTask, type Watcher, watchNew } from "../cluster/watcher.ts";
import { PostgresServer } from "../support/postgres-server.ts";
import { call, say, startProvider } from "../support/strict-provider.ts";

const SESSIONS = 200;
const ROUNDS = 10;
const MAX_TAKEOVER_SECONDS = 20;

/** The model answers at once. One round in ten runs a command, and the last one answers. */
function replyIn(round: number) {
  if (round === ROUNDS) return say("Done.");
  return round === 5 ? call("bash", { command: "seq 1000" }) : call("read_file", { path: `${round}.txt` });
}

async function roundsPerSecond(fleet: Fleet): Promise<number> {
  const cwd = path.join(fleet.root, "project");
  fs.mkdirSync(cwd);
  for (let round = 1; round < ROUNDS; round++)
    fs.writeFileSync(path.join(cwd, `${round}.txt`), `some ordinary text of round ${round}\n`.repeat(100));
  const watchers: Watcher[] = [];
  while (watchers.length < SESSIONS) watchers.push(await watchNew(fleet, cwd));

  const start = performance.now();
  await Promise.all(watchers.map((watcher) => sendTask(fleet, watcher)));
  await fleet.until("every session ends", () => watchers.every(({ ending }) => ending !== undefined));
  assert.ok(watchers.every(({ ending }) => ending === "turn.completed"));
  return (SESSIONS * ROUNDS * 1000) / (performance.now() - start);
}

/** The processor time of its own, from its start. Linux counts it in hundredths of a second. */
function busyMs({ child }: Member): number {
  const [user = 0, system = 0] = fs
    .readFileSync(`/proc/${child.pid}/stat`, "utf8")
    .split(" ")
    .slice(13, 15)
    .map(Number);
  return (user + system) * 10;
}

function report(line: string): void {
  console.log(`${line} (load ${loadavg()[0]?.toFixed(1)} on ${availableParallelism()} cores)`);
}

async function measureThroughput(postgres: PostgresServer, workers: string[]): Promise<void> {
  const provider = await startProvider(({ results }) => {
    provider.requests.length = 0;
    return replyIn(results.length + 1);
  });
  const fleet = new Fleet(await postgres.newDatabase(), provider);
  try {
    await Promise.all([fleet.server("server"), ...workers.map((name) => fleet.worker(name))]);
    const rate = (await roundsPerSecond(fleet)).toFixed(0);
    report(`workers: ${workers.length}, ${SESSIONS} sessions of ${ROUNDS} rounds, ${rate} rounds a second`);
    const shares = fleet.members.map(
      (each) => `${each.name} ${(busyMs(each) / SESSIONS / ROUNDS).toFixed(1)} ms`,
    );
    console.log(`  processor time for each round: ${shares.join(", ")}`);
  } finally {
    await fleet.end();
  }
}

async function measureTakeover(postgres: PostgresServer): Promise<void> {
  const { sessions, commands, interrupted, events, afterKill, afterFreeze } = await trial(postgres);
  report(
    `${sessions} sessions ended, with ${commands} commands (${interrupted} cut) and ${events} events, none repeated`,
  );
  for (const [fault, { sessions, first, last }] of Object.entries({
    "kill -9": afterKill,
    SIGSTOP: afterFreeze,
  })) {
    console.log(
      `after ${fault}, ${sessions} sessions went on in ${first.toFixed(1)} to ${last.toFixed(1)} s`,
    );
    if (last >= MAX_TAKEOVER_SECONDS) process.exitCode = 1;
  }
}

const [only] = process.argv.slice(2);
const postgres = new PostgresServer({ fsync: true });
try {
  await postgres.start();
  if (only !== "throughput") await measureTakeover(postgres);
  if (only !== "takeover")
    for (const workers of [["worker-1"], ["worker-1", "worker-2"]])
      await measureThroughput(postgres, workers);
} finally {
  await postgres.end();
}
