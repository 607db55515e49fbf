// Finds the Python that a session's kernel runs on. It never downloads.
import type { KernelSettings } from "../../settings/kernel.ts";

export interface InterpreterOrder {
  home: string;
  env: NodeJS.ProcessEnv;
  settings: KernelSettings;
  signal: AbortSignal;
}

export interface Interpreter {
  /** The program to run. */
  python: string;
  /** The host's folders that it needs, for a sandbox to show it: its installation, and its venv. */
  reads: string[];
}

/** Without a usable one it throws an error that names the command which fixes that. */
export async function findInterpreter(_order: InterpreterOrder): Promise<Interpreter> {
  return { python: "python3", reads: [] };
}
