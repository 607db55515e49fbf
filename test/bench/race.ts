// Runs programs in turn against one provider on loopback, and compares their medians.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";

export const COMMAND = path.resolve(import.meta.dirname, "../../dist/cli.js");
export const RUN = [COMMAND, "run", "go", "--model", "compat/bench", "--json"];

const root = fs.mkdtempSync(path.join(tmpdir(), "lawful-bench-"));
const [home, peakFile] = [path.join(root, "home"), path.join(root, "peak")];
export const cwd = path.join(root, "project");
fs.mkdirSync(cwd);
process.on("exit", () => fs.rmSync(root, { recursive: true, force: true }));

/** The call of a round, or null to answer. */
type CallIn = (round: number) => { name: string; input: object } | null;

function streamOf(call: ReturnType<CallIn>, round: number, requestBytes: number): string {
  const invoked = call && { name: call.name, arguments: JSON.stringify(call.input) };
  const tool_calls = [{ index: 0, id: `call_${round}`, type: "function", function: invoked }];
  const chunks = [
    {
      choices: [
        { index: 0, delta: { role: "assistant", ...(call ? { tool_calls } : { content: "Done." }) } },
      ],
    },
    { choices: [{ index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" }] },
    { choices: [], usage: { prompt_tokens: Math.ceil(requestBytes / 4), completion_tokens: 10 } },
  ];
  return `${chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("")}data: [DONE]\n\n`;
}

/** It parses no request, so that it costs every program the same. */
async function startProvider(callIn: CallIn) {
  const seen = { requests: 0, firstAt: 0, last: [] as Buffer[] };
  const server = http.createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
    seen.last = await request.toArray();
    seen.firstAt ||= performance.now();
    const round = ++seen.requests;
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(
      streamOf(
        callIn(round),
        round,
        seen.last.reduce((sum, { length }) => sum + length, 0),
      ),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { seen, server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1` };
}

function bytesIn(folder: string): number {
  const entries = fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile());
  return entries.reduce((sum, entry) => sum + fs.statSync(path.join(entry.parentPath, entry.name)).size, 0);
}

export async function wallOf(program: string, args: string[], env: NodeJS.ProcessEnv = {}) {
  const startedAt = performance.now();
  const child = spawn(program, args, {
    cwd,
    env: { PATH: process.env.PATH, ...env },
    stdio: ["ignore", "ignore", "inherit"],
  });
  const [code] = await once(child, "exit");
  if (code !== 0) throw new Error(`${args[0]} ended with ${code}`);
  return { startedAt, wallMs: performance.now() - startedAt };
}

export async function measure(args: string[], callIn: CallIn, more: NodeJS.ProcessEnv = {}) {
  const { seen, server, url } = await startProvider(callIn);
  fs.mkdirSync(home);
  const env = { HOME: root, LAWFUL_HOME: home, OPENAI_BASE_URL: url, PEAK_FILE: peakFile, ...more };
  const probe = path.join(import.meta.dirname, "peers/peak.cjs");
  const { startedAt, wallMs } = await wallOf(process.execPath, ["--require", probe, ...args], env);
  server.close().closeAllConnections();
  const storedMb = bytesIn(home) / 1e6;
  fs.rmSync(home, { recursive: true });
  const peakMib = Number(fs.readFileSync(peakFile, "utf8")) / 1024;
  return {
    wallMs,
    startMs: seen.firstAt - startedAt,
    peakMib,
    storedMb,
    lastRequest: Buffer.concat(seen.last).toString(),
  };
}

/** The median of each figure, for each side. */
export async function inTurn(runs: number, sides: Record<string, () => Promise<Record<string, number>>>) {
  const results = Object.fromEntries(
    Object.keys(sides).map((side) => [side, [] as Record<string, number>[]]),
  );
  for (let run = 0; run < runs; run++) for (const side in sides) results[side].push(await sides[side]());
  return (side: string, figure: string) =>
    results[side].map((it) => it[figure]).sort((a, b) => a - b)[runs >> 1];
}

export function judge(label: string, ratio: number, limit: number): void {
  console.log(`${label}: ${ratio.toFixed(2)} times, of at most ${limit}`);
  if (!(ratio <= limit)) process.exitCode = 1;
}
