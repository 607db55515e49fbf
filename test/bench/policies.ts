// 1,000 rounds that each run a command, without policies and with the twelve ready-made ones.
import fs from "node:fs";
import path from "node:path";
import { cwd, inTurn, judge, measure, RUN } from "./race.ts";

const ROUNDS = 1000;
const RUNS = Number(process.env.RUNS ?? 3);
const LIMIT = 1.1;

const laws = path.join(cwd, "../twelve.ts");
fs.writeFileSync(
  laws,
  `import { command } from "lawful/laws";
import { atMost, networkOnlyTo, pushOnlyTested } from "lawful/policies";
export { ask_before_release, leave_guards_alone, no_deletion_outside, no_discarding_work } from "lawful/policies";
export { no_outward_call_after_secrets, no_push_to_main, no_secret_files } from "lawful/policies";
export { no_skipping_hooks, read_before_edit } from "lawful/policies";
export const hosts = networkOnlyTo(["example.test"]);
export const tested = pushOnlyTested("npm test");
export const few_comments = atMost(3, command("gh pr comment"));
`,
);
for (let file = 0; file < 20; file++) fs.writeFileSync(path.join(cwd, `${file}.txt`), `file ${file}\n`);

const commandIn = (round: number): string =>
  [`cat ${round % 20}.txt`, `grep -c file *.txt | head -${round}`, `echo ${round} > out.log`][
    round % 3
  ] as string;

function running(flags: string[]) {
  const settings = [`maxRounds=${2 * ROUNDS}`, "contextWindow=10000000", "compaction=off", "maxRepeats=null"];
  return async () => {
    const times = new Map<number, number>();
    const { lastRequest, ...figures } = await measure(
      [...RUN, ...settings.flatMap((it) => ["--set", it]), ...flags],
      (round) => {
        times.set(round, performance.now());
        return round > ROUNDS ? null : { name: "bash", input: { command: commandIn(round) } };
      },
    );
    if (lastRequest.includes("Nothing was run")) throw new Error("a command was refused");
    const since = (round: number): number => (times.get(round + 200) ?? 0) - (times.get(round) ?? 0);
    return { ...figures, earlyMs: since(101), lateMs: since(ROUNDS - 199) };
  };
}

const median = await inTurn(RUNS, { none: running([]), twelve: running(["--laws", laws]) });
const figures = ["wallMs", "startMs", "earlyMs", "lateMs", "storedMb"];
const rowOf = (side: string) =>
  Object.fromEntries(figures.map((it) => [it, Number(median(side, it).toFixed(1))]));
console.table({ none: rowOf("none"), twelve: rowOf("twelve") });
judge("the whole run, against no policies", median("twelve", "wallMs") / median("none", "wallMs"), LIMIT);
judge(
  "the last 200 rounds, against no policies",
  median("twelve", "lateMs") / median("none", "lateMs"),
  LIMIT,
);
