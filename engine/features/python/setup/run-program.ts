// Runs the programs of a setup. They die with the engine.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { ProcessTree } from "../../../adapters/process/process-tree.ts";
import { guard, MARKER, startWatchdog, unguard } from "../../../adapters/process/watchdog.ts";
import { messageOf } from "../../../base/errors.ts";

/** How much of the end of each stream is kept. */
const OUTPUT_TAIL_LENGTH = 16 * 1024;

let programsStarted = 0;

interface ProgramOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  input?: string;
  limitMs: number;
  signal: AbortSignal;
}

interface ProgramResult {
  stdout: string;
  /** Why it failed, or null. */
  fault: string | null;
}

/** Throws the signal's reason if that stopped it. */
export async function runProgram(
  program: string,
  args: string[],
  run: ProgramOptions,
): Promise<ProgramResult> {
  const { cwd, env, input, limitMs, signal } = run;
  await startWatchdog();
  signal.throwIfAborted();

  const mark = `setup-${++programsStarted}`;
  const child = spawn(program, args, { cwd, env: { ...env, [MARKER]: mark }, detached: true });
  if (child.pid === undefined) return { stdout: "", fault: messageOf((await once(child, "error"))[0]) };
  const tree = new ProcessTree(child.pid, `${MARKER}=${mark}`);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text: string) => {
      output[name] = (output[name] + text).slice(-OUTPUT_TAIL_LENGTH);
    });
  }
  // If the program does not read its input, its exit status explains why.
  child.stdin.on("error", () => {}).end(input);

  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), limitMs);
  try {
    const closed = once(child, "close", { signal: AbortSignal.any([signal, timeout.signal]) });
    const [[code, signalName]] = await Promise.all([closed, guard(child.pid)]);
    const ending = signalName === null ? `it exited with code ${code}` : `it was killed by ${signalName}`;
    return { stdout: output.stdout, fault: code === 0 ? null : output.stderr.trim() || ending };
  } catch (error) {
    await tree.ended(AbortSignal.abort());
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
    signal.throwIfAborted();
    if (!timeout.signal.aborted) throw error;
    return { stdout: "", fault: `it did not finish in ${limitMs / 1000} s` };
  } finally {
    clearTimeout(timer);
    unguard(child.pid);
  }
}
