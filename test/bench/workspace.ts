// An isolated subagent's copy and merge on 20,000 files, against `cp -a` of the same tree.
// The tree is made under TMPDIR, so that chooses the file system.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { makeCopy } from "../../engine/features/subagents/copies/copy.ts";
import { workingCopyIn } from "../../engine/features/subagents/copies/layout.ts";
import { mergeBack } from "../../engine/features/subagents/copies/merge-back.ts";

const RUNS = 5;
const FOLDERS = 1000;
const FILES_A_FOLDER = 20;
const CHANGES = 10;

const root = fs.mkdtempSync(path.join(tmpdir(), "lawful-bench-"));
const [source, home] = [path.join(root, "project"), path.join(root, "home")];
const { signal } = new AbortController();
const fileAt = (folder: number, file: number) => `package${folder % 40}/module${folder}/file${file}.ts`;

function writeProject(): void {
  for (let folder = 0; folder < FOLDERS; folder++) {
    fs.mkdirSync(path.dirname(path.join(source, fileAt(folder, 0))), { recursive: true });
    for (let file = 0; file < FILES_A_FOLDER; file++)
      fs.writeFileSync(path.join(source, fileAt(folder, file)), "const a = 1;\n".repeat(30 * (file + 1)));
  }
  for (const args of [
    ["init", "-q"],
    ["add", "."],
  ])
    execFileSync("git", args, { cwd: source });
}

async function timed<Result>(work: () => Result): Promise<[number, Awaited<Result>]> {
  // So that no step pays for what the one before it wrote.
  execFileSync("sync", ["-f", root]);
  const started = performance.now();
  const result = await work();
  return [performance.now() - started, result];
}

async function runOnce(run: number): Promise<{ cp: number; copy: number; back: number }> {
  const packages = fs.readdirSync(source).filter((name) => name !== ".git");
  const plain = fs.mkdtempSync(path.join(root, "plain-"));
  const [cp] = await timed(() => execFileSync("cp", ["-a", ...packages, plain], { cwd: source }));

  const place = { source, home, folder: path.join(home, `child${run}`) };
  const [copy, made] = await timed(() => makeCopy(place, signal));
  for (let change = 0; change < CHANGES; change++)
    fs.appendFileSync(path.join(workingCopyIn(place.folder), fileAt(change * 97, run)), "// changed\n");
  const [back, { paths, error }] = await timed(() => mergeBack(place, signal));
  if (paths.length !== CHANGES || error !== null)
    throw new Error(`${paths.length} paths came back: ${error}`);

  const times = `cp -a ${cp.toFixed(0)} ms, copy ${copy.toFixed(0)} ms, hand-back ${back.toFixed(0)} ms`;
  console.log(`${times}; ${made.files} files, ${made.uncloned} not cloned`);
  return { cp, copy, back };
}

function judge(label: string, ratio: number, most: number): void {
  console.log(`${label}: ${ratio.toFixed(2)} (at most ${most})`);
  if (ratio > most) process.exitCode = 1;
}

try {
  writeProject();
  const runs: Awaited<ReturnType<typeof runOnce>>[] = [];
  for (let run = 0; run < RUNS; run++) runs.push(await runOnce(run));
  const best = (step: "cp" | "copy" | "back") => Math.min(...runs.map((run) => run[step]));
  console.log(`The best of ${RUNS} runs of each:`);
  judge("the copy, over two runs of cp -a", best("copy") / (2 * best("cp")), 1.5);
  judge(`the hand-back of ${CHANGES} changes, over one`, best("back") / best("cp"), 0.5);
} finally {
  fs.rmSync(root, { recursive: true, force: true });
}
