// What the built command needs to page a 2 GB file, against a small one.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";

const COMMAND = path.resolve(import.meta.dirname, "../../dist/cli.js");
const RUNS = 3;
const LINE_BYTES = 100;
const LINES_A_BLOCK = 10_000;
const LARGE_BLOCKS = 2000;

/** Makes the child report on itself as it exits, which is when its peak is known. */
const PROBE = String.raw`
  import { readFileSync, writeSync } from "node:fs";
  process.on("exit", () => writeSync(1, /VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]));`;

const folder = fs.mkdtempSync(path.join(tmpdir(), "lawful-bench-"));
const at = (name: string) => path.join(folder, name);

function write(blocks: number, lineEnd: string): void {
  const block = `${"word ".repeat(LINE_BYTES / 5).trimEnd()}${lineEnd}`.repeat(LINES_A_BLOCK);
  fs.writeFileSync(at("file"), "");
  for (let written = 0; written < blocks; written++) fs.appendFileSync(at("file"), block);
}

function runOnce(pages: number): { ms: number; peakMib: number } {
  const args = ["--import", pathToFileURL(at("probe.mjs")).href, COMMAND, "run", "read", "--json"];
  const started = performance.now();
  const stdout = execFileSync(process.execPath, [...args, "--model", "script/replies.json"], {
    cwd: folder,
    env: { LAWFUL_HOME: at("home") },
    encoding: "utf8",
    maxBuffer: 64 * 1024 * 1024,
  });
  const ms = performance.now() - started;
  const lines = stdout.split("\n").map((line) => JSON.parse(line));
  const shown = lines.filter(({ type, data }) => type === "tool.completed" && data.details?.lines_shown);
  if (shown.length !== pages) throw new Error(`${shown.length} of ${pages} pages were read`);
  return { ms, peakMib: lines.at(-1) / 1024 };
}

function median(values: number[]): number {
  return values.toSorted((one, other) => one - other)[values.length >> 1] ?? Number.NaN;
}

function measure(label: string, pages: object[]): void {
  const replies = pages.map((page) => ({
    calls: [{ name: "read_file", arguments: { path: "file", ...page } }],
  }));
  fs.writeFileSync(at("replies.json"), JSON.stringify([...replies, { text: "Done." }]));
  const runs = Array.from({ length: RUNS }, () => runOnce(pages.length));
  const seconds = median(runs.map(({ ms }) => ms)) / 1000;
  console.log(
    `${label}: ${seconds.toFixed(2)} s, peak ${median(runs.map(({ peakMib }) => peakMib)).toFixed(1)} MiB`,
  );
}

const tenPages = (lines: number) =>
  Array.from({ length: 10 }, (_, index) => ({ offset: (lines / 10) * index }));

try {
  fs.writeFileSync(at("probe.mjs"), PROBE);
  console.log(`The median of ${RUNS} runs of "lawful run", start-up included:`);
  for (const [size, blocks] of Object.entries({ "1 MB": 1, "2 GB": LARGE_BLOCKS })) {
    write(blocks, "\n");
    measure(`${size}, one page`, [{ offset: (blocks * LINES_A_BLOCK) / 2 }]);
    measure(`${size}, ten pages`, tenPages(blocks * LINES_A_BLOCK));
  }
  write(LARGE_BLOCKS, " ");
  measure("2 GB in one line, one page", [{ column: 1_000_000_000 }]);
} finally {
  fs.rmSync(folder, { recursive: true, force: true });
}
