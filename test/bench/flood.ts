// A command that prints 1 GB, against the shell writing the same to a file, and with secrets against without.
import { hash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { cwd, inTurn, judge, measure, RUN, wallOf } from "./race.ts";

const COMMAND = "yes | head -c 1000000000";

const print = (round: number) => (round === 1 ? { name: "bash", input: { command: COMMAND } } : null);
/** The shortest value sets the pace of the search, and 8 is the least that is masked everywhere. */
const SECRETS = Array.from(
  { length: 48 },
  (_, n) => `TOKEN_${n}=${hash("sha256", `${n}`).slice(0, 8 + n)}\n`,
);

const median = await inTurn(3, {
  async lawful() {
    const { wallMs, peakMib, storedMb } = await measure(RUN, print);
    if (storedMb < 1000) throw new Error("the artifact does not hold the whole output");
    return { wallMs, peakMib };
  },
  async masked() {
    fs.writeFileSync(path.join(cwd, ".env"), SECRETS.join(""));
    const { wallMs } = await measure(RUN, print);
    fs.rmSync(path.join(cwd, ".env"));
    return { wallMs };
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
const masked = median("masked", "wallMs");
judge(`${masked.toFixed(0)} ms with ${SECRETS.length} secrets, against the shell`, masked / shell, 2);
judge(`${peak.toFixed(0)} MiB against 150`, peak / 150, 1);
