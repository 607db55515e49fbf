// How fast the built command replays a journal with every check on, and in how much memory.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { openSqliteStore } from "../../engine/adapters/sqlite/store.ts";
import type { Audit } from "../../engine/audit/findings.ts";
import { systemClock } from "../../engine/base/clock.ts";
import { newId } from "../../engine/base/ids.ts";
import { Loop } from "../../engine/core/loop.ts";
import type { Observation } from "../../engine/core/observation.ts";
import type { ReplyBlock } from "../../engine/core/provider.ts";
import { EMPTY_HEAD } from "../../engine/core/record.ts";
import type { Append } from "../../engine/core/store.ts";
import { observeEnd } from "../../engine/features/calls/observations.ts";
import { observeSnapshot } from "../../engine/features/checkpoints/checkpoints.ts";
import { observeOutcome } from "../../engine/features/requests/observations.ts";
import { observeMessage } from "../../engine/session/inbox.ts";
import { setupFrom } from "../../engine/session/plan.ts";
import { planNew } from "../../engine/session/planner.ts";
import { PromptBuilder } from "../../engine/views/prompt/prompt.ts";
import { NO_USAGE } from "../../model/common/usage.ts";
import { NEW_SESSION } from "../../model/session/evolve.ts";
import { workOf } from "../../model/session/lookup.ts";

/** The first ends before the heap and the caches have filled, so the third shows whether memory still grows. */
const SIZES = [10_000, 100_000, 300_000];
const RUNS = 5;
const ROUNDS_A_TURN = 50;
const OUTPUT_LINES = 20;
const COMMITS_A_BATCH = 500;
const COMMAND = path.resolve(import.meta.dirname, "../../dist/cli.js");

/** No request is sent. Should one ever be, it stays on this machine. */
const ENV = { ANTHROPIC_API_KEY: "unused", ANTHROPIC_BASE_URL: "http://127.0.0.1:9" };

/** Makes the child report on itself as it exits, which is when its peak is known. */
const PROBE = `
  import { readFileSync, writeSync } from "node:fs";
  process.on("exit", () => {
    const peakKib = Number(/VmHWM:\\s*(\\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]);
    const { user, system } = process.cpuUsage();
    writeSync(1, JSON.stringify({ peakKib, cpuMs: (user + system) / 1000 }));
  });`;

function replyIn(round: number): ReplyBlock[] {
  if (round % ROUNDS_A_TURN === 0) return [{ type: "text", text: `Done, after round ${round}.` }];
  const command = JSON.stringify({ command: `npm test -- part-${round}` });
  return [
    { type: "text", text: `Now I will run part ${round} of the tests.` },
    { type: "tool_call", name: "bash", arguments: command },
  ];
}

/** About 1 KB, and never the same twice. */
function endOf(call: string): Observation {
  const text = `ok ${call} in 12 ms\n`.repeat(OUTPUT_LINES);
  const output = { bytes: text.length, lines: OUTPUT_LINES, cut: null };
  const report = {
    output,
    text,
    artifact: null,
    warningCount: 0,
    warnings: [],
    details: null,
    usage: null,
    images: [],
    collected: [],
    errorLines: () => null,
  };
  return observeEnd(workOf(call), { kind: "returned", exitCode: 0 }, report);
}

/** The real loop, prompt and store, with the replies and the outputs made up. */
async function writeJournal(home: string, events: number): Promise<void> {
  const store = await openSqliteStore(home);
  const plan = await planNew(
    { cwd: home, model: "anthropic/claude-sonnet-4-6", settings: { contextWindow: 1e9 } },
    home,
    ENV,
  );
  const prompt = new PromptBuilder();
  const batch: Append[] = [];
  const loop = new Loop({
    session: { id: newId("session"), name: "bench", cwd: home, epoch: 1 },
    from: { state: NEW_SESSION, head: EMPTY_HEAD, now: 0, texts: new Map() },
    store: {
      async commit(appends) {
        if (batch.push(...appends) >= COMMITS_A_BATCH) await store.commit(batch.splice(0));
      },
    },
    clock: systemClock,
    hideSecrets: (text) => text,
    hooks: {
      onCommit(committedEvents) {
        for (const event of committedEvents) prompt.see(event);
      },
      reportOf: () => undefined,
      funds: async () => undefined,
      halt() {},
    },
  });

  const { setup, config } = plan;
  // The window is endless, so the only errand is to read the tree, which never changes.
  const reading = { digest: "0".repeat(64), files: 0, partial: false };
  const readTree = async (): Promise<void> => {
    while (loop.state.errand) await loop.submit(observeSnapshot({ reading, differences: [] }));
  };
  await loop.submit((put) => ({
    type: "create",
    name: "bench",
    setup: setupFrom(setup, put),
    config,
    message: null,
  }));
  for (let round = 1; loop.head.sequence < events; round++) {
    await readTree();
    if (loop.state.request === null) await loop.submit(observeMessage(`Go on from round ${round}.`, true));
    await readTree();
    const sent = {
      ...prompt.request([]),
      messageId: newId("message"),
      isMeasured: true,
      billOf: () => undefined,
    };
    const usage = { ...NO_USAGE, input_tokens: Math.ceil(sent.promptBytes / 4), output_tokens: 40 };
    await loop.submit(
      observeOutcome({ kind: "reply", parts: replyIn(round), finish: "stop", usage }, sent, plan),
    );
    await readTree();
    for (const call of Object.keys(loop.state.calls)) await loop.submit(endOf(call));
  }
  await store.commit(batch);
  await store.close();
}

function replayOnce(home: string, probe: string) {
  const started = performance.now();
  const args = ["--import", pathToFileURL(probe).href, COMMAND, "replay", "bench", "--json"];
  const stdout = execFileSync(process.execPath, args, { env: { LAWFUL_HOME: home }, encoding: "utf8" });
  const wallMs = performance.now() - started;
  const [audit, used] = stdout.split("\n").map((line) => JSON.parse(line)) as [
    Audit,
    { peakKib: number; cpuMs: number },
  ];
  // The journal may end with a request in flight.
  if (audit.findings.length > 0 || audit.requests_rebuilt < audit.requests - 1) throw new Error(stdout);
  return { events: audit.events, wallMs, ...used };
}

function median(values: number[]): number {
  return values.toSorted((one, other) => one - other)[values.length >> 1] ?? Number.NaN;
}

const folder = fs.mkdtempSync(path.join(tmpdir(), "lawful-bench-"));
try {
  const probe = path.join(folder, "probe.mjs");
  fs.writeFileSync(probe, PROBE);
  const peaks: number[] = [];
  console.log(`The median of ${RUNS} runs of "lawful replay", start-up included:`);
  for (const size of SIZES) {
    const home = path.join(folder, `${size}`);
    await writeJournal(home, size);
    const runs = Array.from({ length: RUNS }, () => replayOnce(home, probe));
    const rate = (time: "wallMs" | "cpuMs") =>
      Math.round(median(runs.map((run) => (1000 * run.events) / run[time])));
    const peakMib = median(runs.map((run) => run.peakKib)) / 1024;
    peaks.push(peakMib);
    console.log(
      `${size} events: ${rate("wallMs")} a second (${rate("cpuMs")} a CPU second), peak ${peakMib.toFixed(1)} MiB`,
    );
  }
  for (const index of [1, 2]) {
    const ratio = Number(peaks[index]) / Number(peaks[index - 1]);
    console.log(`Peak memory, ${SIZES[index]} events against ${SIZES[index - 1]}: ${ratio.toFixed(2)}`);
  }
} finally {
  fs.rmSync(folder, { recursive: true, force: true });
}
