import * as z from "zod";
import {
  FIRST_LOCK_STEP,
  FoundLock,
  LockFolderEntry,
  LockStep,
  lockVerdict,
  nextLockStep,
  sweepVerdict,
} from "../../model/python/kernel-lock.ts";
import { invariant, law, machine } from "../law.ts";

const attempt = machine({
  setting: z.null(),
  state: LockStep,
  event: z.boolean(),
  initial: () => FIRST_LOCK_STEP,
  step: (_setting, step, succeeded) => ({ state: nextLockStep(step, succeeded) }),
});

export const kernel_lock_attempt_leaves_none = invariant(attempt, {
  says: "an attempt ends within 8 steps, and on every path removes the candidate and the set-aside that it began",
  ghost: z.object({ candidate: z.boolean(), aside: z.boolean(), steps: z.int().min(0).max(9) }),
  start: () => ({ candidate: false, aside: false, steps: 0 }),
  // A write that failed may still have left its file.
  track: ({ state: step, ghost }) => ({
    candidate: step === "write_candidate" || (ghost.candidate && step !== "remove_candidate"),
    aside: step === "claim" || step === "set_aside" || (ghost.aside && step !== "remove_aside"),
    steps: step === "done" ? ghost.steps : Math.min(ghost.steps + 1, 9),
  }),
  holds: ({ state, ghost }) => ghost.steps <= 8 && (state !== "done" || !(ghost.candidate || ghost.aside)),
});

export const kernel_lock_breaks_only_confirmed = invariant(attempt, {
  says: "a lock is set aside exactly when linking failed, and it was then judged stale, claimed and confirmed",
  restates: true,
  ghost: z.enum(["nothing", "written", "taken", "stale", "claimed", "confirmed", "over"]),
  start: () => "nothing",
  track: ({ state: step, ghost, event: succeeded }) => {
    if (ghost === "nothing" && step === "write_candidate" && succeeded) return "written";
    if (ghost === "written" && step === "link" && !succeeded) return "taken";
    if (ghost === "taken" && step === "judge" && succeeded) return "stale";
    if (ghost === "stale" && step === "claim" && succeeded) return "claimed";
    return ghost === "claimed" && step === "confirm" && succeeded ? "confirmed" : "over";
  },
  holds: ({ state: step, ghost }) =>
    (step === "link") === (ghost === "written") &&
    (step === "judge") === (ghost === "taken") &&
    (step === "claim") === (ghost === "stale") &&
    (step === "confirm") === (ghost === "claimed") &&
    (step === "set_aside") === (ghost === "confirmed"),
});

export const kernel_lock_sweep_removes_dead = law({
  says: "the sweep removes each candidate and set-aside of a process that is gone",
  restates: true,
  forAll: { file: LockFolderEntry },
  given: ({ file }) => (file.kind === "candidate" || file.kind === "stale") && file.owner === "gone",
  holds: ({ file }) => sweepVerdict(file) === "remove",
});

export const kernel_lock_sweep_keeps_live = law({
  says: "the sweep keeps a live process's file, one that names no process, and every other file",
  restates: true,
  forAll: { file: LockFolderEntry },
  given: ({ file }) => file.owner === "alive" || file.owner === "unnamed" || file.kind === "other",
  holds: ({ file }) => sweepVerdict(file) === "keep",
});

export const kernel_lock_judge = law({
  says: "an attempt waits exactly while the owner lives, or while a lock that names none is at most 30 s old or of unknown age",
  restates: true,
  forAll: { lock: FoundLock },
  holds: ({ lock }) => {
    const isYoung = lock.ageMs === null || lock.ageMs <= 30_000;
    return (
      (lockVerdict(lock) === "wait") === (lock.owner === "alive" || (lock.owner === "unnamed" && isYoung))
    );
  },
});
