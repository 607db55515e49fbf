// Finds a Python that is new enough, and asks it for its real path, since the program may be a shim or a link.
import { readdirSync, statSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { isExposed } from "../../../adapters/process/wrapped/programs.ts";
import { isProgram, programsNamed, searchFolders } from "../../../base/find-program.ts";
import { clip, oneLine } from "../../../base/text.ts";
import { runProgram } from "./run-program.ts";

const OLDEST_MINOR = 10;
const PROBE_LIMIT_MS = 10_000;
const MAX_PROBES = 32;
const MAX_CACHED = 64;

// Any Python 3 can run this, so that one which is too old can say so.
const PROBE = `
import json, os, sys
real = os.path.realpath
venv = sys.prefix if sys.prefix != sys.base_prefix else None
print("\\n" + json.dumps({
    "version": sys.version_info[:3],
    "program": sys.executable if venv else real(sys.executable),
    "realProgram": real(sys.executable),
    "prefixes": [p if venv else real(p) for p in (sys.base_prefix, sys.base_exec_prefix)],
    "venv": venv,
}))`;

const Python = z.object({
  version: z.tuple([z.int(), z.int(), z.int()]),
  /** A venv's own link is kept, as only through it are the venv's packages found. */
  program: z.string(),
  realProgram: z.string(),
  prefixes: z.array(z.string()),
  venv: z.string().nullable(),
});
export type Python = z.output<typeof Python>;

interface Search {
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  exposed?: readonly string[];
}

/** A Python, or why there is none. */
type PythonOrProblem = Python | string;

const found = new Map<string, { python: Python; changedAt: number | undefined }>();

function changedAt({ program }: Python): number | undefined {
  return statSync(program, { throwIfNoEntry: false })?.mtimeMs;
}

function answerIn(stdout: string): Python | null {
  try {
    return Python.parse(JSON.parse(stdout.trimEnd().split("\n").at(-1) ?? ""));
  } catch {
    return null;
  }
}

async function probe(file: string, search: Search): Promise<PythonOrProblem> {
  if (isExposed(file, search.exposed ?? [])) return `${file} is where the sandbox can change it`;
  // Run from the root, so that a project's .python-version cannot affect a shim.
  const run = { ...search, cwd: "/", limitMs: PROBE_LIMIT_MS };
  const { stdout, fault } = await runProgram(file, ["-I", "-B", "-c", PROBE], run);
  if (fault !== null) return `${file} failed (${clip(oneLine(fault), 120)})`;
  const python = answerIn(stdout);
  if (python === null) return `${file} did not answer as Python does`;
  const [major, minor] = python.version;
  return major === 3 && minor >= OLDEST_MINOR ? python : `${file} is Python ${python.version.join(".")}`;
}

function minorsIn(folder: string): number[] {
  try {
    return readdirSync(folder).map((name) => Number(/^python3\.(\d+)$/.exec(name)?.[1]));
  } catch {
    return [];
  }
}

/** Lazy, since the first candidate nearly always works. */
function* candidates(named: string | undefined, env: NodeJS.ProcessEnv): Generator<string> {
  if (named !== undefined) {
    yield* named.includes("/") ? [path.resolve(named)].filter(isProgram) : programsNamed(named, env);
    return;
  }
  yield* programsNamed("python3", env);
  yield* programsNamed("python", env);
  const minors = [...new Set(searchFolders(env).flatMap(minorsIn))].filter((minor) => minor >= OLDEST_MINOR);
  for (const minor of minors.sort((a, b) => b - a)) yield* programsNamed(`python3.${minor}`, env);
}

/** With `named`, no other is tried. One that was found is not probed again while its program is unchanged. */
export async function findPython(named: string | undefined, search: Search): Promise<PythonOrProblem> {
  const key = JSON.stringify([named, search.env.PATH, search.env.PYENV_VERSION, search.exposed]);
  const known = found.get(key);
  if (known !== undefined && known.changedAt === changedAt(known.python)) return known.python;

  const problems: string[] = [];
  for (const file of candidates(named, search.env)) {
    const finding = await probe(file, search);
    if (typeof finding !== "string") {
      if (found.size >= MAX_CACHED) found.clear();
      found.set(key, { python: finding, changedAt: changedAt(finding) });
      return finding;
    }
    if (problems.push(finding) === MAX_PROBES) break;
  }
  const absence =
    named === undefined
      ? `there is no Python 3.${OLDEST_MINOR} or later on the PATH`
      : `kernel.python names ${named}, which is no Python 3.${OLDEST_MINOR} or later`;
  return problems.length === 0 ? absence : `${absence}: ${problems.slice(0, 3).join("; ")}`;
}
