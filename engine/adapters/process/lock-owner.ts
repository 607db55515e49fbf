// Identifies the process that owns a lock file, and checks later whether it is still alive.
import { readFileSync } from "node:fs";
import type { LockOwner } from "../../../model/python/kernel-lock.ts";
import { codeOf } from "../../base/errors.ts";

const MAX_PID = 2 ** 31 - 1;

/** Empty where /proc does not show the process. */
function statusOf(pid: number): { state?: string | undefined; startedAt?: string | undefined } {
  try {
    const text = readFileSync(`/proc/${pid}/stat`, "utf8");
    const fields = text.slice(text.lastIndexOf(")") + 2).split(" ");
    return { state: fields[0], startedAt: fields[19] };
  } catch {
    return {};
  }
}

/** "PID" or "PID.START". The start time distinguishes a process from a later one with the same id. */
export function ownProcessName(): string {
  const { startedAt } = statusOf(process.pid);
  return startedAt === undefined ? `${process.pid}` : `${process.pid}.${startedAt}`;
}

export function lockOwnerStatus(name: string): LockOwner {
  const [, digits, startedAt] = /^([1-9]\d*)(?:\.(\d+))?$/.exec(name) ?? [];
  const pid = Number(digits);
  if (digits === undefined || pid > MAX_PID) return "unnamed";
  try {
    process.kill(pid, 0);
  } catch (error) {
    if (codeOf(error) === "ESRCH") return "gone";
  }
  const now = statusOf(pid);
  const isPidReused = startedAt !== undefined && now.startedAt !== undefined && now.startedAt !== startedAt;
  return isPidReused || now.state === "Z" ? "gone" : "alive";
}
