// Finds a project's test runner from its files, and the command that asks it for a report. It runs nothing.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { decodeText } from "../text.ts";
import { callInScript, type RunnerCall } from "./test-script.ts";
import { quoted } from "./words.ts";

/** Stands for a private folder in a command that was found, since a fork has another. The report goes in it. */
export const SCRATCH = "{scratch}";
export const REPORT = "report";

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
const Manifest = z.object({ scripts: Names, dependencies: Names, devDependencies: Names });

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
    return { scripts: {}, dependencies: {}, devDependencies: {} };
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

function callIn(cwd: string): RunnerCall | null {
  const { scripts, dependencies, devDependencies } = manifestOf(cwd);
  const scripted = callInScript(scripts);
  if (scripted !== null) return scripted;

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

/** Its path from `cwd`, in the project's node_modules or that of a workspace around it. */
function installed(program: string, cwd: string): string | null {
  for (let folder = cwd; ; folder = path.dirname(folder)) {
    const file = path.join(folder, "node_modules/.bin", program);
    if (existsSync(file)) return path.relative(cwd, file);
    if (folder === path.dirname(folder)) return null;
  }
}

function environmentOf(cwd: string): string | undefined {
  return [".venv", "venv"].find((name) => existsSync(path.join(cwd, name, "bin/pytest")));
}

/** Each also prints for a person, so that the end of the output says why a test failed. */
function wordsOf({ program, args }: RunnerCall, cwd: string): string[] | null {
  const report = `${SCRATCH}/${REPORT}`;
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
  return [quoted(file), reporter("spec", "stdout"), reporter("tap", report), ...args];
}

const OR_NAME_IT = 'give the command itself, as in --verify "npm test"';

export function findRunner(cwd: string): Found {
  const call = callIn(cwd);
  if (call === null)
    return {
      problem: `verify is "auto", but no vitest, node:test or pytest tests were found in ${cwd}; ${OR_NAME_IT}`,
    };
  const words = wordsOf(call, cwd);
  if (words !== null) return { command: [...call.variables, ...words].join(" ") };
  return {
    problem: `verify is "auto", but ${call.program} is not installed in ${cwd}; install the project's packages, or ${OR_NAME_IT}`,
  };
}

/** Why "auto" cannot work in `cwd`, with the fix, or null if it can. */
export function autoVerifyProblem(cwd: string, env: NodeJS.ProcessEnv): string | null {
  const found = findRunner(cwd);
  if ("problem" in found) return found.problem;
  if (callIn(cwd)?.program !== "pytest" || environmentOf(cwd) !== undefined) return null;
  const isIn = (folder: string): boolean =>
    ["pytest", "pytest-3"].some((it) => existsSync(path.join(folder, it)));
  if ((env.PATH ?? "").split(path.delimiter).some(isIn)) return null;
  return `verify is "auto", but pytest is neither in .venv nor on the PATH; install it, or ${OR_NAME_IT}`;
}
