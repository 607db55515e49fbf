// A command that prints 1 GB, against the shell writing the same to a file.
import fs from "node:fs";
import path from "node:path";
import { cwd, inTurn, judge, measure, RUN, wallOf } from "./race.ts";

const COMMAND = "yes | head -c 1000000000";

const median = await inTurn(3, {
  async lawful() {
    const { wallMs, peakMib, storedMb } = await measure(RUN, (round) =>
      round === 1 ? { name: "bash", input: { command: COMMAND } } : null,
    );
    if (storedMb < 1000) throw new Error("the artifact does not hold the whole output");
    return { wallMs, peakMib };
  },
  async shell() {
    const timed = await wallOf("bash", ["-c", `${COMMAND} > out`]);
    fs.rmSync(path.join(cwd, "out"));
    return timed;
  },
});

const [ours, shell, peak] = [
  median("lawful", "wallMs"),
  median("shell", "wallMs"),
  median("lawful", "peakMib"),
];
judge(`${ours.toFixed(0)} ms against the shell's ${shell.toFixed(0)}`, ours / shell, 2);
judge(`${peak.toFixed(0)} MiB against 150`, peak / 150, 1);
