import { proof } from "../../laws/law.ts";
import {
  kernel_lock_attempt_leaves_none,
  kernel_lock_breaks_only_confirmed,
} from "../../laws/python/kernel-lock.ts";
import type { LockAct } from "../../model/python/kernel-lock.ts";

/** How many acts come before this one on the longest path. */
function placeOf(act: LockAct): number {
  switch (act) {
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

export const actsOnlyGoForward = proof(kernel_lock_attempt_leaves_none, {
  using: ({ state: act, ghost }) =>
    ghost.acts <= placeOf(act) &&
    (!ghost.aside || act === "confirm" || act === "set_aside" || act === "remove_aside"),
});

export const candidateComesFirst = proof(kernel_lock_breaks_only_confirmed, {
  using: ({ state: act, ghost }) => (act === "write_candidate") === (ghost === "nothing"),
});
