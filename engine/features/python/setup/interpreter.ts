// Finds the Python that a session's kernel runs on. It never downloads.

import { homedir } from "node:os";
import { readsOf } from "./reads.ts";
import { setUp } from "./setup.ts";
import type { InterpreterOrder } from "./survey.ts";
import { pythonIn } from "./venvs.ts";

export interface Interpreter {
  /** The program to run. */
  python: string;
  /** The host's folders that it needs, for a sandbox to show it: its installation, and its venv. */
  reads: string[];
}

/** Without a usable one it throws an error that names the command which fixes that. */
export async function findInterpreter(order: InterpreterOrder): Promise<Interpreter> {
  const { python, venv } = await setUp("session", order);
  const program = venv === null ? python.program : pythonIn(venv);
  const roots = [...python.prefixes, venv ?? python.venv ?? []].flat();
  return { python: program, reads: readsOf(program, roots, [order.home, order.env.HOME ?? homedir()]) };
}
