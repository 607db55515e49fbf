// The crash simulator's command. It stops at the first seed that fails.
import { parseArgs } from "node:util";
import { messageOf } from "../../engine/base/errors.ts";
import { crashAtRandom, simulate } from "./simulate.ts";

const USAGE = "usage: npm run simulate -- [--random] [--crashes COUNT] SEED [LAST_SEED]";
const SEEDS_A_LINE = 100;

function readArguments(): { first: number; last: number; wanted: number; isRandom: boolean } {
  const { values, positionals } = parseArgs({
    options: { random: { type: "boolean" }, crashes: { type: "string" } },
    allowPositionals: true,
  });
  const wanted = Number(values.crashes ?? Infinity);
  const [first = Number.NaN, last = wanted === Infinity ? first : Number.MAX_SAFE_INTEGER] =
    positionals.map(Number);
  if (!Number.isSafeInteger(first) || !Number.isSafeInteger(last) || last < first || !(wanted > 0))
    throw new Error(USAGE);
  return { first, last, wanted, isRandom: values.random ?? false };
}

try {
  const { first, last, wanted, isRandom } = readArguments();
  let [runs, crashes] = [0, 0];
  for (let seed = first; seed <= last && crashes < wanted; seed++) {
    const tally = await (isRandom ? crashAtRandom(seed) : simulate(seed));
    runs += tally.runs;
    crashes += tally.crashes.length;
    if (!isRandom || seed % SEEDS_A_LINE === 0 || seed === last || crashes >= wanted)
      console.log(`seeds ${first} to ${seed}: ${runs} runs, ${crashes} crashes, no fault found`);
  }
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
