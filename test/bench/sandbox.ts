// A run of 200 trivial commands under each mechanism, the sandbox's start included, against the same run without one.
import fs from "node:fs";
import path from "node:path";
import { cwd, inTurn, judge, measure, RUN } from "./race.ts";

const COMMANDS = 200;
const LIMIT = 1.25;

const failing = path.join(cwd, "../bin");
fs.mkdirSync(failing);
fs.writeFileSync(path.join(failing, "bwrap"), "#!/bin/sh\nexit 1\n", { mode: 0o755 });

/** A write to the home folder fails in its own way under each, which shows that the right one was measured. */
function side(env: NodeJS.ProcessEnv, proof: string) {
  return async () => {
    const commandIn = (round: number) =>
      round === 1 ? "echo > ~/probe && echo $((6 * 7)) written" : `echo ${round}`;
    const callIn = (round: number) =>
      round > COMMANDS ? null : { name: "bash", input: { command: commandIn(round) } };
    const { wallMs, lastRequest } = await measure(RUN, callIn, env);
    if (!lastRequest.includes(proof))
      throw new Error(`this machine lacks a mechanism: no "${proof}" was seen`);
    return { wallMs };
  };
}

const median = await inTurn(5, {
  off: side({ LAWFUL_SANDBOX: "off" }, "42 written"),
  bubblewrap: side({}, "Read-only file system"),
  Landlock: side({ PATH: `${failing}:${process.env.PATH}` }, "Permission denied"),
});

const each = (name: string) => median(name, "wallMs") / COMMANDS;
for (const name of ["bubblewrap", "Landlock"])
  judge(
    `${name}, ${each(name).toFixed(1)} ms a command against ${each("off").toFixed(1)}`,
    each(name) / each("off"),
    LIMIT,
  );
