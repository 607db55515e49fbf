// The lock under which one process at a time sets up the kernel's venvs.
import * as z from "zod";
import { Millis } from "../common/count.ts";

const UNNAMED_LOCK_GRACE_MS = 30_000;

/** The process that a lock's text, or a file's name, points to. */
export const LockOwner = z.enum(["alive", "gone", "unnamed"]);
export type LockOwner = z.infer<typeof LockOwner>;

export const FoundLock = z.object({ owner: LockOwner, ageMs: Millis.nullable() });
export type FoundLock = z.infer<typeof FoundLock>;

export function lockVerdict({ owner, ageMs }: FoundLock): "wait" | "stale" {
  if (owner === "unnamed") return ageMs !== null && ageMs > UNNAMED_LOCK_GRACE_MS ? "stale" : "wait";
  return owner === "gone" ? "stale" : "wait";
}

/** A file in the lock's folder. The lock itself is "other". */
export const LockFolderEntry = z.object({ kind: z.enum(["candidate", "stale", "other"]), owner: LockOwner });
export type LockFolderEntry = z.infer<typeof LockFolderEntry>;

export function sweepVerdict({ kind, owner }: LockFolderEntry): "remove" | "keep" {
  return kind !== "other" && owner === "gone" ? "remove" : "keep";
}

/**
 * What an attempt does next. Two processes may judge one lock stale, and the slower would then move aside
 * the lock that the quicker has just taken. So each first makes its set-aside file, as a claim, and continues
 * only if it then sees no other claim, and still the same lock that it judged.
 */
export const LockStep = z.enum([
  "write_candidate",
  "link",
  "judge",
  "claim",
  "confirm",
  "set_aside",
  "remove_aside",
  "remove_candidate",
  "done",
]);
export type LockStep = z.infer<typeof LockStep>;

export const FIRST_LOCK_STEP = "write_candidate";

/** `succeeded` is false for a step that threw, a lock that is not stale, and a claim that is not confirmed. */
export function nextLockStep(step: LockStep, succeeded: boolean): LockStep {
  switch (step) {
    case "write_candidate":
      return succeeded ? "link" : "remove_candidate";
    case "link":
      return succeeded ? "remove_candidate" : "judge";
    case "judge":
      return succeeded ? "claim" : "remove_candidate";
    case "claim":
      return succeeded ? "confirm" : "remove_aside";
    case "confirm":
      return succeeded ? "set_aside" : "remove_aside";
    case "set_aside":
      return "remove_aside";
    case "remove_aside":
      return "remove_candidate";
    default:
      return "done";
  }
}
