// Simulates one seed, or a range of them, and stops at the first that fails.
import { messageOf } from "../../engine/base/errors.ts";
import { simulate } from "./simulate.ts";

const [first = Number.NaN, last = first] = process.argv.slice(2).map(Number);
if (!Number.isSafeInteger(first) || !Number.isSafeInteger(last) || last < first) {
  console.error("usage: npm run simulate -- SEED [LAST_SEED]");
  process.exit(2);
}

try {
  for (let seed = first; seed <= last; seed++) {
    const { runs, crashes } = await simulate(seed);
    console.log(`seed ${seed}: ${runs} runs, ${crashes.length} crashes, all sound`);
  }
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
