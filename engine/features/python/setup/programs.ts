// Runs the programs of a setup. They die with the engine.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { ProcessTree } from "../../../adapters/process/process-tree.ts";
import { guard, MARKER, startWatchdog, unguard } from "../../../adapters/process/watchdog.ts";
import { messageOf } from "../../../base/errors.ts";

/** Of each stream, from its end. */
const OUTPUT_KEPT = 16 * 1024;

let programsStarted = 0;

interface Run {
  cwd: string;
  env: NodeJS.ProcessEnv;
  input?: string;
  limitMs: number;
  signal: AbortSignal;
}

interface Ran {
  stdout: string;
  /** Why it failed, or null. */
  fault: string | null;
}

/** Throws the signal's reason if that stopped it. */
export async function runProgram(program: string, args: string[], run: Run): Promise<Ran> {
  const { cwd, env, input, limitMs, signal } = run;
  await startWatchdog();
  signal.throwIfAborted();

  const mark = `setup-${++programsStarted}`;
  const child = spawn(program, args, { cwd, env: { ...env, [MARKER]: mark }, detached: true });
  if (child.pid === undefined) return { stdout: "", fault: messageOf((await once(child, "error"))[0]) };
  const family = new ProcessTree(child.pid, `${MARKER}=${mark}`);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text: string) => {
      output[name] = (output[name] + text).slice(-OUTPUT_KEPT);
    });
  }
  // One that does not read its input says why as it exits.
  child.stdin.on("error", () => {}).end(input);

  const overdue = new AbortController();
  const timer = setTimeout(() => overdue.abort(), limitMs);
  try {
    const closed = once(child, "close", { signal: AbortSignal.any([signal, overdue.signal]) });
    const [[code, killer]] = await Promise.all([closed, guard(child.pid)]);
    const ending = killer === null ? `it exited with code ${code}` : `it was killed by ${killer}`;
    return { stdout: output.stdout, fault: code === 0 ? null : output.stderr.trim() || ending };
  } catch (error) {
    await family.ended(AbortSignal.abort());
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
    signal.throwIfAborted();
    if (!overdue.signal.aborted) throw error;
    return { stdout: "", fault: `it did not finish in ${limitMs / 1000} s` };
  } finally {
    clearTimeout(timer);
    unguard(child.pid);
  }
}
