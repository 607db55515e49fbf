import { proof } from "../../laws/law.ts";
import {
  kernel_lock_attempt_leaves_none,
  kernel_lock_breaks_only_confirmed,
} from "../../laws/python/kernel-lock.ts";
import type { LockStep } from "../../model/python/kernel-lock.ts";

/** How many steps come before this one on the longest path. */
function positionOf(step: LockStep): number {
  switch (step) {
    case "write_candidate":
      return 0;
    case "link":
      return 1;
    case "judge":
      return 2;
    case "claim":
      return 3;
    case "confirm":
      return 4;
    case "set_aside":
      return 5;
    case "remove_aside":
      return 6;
    case "remove_candidate":
      return 7;
    default:
      return 8;
  }
}

export const stepsOnlyAdvance = proof(kernel_lock_attempt_leaves_none, {
  using: ({ state: step, ghost }) =>
    ghost.steps <= positionOf(step) &&
    (!ghost.aside || step === "confirm" || step === "set_aside" || step === "remove_aside"),
});

export const candidateComesFirst = proof(kernel_lock_breaks_only_confirmed, {
  using: ({ state: step, ghost }) => (step === "write_candidate") === (ghost === "nothing"),
});
