// Runs ripgrep, bounded in time and memory.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { guard, unguard } from "../../../adapters/process/watchdog.ts";
import { messageOf } from "../../../base/errors.ts";

const TIME_LIMIT_MS = 30_000;
const MEMORY_LIMIT_KIB = 1024 * 1024;
const MAX_STDERR_LENGTH = 2000;
/** ripgrep holds a whole line in memory, of an ignore file too, and has no bound of its own. */
const LAUNCHER = `ulimit -c 0; ulimit -d ${MEMORY_LIMIT_KIB} 2>/dev/null; exec "$@"`;

/** "full" means that there was more to find than was asked for. */
export type SearchEnd = "complete" | "full" | "unreadable" | "timed_out" | "crashed";

interface Invocation {
  cwd: string;
  args: readonly string[];
  signal: AbortSignal;
  timeLimitMs?: number;
  /** Takes each chunk of the output, and returns false once it has enough. */
  take(chunk: Buffer): boolean;
}

/** ripgrep rejected its arguments. The message is ripgrep's own. */
export class RipgrepUsageError extends Error {}

async function ripgrepPath(): Promise<string> {
  try {
    return (await import("@vscode/ripgrep")).rgPath;
  } catch (error) {
    throw new Error(`ripgrep is not installed, so search with a command. ${messageOf(error)}`);
  }
}

export async function ripgrep(invocation: Invocation): Promise<SearchEnd> {
  const { cwd, args, signal, take, timeLimitMs = TIME_LIMIT_MS } = invocation;
  const argv = [await ripgrepPath(), "--no-config", "--no-messages", ...args];
  signal.throwIfAborted();
  // These two only lead to git's global ignore file.
  const { HOME, XDG_CONFIG_HOME } = process.env;
  const child = spawn("/bin/sh", ["-c", LAUNCHER, "rg", ...argv], {
    cwd,
    env: { HOME, XDG_CONFIG_HOME },
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  await once(child, "spawn").catch((error) => {
    throw new Error(`The search could not start in ${cwd}: ${messageOf(error)}. Check its permissions.`);
  });
  const closed = once(child, "close");
  const leader = child.pid as number;
  // Without the watchdog a search still works, and ends at its next write if the engine dies.
  guard(leader).catch(() => {});

  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-MAX_STDERR_LENGTH);
  });
  let timedOut = false;
  const kill = (): void => void child.kill("SIGKILL");
  const timer = setTimeout(() => {
    timedOut = true;
    kill();
  }, timeLimitMs);
  signal.addEventListener("abort", kill);

  try {
    signal.throwIfAborted();
    for await (const chunk of child.stdout) {
      if (!take(chunk)) return "full";
    }
    const [code] = await closed;
    signal.throwIfAborted();
    if (timedOut) return "timed_out";
    if (code === 0 || code === 1) return "complete";
    if (code !== 2) return "crashed";
    // With --no-messages, a file that cannot be read sets the code and prints nothing.
    if (stderr === "") return "unreadable";
    throw new RipgrepUsageError(stderr.trim());
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", kill);
    kill();
    await closed;
    unguard(leader);
  }
}
