// Finds a project's test runner from its files, and the command that makes it write a report. It runs nothing.

import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { decodeText } from "../../base/decode.ts";
import { findProgram } from "../../base/find-program.ts";
import { quoted } from "./shell-words.ts";
import { isRunner, type OtherStep, type RunnerCall, type ScriptStep, stepsInScript } from "./test-script.ts";

/** Stands for a private folder in a command that was found, since a fork has another. The report goes in it. */
export const SCRATCH = "{scratch}";
/** Each runner has a report of its own, and a step that fails leaves its text in a file. */
const REPORT_NAME = /(?<=\{scratch\}\/)report\d*/g;
const FAILED_STEP = "failed";

const MAX_FILE_BYTES = 1024 * 1024;
const MAX_FILES_OPENED = 20;
const TEST_FOLDERS = [".", "test", "tests", "src"];
const PYTEST_SECTIONS = {
  "pyproject.toml": "[tool.pytest",
  "setup.cfg": "[tool:pytest]",
  "tox.ini": "[pytest]",
};
const PYTEST_FILE = /^(?:pytest\.(?:ini|toml)|conftest\.py|test_.*\.py|.*_test\.py)$/;

const Names = z.record(z.string(), z.string()).catch({});
const Text = z.string().catch("");
const Manifest = z.object({
  name: Text,
  version: Text,
  scripts: Names,
  dependencies: Names,
  devDependencies: Names,
});

type Found = { command: string } | { problem: string };

function textOf(file: string): string {
  try {
    const stats = statSync(file);
    return stats.isFile() && stats.size <= MAX_FILE_BYTES ? decodeText(readFileSync(file)) : "";
  } catch {
    return "";
  }
}

function manifestOf(cwd: string): z.infer<typeof Manifest> {
  try {
    return Manifest.parse(JSON.parse(textOf(path.join(cwd, "package.json"))));
  } catch {
    return Manifest.parse({});
  }
}

function likelyTestFiles(cwd: string): string[] {
  return TEST_FOLDERS.flatMap((folder) => {
    try {
      return readdirSync(path.join(cwd, folder)).map((name) => path.join(folder, name));
    } catch {
      return [];
    }
  });
}

function runnerByFiles(cwd: string): RunnerCall | null {
  const { dependencies, devDependencies } = manifestOf(cwd);
  const files = likelyTestFiles(cwd);
  const holds = (file: string, text: string): boolean => textOf(path.join(cwd, file)).includes(text);
  if (
    "vitest" in { ...dependencies, ...devDependencies } ||
    files.some((it) => it.startsWith("vitest.config."))
  )
    return { program: "vitest", variables: [], args: [] };
  const nodeFiles = files.filter((file) => /(?:^test\/.*|(?:^|[/._-])test)\.[cm]?js$/.test(file));
  if (nodeFiles.slice(0, MAX_FILES_OPENED).some((file) => holds(file, "node:test")))
    return { program: "node", variables: [], args: ["--test"] };
  const isPytest =
    files.some((file) => PYTEST_FILE.test(path.basename(file))) ||
    Object.entries(PYTEST_SECTIONS).some(([file, section]) => holds(file, section));
  return isPytest ? { program: "pytest", variables: [], args: [] } : null;
}

/** The test script's steps. If it calls no known runner, the one that the project's files point to follows them. */
function stepsIn(cwd: string): ScriptStep[] {
  const steps = stepsInScript(manifestOf(cwd).scripts);
  if (steps.some(isRunner)) return steps;
  const runner = runnerByFiles(cwd);
  return runner === null ? [] : [...steps, runner];
}

/** From `cwd`: the project's own, and that of each workspace around it. */
function binFoldersOf(cwd: string): string[] {
  const outer = path.dirname(cwd) === cwd ? [] : binFoldersOf(path.dirname(cwd)).map((bin) => `../${bin}`);
  return existsSync(path.join(cwd, "node_modules/.bin")) ? ["node_modules/.bin", ...outer] : outer;
}

function installed(program: string, cwd: string): string | null {
  return (
    binFoldersOf(cwd)
      .map((bin) => `${bin}/${program}`)
      .find((file) => existsSync(path.join(cwd, file))) ?? null
  );
}

function environmentOf(cwd: string): string | undefined {
  return [".venv", "venv"].find((name) => existsSync(path.join(cwd, name, "bin/pytest")));
}

/** Each also prints for a person, so that the end of the output says why a test failed. */
function wordsOf({ program, args, script }: RunnerCall, cwd: string, report: string): string[] | null {
  if (program === "pytest") {
    const environment = environmentOf(cwd);
    const python = environment === undefined ? "python3" : `${environment}/bin/python`;
    const flags = `--junitxml=${report} -o cache_dir=${SCRATCH}/cache --continue-on-collection-errors --maxfail=0`;
    return ["PYTHONDONTWRITEBYTECODE=1", python, "-m pytest", flags, ...args];
  }
  const file = program === "node" ? program : installed(program, cwd);
  if (file === null) return null;
  if (program === "vitest") {
    const flags = `--reporter=default --reporter=junit --outputFile.junit=${report}`;
    return [quoted(file), "run", flags, "--no-cache --coverage.enabled=false --bail=0", ...args];
  }
  const reporter = (name: string, to: string): string =>
    `--test-reporter=${name} --test-reporter-destination=${to}`;

  if (script === undefined)
    return [quoted(file), reporter("spec", "stdout"), reporter("tap", report), ...args];
  // The report's path is an argument, since it is put in later and may need quotes.
  const text = `${script[0]} ${reporter("spec", "stdout")} ${reporter("tap", '"$0"')}${script[1]}`;
  return ["sh -c", quoted(text), report];
}

const OR_NAME_IT = 'give the command itself, as in --verify "npm test"';

/** In a shell of its own, as npm runs it. */
function otherStepText({ text, variables, needsSuccess, setup }: OtherStep): string {
  const run = [...variables, "sh -c", quoted([...(setup?.commands ?? []), text].join(" && "))].join(" ");
  const guarded = `${run} || { status=$?; echo ${quoted(text)} > ${SCRATCH}/${FAILED_STEP}; }`;
  return needsSuccess ? `[ $status != 0 ] || ${guarded}` : guarded;
}

function folderOf({ setup }: ScriptStep, cwd: string): string {
  return path.resolve(cwd, setup?.folder ?? ".");
}

/** Tests may rely on what npm gives a script. */
function npmEnvironment(cwd: string): string[] {
  const { name, version, scripts } = manifestOf(cwd);
  if (scripts.test === undefined) return [];
  const bins = binFoldersOf(cwd).map((bin) => `$PWD/${bin}:`);
  const variables = [
    `PATH="${bins.join("")}$PATH"`,
    'INIT_CWD="$PWD" npm_package_json="$PWD/package.json" npm_lifecycle_event=test',
    `npm_package_name=${quoted(name)} npm_package_version=${quoted(version)}`,
  ];
  return [`export ${variables.join(" ")}`];
}

/** A runner runs even after a failure, so that every test has a name in every run. Any failure fails the whole. */
export function findRunner(cwd: string): Found {
  const steps = stepsIn(cwd);
  if (steps.length === 0)
    return {
      problem: `verify is "auto", but no vitest, node:test or pytest tests were found in ${cwd}; ${OR_NAME_IT}`,
    };
  const lines: string[] = [];
  for (const [index, step] of steps.entries()) {
    if (!isRunner(step)) {
      lines.push(otherStepText(step));
      continue;
    }
    const words = wordsOf(step, folderOf(step, cwd), `${SCRATCH}/report${index || ""}`);
    if (words === null)
      return {
        problem: `verify is "auto", but ${step.program} is not installed in ${cwd}; install the project's packages, or ${OR_NAME_IT}`,
      };
    const call = [...step.variables, ...words].join(" ");
    const setup = step.setup?.commands ?? [];
    const command = setup.length === 0 ? call : `(${[...setup, call].join(" && ")})`;
    lines.push(steps.length === 1 ? command : `${command} || status=$?`);
  }
  const body = steps.length === 1 ? lines : ["status=0", ...lines, "exit $status"];
  return { command: [...npmEnvironment(cwd), ...body].join("; ") };
}

/** The files in the private folder to which a found command writes reports. */
export function reportsNamedIn(command: string): string[] {
  return [...new Set(command.match(REPORT_NAME))];
}

export function failedStepIn(scratch: string): string | undefined {
  return textOf(path.join(scratch, FAILED_STEP)).trim() || undefined;
}

/** Why "auto" cannot work in `cwd`, with the fix, or null if it can. */
export function autoVerifyProblem(cwd: string, env: NodeJS.ProcessEnv): string | null {
  const found = findRunner(cwd);
  if ("problem" in found) return found.problem;
  const needsPytest = (step: ScriptStep): boolean =>
    isRunner(step) && step.program === "pytest" && environmentOf(folderOf(step, cwd)) === undefined;
  if (!stepsIn(cwd).some(needsPytest)) return null;
  if (["pytest", "pytest-3"].some((name) => findProgram(name, env) !== null)) return null;
  return `verify is "auto", but pytest is neither in .venv nor on the PATH; install it, or ${OR_NAME_IT}`;
}
