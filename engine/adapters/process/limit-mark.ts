// A second mark for the processes of a command, beside the variable in their environment, which a daemon may
// clear or overwrite with its title. It is a number in the soft limit on file locks: Linux has not enforced
// that limit since 2.4, every descendant inherits it, and /proc/PID/limits shows it.
import { randomInt } from "node:crypto";
import { createRequire } from "node:module";

export const RLIMIT_LOCKS = 10;
const COUNTER_DIGITS = 8;

/** Tells this engine's marks from those of another. */
const ENGINE = String(randomInt(10 ** 9, 9 * 10 ** 9));

/** An extended regular expression for the line of /proc/PID/limits that has any mark of this engine's. */
export const ANY_LIMIT_MARK = `^Max file locks +${ENGINE}[0-9]{${COUNTER_DIGITS}} `;

/** The hard limit in a sandbox, above every mark. It cannot be raised there, so it identifies a sandboxed process. */
export const SANDBOX_LOCK_LIMIT = 10n ** 18n - 1n;

let marksMade = 0;

export function newLimitMark(): string {
  return ENGINE + String(++marksMade % 10 ** COUNTER_DIGITS).padStart(COUNTER_DIGITS, "0");
}

export function limitMarkIn(limits: string): string | undefined {
  return /^Max file locks +(\d+)/m.exec(limits)?.[1];
}

/** Where there is no such limit, or its hard limit is lower, it does nothing. */
export function markInBash(mark: string): string {
  return `ulimit -S -x ${mark} 2>/dev/null`;
}

type LimitCall = (resource: number, limits: BigUint64Array) => number;
let limitCalls: { get: LimitCall; set: LimitCall } | null | undefined;

function loadLimitCalls(): typeof limitCalls {
  try {
    const libc = (createRequire(import.meta.url)("koffi") as typeof import("koffi")).load(null);
    return { get: libc.func("int getrlimit(int, void *)"), set: libc.func("int setrlimit(int, void *)") };
  } catch {
    return null;
  }
}

/** For a program that no shell starts: the engine itself carries the mark while `spawn` forks. */
export function spawnMarked<Child>(mark: string, spawn: () => Child): Child {
  if (limitCalls === undefined)
    limitCalls = process.platform === "linux" && process.arch.endsWith("64") ? loadLimitCalls() : null;
  const own = new BigUint64Array(2);
  if (limitCalls?.get(RLIMIT_LOCKS, own) !== 0) return spawn();
  limitCalls.set(RLIMIT_LOCKS, own.with(0, BigInt(mark)));
  try {
    return spawn();
  } finally {
    limitCalls.set(RLIMIT_LOCKS, own);
  }
}
