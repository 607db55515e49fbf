// `lawful laws` on a user's file of session laws, and on all the built-in laws. The limits are for two idle cores.
import { spawnSync } from "node:child_process";
import path from "node:path";
import { checkSessions } from "../../proofs/checker/index.ts";
import { judge } from "./race.ts";

const root = path.resolve(import.meta.dirname, "../..");
const EXAMPLE = path.join(root, "docs/examples/laws/sessions.ts");

function timed(...args: string[]): { seconds: number; laws: number; states: number } {
  const start = performance.now();
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    [path.join(root, "dist/cli.js"), "laws", "--json", ...args],
    {
      encoding: "utf8",
    },
  );
  if (status !== 0) throw new Error(`lawful laws exited with ${status}: ${stderr}`);
  const lines = stdout.trim().split("\n");
  const states = Math.max(...lines.map((line) => JSON.parse(line).states ?? 0));
  return { seconds: (performance.now() - start) / 1000, laws: lines.length, states };
}

const own = timed(EXAMPLE, "--only", "replies_come_first", "--only", "calls_end");
judge(`${own.seconds.toFixed(1)} s for a user's ${own.laws} session laws, against 30`, own.seconds / 30, 1);
judge(`${own.states} states, against at least 100,000`, 100_000 / own.states, 1);

const all = timed();
judge(`${all.seconds.toFixed(1)} s for all ${all.laws} built-in laws, against 90`, all.seconds / 90, 1);

const { states } = await checkSessions({ root, laws: [{ file: EXAMPLE, name: "replies_come_first" }] });
for (const [world, count] of Object.entries(states))
  console.log(`${String(count).padStart(7)} states in ${world}`);
