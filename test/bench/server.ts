// 500 sessions of 20 rounds at once in the built server, each with a watcher: its memory, the events and the commits.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createParser } from "eventsource-parser";
import { call, MODELS, say, startProvider } from "../support/strict-provider.ts";

const SESSIONS = Number(process.argv[2] ?? 500);
const ROUNDS = 20;
const MAX_PEAK_MIB = 500;
const COMMAND = path.resolve(import.meta.dirname, "../../dist/cli.js");

const root = fs.mkdtempSync(path.join(tmpdir(), "lawful-bench-"));
const cwd = path.join(root, "project");
fs.mkdirSync(cwd);
for (let file = 0; file < ROUNDS; file++) {
  const lines = Array.from(
    { length: 80 },
    (_, line) => `export const value_${file}_${line} = "some ordinary text";\n`,
  );
  fs.writeFileSync(path.join(cwd, `${file}.txt`), lines.join(""));
}

/** About 4 KB a round. One round in ten runs a command, and the last one answers. */
function replyIn(round: number) {
  if (round === ROUNDS) return say("Done.");
  if (round % 10 === 5)
    return call("bash", { command: `seq -f 'round ${round} line %g of some ordinary output' 100` });
  return call("read_file", { path: `${round}.txt` });
}

// No session gets its first reply until all have asked, so that all are at work at once.
const gate = new EventEmitter();
const allAsked = once(gate, "open");
let requests = 0;
const provider = await startProvider(async ({ results }) => {
  // The provider keeps every request for tests, which here would slow it and not the server.
  provider.requests.length = 0;
  if (++requests === SESSIONS) gate.emit("open");
  await allAsked;
  return replyIn(results.length + 1);
});
// It shares the processor with the server, and must not drop a connection that has waited for it.
provider.server.keepAliveTimeout = 0;

const key = randomUUID();
const server = spawn(process.execPath, [COMMAND, "serve", "--port", "0", "--json", "--model", MODELS.chat], {
  env: {
    PATH: process.env.PATH,
    NODE_OPTIONS: process.env.NODE_OPTIONS,
    TMPDIR: root,
    LAWFUL_HOME: path.join(root, "home"),
    LAWFUL_API_KEY: key,
    ...provider.env,
  },
  stdio: ["ignore", "pipe", "inherit"],
});
process.on("exit", () => {
  server.kill("SIGKILL");
  fs.rmSync(root, { recursive: true, force: true, maxRetries: 3 });
});
server.on("exit", (code) => assert.equal(code, 0, "the server has failed"));
const { url } = JSON.parse(String(await once(server.stdout, "data")));

async function ask(route: string, body?: object): Promise<Response> {
  const headers = { authorization: key, "content-type": "application/json" };
  const response = await fetch(`${url}/v1${route}`, {
    method: body ? "POST" : "GET",
    headers,
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`${route}: ${await response.text()}`);
  return response;
}
const json = async (route: string, body?: object) => JSON.parse(await (await ask(route, body)).text());

/** How many journaled events came up to the end of the turn. Each must be the next of its session. */
async function watch(stream: Response): Promise<number> {
  let [count, calls, isOver] = [0, 0, false];
  const parser = createParser({
    onEvent(frame) {
      const { type, sequence, data } = JSON.parse(frame.data);
      if (sequence === undefined) return;
      assert.equal(sequence, ++count, "an event was lost or repeated");
      assert.doesNotMatch(type, /^turn\.(failed|limited|cancelled)/, frame.data);
      calls += Number(type === "tool.completed" && data.success);
      isOver ||= type === "turn.completed";
    },
  });
  for await (const text of stream.body?.pipeThrough(new TextDecoderStream()) ?? []) {
    parser.feed(text);
    if (isOver) break;
  }
  assert.deepEqual({ isOver, calls }, { isOver: true, calls: ROUNDS - 1 });
  return count;
}

async function drive(): Promise<number> {
  const { id } = await json("/sessions", { cwd });
  const watching = watch(await ask(`/sessions/${id}/sse`));
  await json(`/sessions/${id}/messages`, {
    message: { role: "user", content: [{ type: "text", text: "the task" }] },
  });
  return watching;
}

let slowestMs = 0;
const probing = setInterval(async () => {
  const asked = performance.now();
  await json("/health");
  slowestMs = Math.max(slowestMs, performance.now() - asked);
}, 1000);

const start = performance.now();
const counts = await Promise.all(Array.from({ length: SESSIONS }, drive));
const seconds = (performance.now() - start) / 1000;
clearInterval(probing);
const { commits, transactions, peak_memory_bytes } = await json("/stats");
server.kill("SIGTERM");
await once(server, "exit");
await provider.close();
assert.deepEqual(provider.violations, []);

const peakMib = peak_memory_bytes / 2 ** 20;
console.log(
  `${SESSIONS} sessions of ${ROUNDS} rounds in ${seconds.toFixed(1)} s, with ${requests} requests to the model`,
);
console.log(`events: ${counts.reduce((sum, count) => sum + count)}, none lost or repeated`);
console.log(
  `commits: ${commits} in ${transactions} transactions, ${(commits / transactions).toFixed(1)} in each`,
);
console.log(`slowest health check: ${(slowestMs / 1000).toFixed(1)} s`);
console.log(`peak memory: ${peakMib.toFixed(0)} MiB, of at most ${MAX_PEAK_MIB}`);
process.exitCode = peakMib < MAX_PEAK_MIB && transactions < commits ? 0 : 1;
