// One process at a time sets up venvs. The lock is published with link(2), so it is never seen half written.
import { randomUUID } from "node:crypto";
import { linkSync, lstatSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { privateMode } from "../../../../model/hosting/access.ts";
import {
  FIRST_LOCK_STEP,
  type FoundLock,
  type LockFolderEntry,
  type LockStep,
  lockVerdict,
  nextLockStep,
  sweepVerdict,
} from "../../../../model/python/kernel-lock.ts";
import { lockOwnerStatus, ownProcessName } from "../../../adapters/process/lock-owner.ts";
import { codeOf } from "../../../base/errors.ts";

const POLL_MS = 40;
const MAX_LOCK_BYTES = 256;

interface LockWait {
  limitMs: number;
  signal: AbortSignal;
  /** Called once, if the first attempt finds the lock held. */
  onWait?: () => void;
}

function entriesBeside(lock: string): (LockFolderEntry & { file: string })[] {
  const folder = path.dirname(lock);
  return readdirSync(folder).map((name) => {
    const file = path.join(folder, name);
    const suffix = file.startsWith(lock) ? file.slice(lock.length) : "";
    const [, kind, owner = ""] = /^\.(candidate|stale)-([^-]+)-[\da-f-]{36}$/.exec(suffix) ?? [];
    return {
      file,
      kind: kind === "candidate" || kind === "stale" ? kind : "other",
      owner: lockOwnerStatus(owner),
    };
  });
}

function sweep(lock: string): void {
  for (const entry of entriesBeside(lock))
    if (sweepVerdict(entry) === "remove") rmSync(entry.file, { force: true });
}

/** `identity` differs between any two locks that are at the path one after the other. */
function readLock(lock: string): (FoundLock & { identity: string }) | null {
  try {
    const stat = lstatSync(lock);
    const text = stat.isFile() && stat.size <= MAX_LOCK_BYTES ? readFileSync(lock, "utf8") : "";
    const ageMs = Math.floor(Date.now() - stat.mtimeMs);
    return {
      identity: `${stat.ino} ${stat.mtimeMs} ${text}`,
      owner: lockOwnerStatus(text.trim()),
      ageMs: ageMs >= 0 ? ageMs : null,
    };
  } catch (error) {
    if (codeOf(error) === "ENOENT") return null;
    throw error;
  }
}

function attempt(lock: string): "held" | "cleared" | "taken" {
  const name = `${ownProcessName()}-${randomUUID()}`;
  const [candidate, aside] = [`${lock}.candidate-${name}`, `${lock}.stale-${name}`];
  const create = (file: string, text: string): void =>
    writeFileSync(file, text, { flag: "wx", mode: privateMode("file") });
  let outcome: ReturnType<typeof attempt> = "taken";
  let judged: string | undefined;

  /** False for a lock that is not stale, and for a claim that is not confirmed. */
  function perform(step: LockStep): boolean {
    if (step === "judge") {
      const found = readLock(lock);
      judged = found?.identity;
      return found !== null && lockVerdict(found) === "stale";
    }
    if (step === "confirm") {
      const hasCompetitor = entriesBeside(lock).some(
        ({ file, kind, owner }) => kind === "stale" && owner === "alive" && file !== aside,
      );
      return !hasCompetitor && readLock(lock)?.identity === judged;
    }
    if (step === "write_candidate") create(candidate, `${ownProcessName()}\n`);
    else if (step === "claim") create(aside, "");
    else if (step === "link") {
      linkSync(candidate, lock);
      outcome = "held";
    } else if (step === "set_aside") {
      renameSync(lock, aside);
      outcome = "cleared";
    } else rmSync(step === "remove_aside" ? aside : candidate, { force: true });
    return true;
  }

  const faults: unknown[] = [];
  for (let step: LockStep = FIRST_LOCK_STEP; step !== "done"; ) {
    let succeeded = false;
    try {
      succeeded = perform(step);
    } catch (error) {
      if (codeOf(error) !== "EEXIST") faults.push(error);
    }
    step = nextLockStep(step, succeeded);
  }
  if (faults.length > 0 && outcome === "taken") throw faults[0];
  return outcome;
}

async function acquire(lock: string, { limitMs, signal, onWait }: LockWait): Promise<void> {
  const deadline = performance.now() + limitMs;
  for (let waits = 0; ; ) {
    signal.throwIfAborted();
    sweep(lock);
    const outcome = attempt(lock);
    if (outcome === "held") return;
    if (outcome === "cleared") continue;
    if (performance.now() >= deadline)
      throw new Error(`another process held ${lock} for ${limitMs / 1000} s; let it finish, or end it`);
    if (waits++ === 0) onWait?.();
    // The jitter keeps two processes that both backed off from colliding again.
    await sleep(POLL_MS * (0.5 + Math.random()));
  }
}

export async function withLock<Result>(
  lock: string,
  wait: LockWait,
  work: () => Promise<Result>,
): Promise<Result> {
  await acquire(lock, wait);
  try {
    return await work();
  } finally {
    rmSync(lock, { force: true });
  }
}
