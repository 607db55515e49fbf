// 10,000 rounds of the built command in a 32,000-token window: its largest request, its memory, and whether it slows.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { call, MODELS, say, startProvider } from "../support/strict-provider.ts";

const ROUNDS = 10_000;
const WINDOW = 32_000;
const STRETCH = 1000;
const FILES = 200;
const LIMITS = { peakMib: 200, slowdown: 1.3 };
const COMMAND = path.resolve(import.meta.dirname, "../../dist/cli.js");

const root = fs.mkdtempSync(path.join(tmpdir(), "lawful-bench-"));
const cwd = path.join(root, "project");
fs.mkdirSync(cwd);
for (let file = 0; file < FILES; file++) {
  const lines = Array.from(
    { length: 200 },
    (_, line) => `export const value_${file}_${line} = "some ordinary text";\n`,
  );
  fs.writeFileSync(path.join(cwd, `${file}.txt`), lines.join(""));
}

/** About 4 KB a round. One round in ten runs a command. */
function replyIn(round: number) {
  if (round > ROUNDS) return say("Done.");
  if (round % 10 === 0)
    return call("bash", { command: `seq -f 'round ${round} line %g of some ordinary output' 100` });
  return call("read_file", { path: `${round % FILES}.txt`, offset: Math.floor(round / FILES), limit: 80 });
}

const arrivals: number[] = [];
let [largest, summaries, peakKib] = [0, 0, 0];
const provider = await startProvider((request) => {
  // The provider keeps every request for tests, which here would slow it and not the engine.
  provider.requests.length = 0;
  largest = Math.max(largest, Math.ceil(Buffer.byteLength(request.raw) / 4));
  if (request.tools.length === 0)
    return say(`Summary ${++summaries}. ${"Many files were read. ".repeat(100)}`);
  return replyIn(arrivals.push(performance.now()));
});

const flags = [`maxRounds=${2 * ROUNDS}`, `contextWindow=${WINDOW}`].flatMap((setting) => ["--set", setting]);
const probe = `data:text/javascript,process.on("exit", () => console.error(process.resourceUsage().maxRSS))`;
const child = spawn(
  process.execPath,
  ["--import", probe, COMMAND, "run", "the task", "--model", MODELS.chat, "--json", ...flags],
  {
    cwd,
    env: { PATH: process.env.PATH, LAWFUL_HOME: path.join(root, "home"), ...provider.env },
    stdio: ["ignore", "ignore", "pipe"],
  },
);
child.stderr.on("data", (text) => (peakKib = Number(text) || peakKib));
const [code] = await once(child, "close");
await provider.close();
fs.rmSync(root, { recursive: true });
if (code !== 0 || provider.violations.length > 0)
  throw new Error(`the run ended with ${code}: ${provider.violations}`);

const [first, last] = [arrivals[STRETCH] - arrivals[0], arrivals[ROUNDS] - arrivals[ROUNDS - STRETCH]];
const figures = { peakMib: peakKib / 1024, slowdown: last / first };
console.log(
  `${ROUNDS} rounds and ${summaries} summaries in ${((arrivals[ROUNDS] - arrivals[0]) / 1000).toFixed(1)} s`,
);
console.log(`largest request: ${largest} tokens, at four bytes each, of ${WINDOW}`);
console.log(`peak memory: ${figures.peakMib.toFixed(0)} MiB, of at most ${LIMITS.peakMib}`);
console.log(
  `last ${STRETCH} rounds: ${figures.slowdown.toFixed(2)} times the first, of at most ${LIMITS.slowdown}`,
);
process.exitCode =
  largest <= WINDOW && figures.peakMib < LIMITS.peakMib && figures.slowdown <= LIMITS.slowdown ? 0 : 1;
