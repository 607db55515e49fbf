// 100 commands that each change one file of a repository, against the same commands with `git add -A; git write-tree`
// into a private store. The first checkpoint counts on both sides. FILES=200000 chooses another size than 20,000.
import fs from "node:fs";
import path from "node:path";
import { cwd, inTurn, judge, measure, RUN, wallOf } from "./race.ts";

const FOLDERS = Number(process.env.FILES ?? 20_000) / 100;
const COMMANDS = Number(process.env.COMMANDS ?? 100);
const RUNS = Number(process.env.RUNS ?? 3);

const change = (round: number | string) => `date +%N > d${round}/f1`;

/** Of the child processes that have ended, with all of theirs. */
function childCpuMs(): number {
  const [user, system] = fs.readFileSync("/proc/self/stat", "utf8").split(") ")[1].split(" ").slice(13);
  return 10 * (Number(user) + Number(system));
}

function withCpu(run: () => Promise<{ wallMs: number }>) {
  return async () => {
    const before = childCpuMs();
    return { ...(await run()), cpuMs: childCpuMs() - before };
  };
}

for (let folder = 1; folder <= FOLDERS; folder++) {
  fs.mkdirSync(path.join(cwd, `d${folder}`));
  for (let file = 1; file <= 100; file++)
    fs.writeFileSync(path.join(cwd, `d${folder}/f${file}`), `${folder} ${file}\n`);
}
await wallOf("git", ["init", "-q"]);

async function lawful() {
  const callIn = (round: number) =>
    round > COMMANDS ? null : { name: "bash", input: { command: change(round) } };
  const { lastRequest, ...figures } = await measure([...RUN, "--set", `maxRounds=${2 * COMMANDS}`], callIn);
  if (lastRequest.includes("checkpoints=false")) throw new Error("a checkpoint failed");
  return figures;
}

const SNAPSHOTS = `export GIT_DIR=$(mktemp -d ../store.XXX) GIT_WORK_TREE=.; git init -q; git add -A
  for n in $(seq ${COMMANDS}); do bash -c "${change("$n")}"; git add -A; git write-tree; done`;

const median = await inTurn(RUNS, {
  lawful: withCpu(lawful),
  git: withCpu(() => wallOf("bash", ["-ec", SNAPSHOTS])),
});
const rowOf = (side: string, figures: string[]) =>
  Object.fromEntries(figures.map((figure) => [figure, Math.round(median(side, figure))]));
console.table({
  lawful: rowOf("lawful", ["wallMs", "cpuMs", "peakMib", "storedMb"]),
  git: rowOf("git", ["wallMs", "cpuMs"]),
});
judge("wallMs, against git", median("lawful", "wallMs") / median("git", "wallMs"), 1.5);
