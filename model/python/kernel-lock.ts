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
export const LockNeighbour = z.object({ kind: z.enum(["candidate", "stale", "other"]), owner: LockOwner });
export type LockNeighbour = z.infer<typeof LockNeighbour>;

export function sweepVerdict({ kind, owner }: LockNeighbour): "remove" | "keep" {
  return kind !== "other" && owner === "gone" ? "remove" : "keep";
}

/**
 * What an attempt does next. Two processes may judge one lock stale, and the slower would then set aside
 * the lock that the quicker has just taken. So each first makes its set-aside file, as a claim, and goes on
 * only if it then sees no rival's claim and the very lock that it judged.
 */
export const LockAct = z.enum([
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
export type LockAct = z.infer<typeof LockAct>;

export const FIRST_LOCK_ACT = "write_candidate";

/** `succeeded` is false for an act that threw, a lock that is not stale, and a claim that is not confirmed. */
export function nextLockAct(act: LockAct, succeeded: boolean): LockAct {
  switch (act) {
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
