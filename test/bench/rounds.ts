// 1,000 rounds that each read a file of 2 KiB: the built command, a bare durable loop, and the AI SDK's tool loop.
import fs from "node:fs";
import path from "node:path";
import { cwd, inTurn, judge, measure, RUN } from "./race.ts";

const ROUNDS = 1000;
const RUNS = 3;
const LIMITS = { wallMs: 2, startMs: 3, peakMib: 2, storedMb: 2.5 };

for (let file = 1; file <= ROUNDS; file++) {
  const lines = Array.from(
    { length: 31 },
    (_, line) => `${`export const value_${file}_${line} = "ordinary text";`.padEnd(63)}\n`,
  );
  fs.writeFileSync(path.join(cwd, `${file}.txt`), `${lines.join("")}${"// THE END".padEnd(63)}\n`);
}

function reading(args: string[]) {
  return async () => {
    const callIn = (round: number) =>
      round > ROUNDS ? null : { name: "read_file", input: { path: `${round}.txt` } };
    const { lastRequest, ...figures } = await measure(args, callIn);
    if (lastRequest.split("// THE END").length !== ROUNDS + 1) throw new Error(`${args[0]} left files out`);
    return figures;
  };
}

const settings = [`maxRounds=${2 * ROUNDS}`, "contextWindow=10000000", "compaction=off"].flatMap((it) => [
  "--set",
  it,
]);
const sides = {
  lawful: reading([...RUN, ...settings]),
  "bare loop": reading([path.join(import.meta.dirname, "peers/bare-loop.mjs")]),
  "AI SDK": reading([path.join(import.meta.dirname, "peers/ai-sdk.mjs")]),
};
const median = await inTurn(RUNS, sides);

const rowOf = (side: string) =>
  Object.keys(LIMITS).map((figure) => [figure, Number(median(side, figure).toFixed(1))]);
console.table(Object.fromEntries(Object.keys(sides).map((side) => [side, Object.fromEntries(rowOf(side))])));
for (const [figure, limit] of Object.entries(LIMITS))
  judge(`${figure}, against the bare loop`, median("lawful", figure) / median("bare loop", figure), limit);
console.log(
  `The AI SDK takes ${(median("AI SDK", "wallMs") / median("bare loop", "wallMs")).toFixed(2)} times the bare loop.`,
);
