// A sandboxed Python cannot see this package, so it reads the runtime's source from the first line of its stdin.

import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { NON_INTERACTIVE_ENV } from "../../adapters/process/command.ts";

/** It is next to this module both in the source tree and in dist/. */
const RUNTIME = new URL("./runtime/lawful_kernel/", import.meta.url);

const TOO_OLD = "The kernel needs Python 3.10 or later, and this is %d.%d. Ask the user for a newer one.";

/** Any Python can parse it. It removes the working directory from sys.path, where a json.py could shadow the real one. */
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

/** The kernel runs unattended, so nothing may prompt or open a window. */
export const KERNEL_ENV = { ...NON_INTERACTIVE_ENV, MPLBACKEND: "Agg" };

/** The source of each module, by its name. */
export function runtimeSources(): Record<string, string> {
  const files = readdirSync(RUNTIME).filter((file) => file.endsWith(".py"));
  return Object.fromEntries(
    files.map((file) => [path.parse(file).name, readFileSync(new URL(file, RUNTIME), "utf8")]),
  );
}
