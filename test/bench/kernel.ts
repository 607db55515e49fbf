// The round trip of a warm, trivial cell, against that of a bare Python process that echoes a JSON line.

import { spawn } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { transportFor } from "../../engine/adapters/process/transports.ts";
import { Settings } from "../../engine/base/settings/schema.ts";
import type { WorkContext } from "../../engine/core/tool.ts";
import type { KernelServices } from "../../engine/features/python/deps.ts";
import { KernelHost } from "../../engine/features/python/host.ts";

const PYTHON = process.argv[2] ?? "python3";
const MOST_TIMES = 3;
const CODE = "1 + 1";
/** The two take turns, so that a change in the machine's load falls on both. */
const [WARM_TURNS, TURNS, TRIPS_A_TURN] = [50, 200, 50];

const ECHO = `
import json, sys
for line in sys.stdin:
    print(json.dumps(json.loads(line)), flush=True)`;

const folder = fs.mkdtempSync(path.join(tmpdir(), "lawful-bench-"));
const { env } = process;

const bare = spawn(PYTHON, ["-c", ECHO], { stdio: ["pipe", "pipe", "inherit"] });
let onEcho = (_: unknown): void => {};
let echoed = "";
bare.stdout.setEncoding("utf8").on("data", (text: string) => {
  echoed += text;
  if (!echoed.endsWith("\n")) return;
  onEcho(JSON.parse(echoed));
  echoed = "";
});

function echo(): Promise<unknown> {
  return new Promise((resolve) => {
    onEcho = resolve;
    bare.stdin.write(`${JSON.stringify({ code: CODE })}\n`);
  });
}

let cells = 0;
const local = transportFor(null, { cwd: folder, home: folder, env, writable: [] });
const kernel = new KernelHost({
  transport: Object.create(local, { python: { value: PYTHON } }),
  settings: Settings.parse({}),
  home: folder,
  folder,
  env,
  cellsSoFar: () => cells,
  // The cell makes no request.
  services: {} as KernelServices,
});

let shown = "";
const context = {
  signal: new AbortController().signal,
  force: new AbortController().signal,
  waitExpired: new AbortController().signal,
  output(chunk) {
    shown += chunk;
    return true;
  },
} as WorkContext;

async function cell(code = CODE, expected = "2"): Promise<void> {
  [cells, shown] = [cells + 1, ""];
  await kernel.runCell(code, context);
  if (shown !== expected) throw new Error(`the cell showed ${shown}`);
}

async function timesOf(trip: () => Promise<unknown>): Promise<number[]> {
  const micros: number[] = [];
  while (micros.length < TRIPS_A_TURN) {
    const started = performance.now();
    await trip();
    micros.push(1000 * (performance.now() - started));
  }
  return micros;
}

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0;

async function compare(label: string): Promise<void> {
  const [echoes, trips]: [number[], number[]] = [[], []];
  for (let turn = -WARM_TURNS; turn < TURNS; turn++) {
    const [echoTimes, cellTimes] = [await timesOf(echo), await timesOf(cell)];
    if (turn < 0) continue;
    echoes.push(...echoTimes);
    trips.push(...cellTimes);
  }
  const times = median(trips) / median(echoes);
  const medians = `echo ${median(echoes).toFixed(0)} µs, cell ${median(trips).toFixed(0)} µs`;
  console.log(`${label}: ${medians}, ${times.toFixed(2)} times (medians of ${trips.length})`);
  if (times >= MOST_TIMES) process.exitCode = 1;
}

try {
  await compare("A new kernel");
  await cell("import asyncio; await asyncio.sleep(0)", "");
  await compare("With the event loop in use");
} finally {
  bare.stdin.end();
  await kernel.close(AbortSignal.abort());
  fs.rmSync(folder, { recursive: true });
}
