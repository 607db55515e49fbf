// Finds the Python that a session's kernel runs on. It never downloads.

import { homedir } from "node:os";
import type { InterpreterOptions } from "./inspect.ts";
import { readableFolders } from "./readable-folders.ts";
import { setUpKernel } from "./setup.ts";
import { pythonIn } from "./venvs.ts";

export interface KernelInterpreter {
  /** The program to run. */
  python: string;
  /** The host's folders that it needs, which a sandbox must make readable: its installation, and its venv. */
  reads: string[];
}

/** If there is no usable one, it throws an error that names the fix. */
export async function findInterpreter(options: InterpreterOptions): Promise<KernelInterpreter> {
  const { python, venv } = await setUpKernel("session", options);
  const program = venv === null ? python.program : pythonIn(venv);
  const roots = [...python.prefixes, venv ?? python.venv ?? []].flat();
  return {
    python: program,
    reads: readableFolders(program, roots, [options.home, options.env.HOME ?? homedir()]),
  };
}
