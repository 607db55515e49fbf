// How the runtime reaches a Python that cannot see this package: as the first line of its stdin.

import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { UNATTENDED } from "../../adapters/process/command.ts";

/** Beside this module both as source and in the bundle. */
const RUNTIME = new URL("./runtime/lawful_kernel/", import.meta.url);

const TOO_OLD = "The kernel needs Python 3.10 or later, and this is %d.%d. Ask the user for a newer one.";

/** Any Python can parse it. It takes the working directory off the path, where a json.py may lie. */
const BOOTSTRAP = [
  "import os, sys",
  `sys.version_info < (3, 10) and sys.exit("${TOO_OLD}" % sys.version_info[:2])`,
  'sys.path[:] = [folder for folder in sys.path if folder not in ("", os.getcwd())]',
  "import json",
  "sources = json.loads(sys.stdin.buffer.readline())",
  "loader = {}",
  'exec(compile(sources["loader"], "<lawful>/loader.py", "exec"), loader)',
  'loader["boot"](sources)',
].join("; ");

/** Unbuffered, so that what Python, C and child processes print stays in order. */
export const PYTHON_ARGUMENTS = ["-u", "-c", BOOTSTRAP];

/** Nobody is there to type or to look at a window. */
export const KERNEL_ENV = { ...UNATTENDED, MPLBACKEND: "Agg" };

/** By the name of each module. */
export function runtimeSources(): Record<string, string> {
  const files = readdirSync(RUNTIME).filter((file) => file.endsWith(".py"));
  return Object.fromEntries(
    files.map((file) => [path.parse(file).name, readFileSync(new URL(file, RUNTIME), "utf8")]),
  );
}
