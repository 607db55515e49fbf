// Runs the project's tests, and reads the state of each.

import { rmSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { countShowsLoss } from "../../../model/workspace/test-changes.ts";
import { findingOf } from "../../../model/workspace/verify.ts";
import type { Shell } from "../../adapters/process/shell.ts";
import { directoryProblem } from "../../base/directory.ts";
import { messageOf } from "../../base/errors.ts";
import { makePrivateFolder } from "../../base/home.ts";
import type { Secrets } from "../../base/secrets/secrets.ts";
import { compareRuns, type TestGroup } from "./compare.ts";
import { failedStepIn, findRunner, reportsNamedIn, SCRATCH } from "./find-runner.ts";
import { SuiteOutput } from "./output.ts";
import { isUsable, joinReports, TEST_SCRIPT, TestCase, type TestReport, testName } from "./report.ts";
import { callsPytestOnce, filesNamedIn, watchReports } from "./report-files.ts";
import type { RunnerTotals } from "./runner-totals.ts";
import { quoted } from "./shell-words.ts";

/** A runner that finds these takes itself for a part of the one that started the engine, and reports to that. */
const OWN_RUNNER =
  "unset NODE_TEST_CONTEXT VITEST VITEST_MODE VITEST_POOL_ID VITEST_WORKER_ID PYTEST_CURRENT_TEST";

const Baseline = z.object({
  /** The command that "auto" found. */
  found: z.string().optional(),
  tests: z.array(TestCase).default([]),
  /** How many tests ran, by the runners' summaries. */
  counted: z.number().optional(),
});
type Baseline = z.infer<typeof Baseline>;

export interface SuiteOptions {
  /** The `verify` setting: a command, or "auto". */
  command: string;
  /** The baseline that the run before the work returned. Null for that run itself. */
  roster: string | null;
  cwd: string;
  shell: Shell;
  /** The session's private folder. */
  folder: string;
  /** Where the whole output goes, and how much of it. */
  log: { path: string; maxBytes: number };
  /** To be overwritten in the output. */
  secrets: Secrets;
  /** These send TERM and KILL. */
  stop: AbortSignal;
  force: AbortSignal;
}

export interface SuiteResult {
  /** As it was run. */
  command: string;
  /** Null if it was stopped, died of a signal, could not start, or exited with 0 before its report was whole. */
  exitCode: number | null;
  /** How many tests its output named. None count if the report is not whole. */
  tests: number;
  outputEnd: string;
  /** Whether anything was written to the log. */
  isLogged: boolean;
  /** The tests by their states before and now, except those that are green both times. */
  groups: TestGroup[];
  /** The baseline for later runs, as JSON. */
  roster: string;
}

interface Run extends Pick<SuiteResult, "command" | "exitCode" | "outputEnd" | "isLogged"> {
  report: TestReport | null;
  totals?: RunnerTotals | null;
  /** The step of the test script, other than a runner, that failed. */
  failedStep?: string | undefined;
}

/** The printed report, unless a runner's summary or its report file shows that a test printed it. */
function withoutStrays(
  printed: TestReport | null,
  written: TestReport | null,
  totals: RunnerTotals | null,
  exitCode: number | null,
): TestReport | null {
  if (printed === null) return null;
  if (printed.flaw !== null) return totals !== null || isUsable(written) ? null : printed;
  const isAllGreen = exitCode === 0 && totals !== null && totals.passed > 0 && totals.failed === 0;
  if (!isAllGreen) return printed;
  return {
    ...printed,
    tests: printed.tests.map(([name, state]) => [name, state === "red" ? "green" : state]),
  };
}

/** A command may both print a report and write it. */
function merged(printed: TestReport | null, written: TestReport | null): TestReport | null {
  const named = new Set(written?.tests.map(([name]) => name));
  return joinReports([
    written,
    printed && { ...printed, tests: printed.tests.filter(([name]) => !named.has(name)) },
  ]);
}

async function run(
  command: string,
  files: string[],
  options: SuiteOptions,
  setup = OWN_RUNNER,
): Promise<Run> {
  const { shell, secrets, stop, force } = options;
  const output = new SuiteOutput(options.log, secrets);
  const readFiles = watchReports(files, secrets);
  const text = `${setup}; ${command}`;
  const blocks = shell.watchDenials();
  const onOutput = (bytes: Buffer): void => {
    blocks.see(bytes);
    output.add(bytes);
  };
  const code = await shell.run({ text, onOutput, stop, force }).then(
    (end) => end.code,
    (error) => {
      output.add(Buffer.from(messageOf(error)));
      return null;
    },
  );
  const { report: printed, totals, end, isLogged } = output.close();
  const notes = blocks.end().map((note) => `\n[${secrets.hide(note)}]`);
  const outputEnd = code === 0 ? end : end + notes.join("");
  const exitCode = stop.aborted ? null : code;
  const written = joinReports(await readFiles());
  // What a runner that was found prints is for a person, and may quote anything.
  const result = { command, exitCode, outputEnd, isLogged };
  if (options.command === "auto") return { ...result, report: written };
  const report = merged(withoutStrays(printed, written, totals, exitCode), written);
  return { ...result, report, totals };
}

async function withScratch(options: SuiteOptions, work: (scratch: string) => Promise<Run>): Promise<Run> {
  const scratch = path.join(options.shell.reportFolder ?? options.folder, "verify");
  const clear = (): void => rmSync(scratch, { recursive: true, force: true });
  clear();
  makePrivateFolder(scratch);
  return work(scratch).finally(clear);
}

function runFound(found: string, options: SuiteOptions): Promise<Run> {
  return withScratch(options, async (scratch) => {
    const command = found.replaceAll(SCRATCH, () => quoted(scratch));
    const reports = reportsNamedIn(found).map((name) => path.join(scratch, name));
    const ran = await run(command, reports, options);
    return { ...ran, failedStep: failedStepIn(scratch) };
  });
}

/** pytest prints no names, and a count cannot show that one test has taken another's place. So it is asked for them. */
function runGiven(options: SuiteOptions): Promise<Run> {
  const { command, cwd, shell } = options;
  const files = filesNamedIn(command, cwd);
  if (files.length > 0 || shell.isWrapped || !callsPytestOnce(command)) return run(command, files, options);
  return withScratch(options, (scratch) => {
    const report = path.join(scratch, "report");
    const variable = `PYTEST_ADDOPTS=${quoted(`--junitxml=${quoted(report)}`)}" $PYTEST_ADDOPTS"`;
    return run(command, [report], options, `${OWN_RUNNER}; export ${variable}`);
  });
}

function countOf({ totals }: Run): number | undefined {
  return totals ? totals.passed + totals.failed : undefined;
}

function flawOf({ report, exitCode, totals }: Run, before: Baseline): string | null {
  // A pipe, as in "npm test | tail", hides the runner's exit code.
  if (exitCode === 0 && totals?.failedLast && !isUsable(report))
    return `the command exited with 0, but its runner counts ${totals.failedLast} failed`;
  if (report !== null) return report.flaw;
  const isExpected = before.found !== undefined || before.tests.length > 0;
  return isExpected && exitCode === 0 ? "the command gave no report" : null;
}

/** The failures and losses that no report names. Neither goes into the baseline, so neither is ever "red already". */
function unnamedGroups(ran: Run, before: Baseline, named: TestGroup[]): TestGroup[] {
  const [{ failedStep }, counted = 0] = [ran, countOf(ran)];
  const groups: TestGroup[] = [];
  if (failedStep !== undefined)
    groups.push({
      before: "absent",
      after: "red",
      count: 1,
      names: [testName([TEST_SCRIPT, failedStep])],
    });
  const isLossNamed = named.some((group) => findingOf(group.before, group.after) === "vanished");
  if (countShowsLoss(before.counted ?? 0, counted, isLossNamed)) {
    const names = [`the runner counted ${before.counted} tests before the work, and counts ${counted} now`];
    groups.push({ before: "green", after: "absent", count: 1, names });
  }
  return groups;
}

function resultOf(ran: Run, before: Baseline, cwd: string): SuiteResult {
  const { report, totals: _totals, failedStep: _step, ...facts } = ran;
  const tests = report?.tests ?? [];
  const roster = JSON.stringify({ found: before.found, tests, counted: countOf(ran) } satisfies Baseline);
  const named = compareRuns(before.tests, tests, cwd);
  const groups = [...named, ...unnamedGroups(ran, before, named)];
  const result = { ...facts, tests: tests.length, groups, roster };
  const flaw = flawOf(ran, before);
  if (flaw === null) return result;
  // Neither the names nor an exit code of 0 say anything about the tests that an incomplete report lacks.
  const outputEnd = `${ran.outputEnd.trimEnd()}\n[The results could not be read in full: ${flaw}.]`;
  return { ...result, tests: 0, exitCode: ran.exitCode === 0 ? null : ran.exitCode, outputEnd };
}

async function runAndRead(options: SuiteOptions): Promise<SuiteResult> {
  const { command, cwd } = options;
  const problem = directoryProblem(cwd);
  if (problem !== null) throw new Error(problem);
  const before = Baseline.parse(JSON.parse(options.roster ?? "{}"));
  if (command !== "auto") return resultOf(await runGiven(options), before, cwd);

  const runner = before.found === undefined ? findRunner(cwd) : { command: before.found };
  if ("problem" in runner) throw new Error(runner.problem);
  return resultOf(await runFound(runner.command, options), { ...before, found: runner.command }, cwd);
}

/** It never rejects. */
export async function runSuite(options: SuiteOptions): Promise<SuiteResult> {
  try {
    return await runAndRead(options);
  } catch (error) {
    const outputEnd = `[The tests could not be run: ${messageOf(error)}.]`;
    return {
      command: options.command,
      exitCode: null,
      tests: 0,
      outputEnd,
      isLogged: false,
      groups: [],
      roster: "{}",
    };
  }
}
