// Which trees of sessions a pruning takes.
import * as z from "zod";
import { Count } from "../common/count.ts";

export const PruneCriteria = z.strictObject({
  olderThanMs: Count,
  artifactsOnly: z.boolean(),
  includeUnfinished: z.boolean(),
  includeUnmerged: z.boolean(),
});
export type PruneCriteria = z.infer<typeof PruneCriteria>;

/** Each flag holds of a tree if it holds of any member. */
export const TreeFacts = z.strictObject({
  /** Since the latest record of any member. */
  ageMs: Count,
  isOpen: z.boolean(),
  /** A server means to go on with it. */
  isHosted: z.boolean(),
  isUnfinished: z.boolean(),
  /** It has a copy that was not handed back, or the child's side of a conflict. */
  hasUnmerged: z.boolean(),
  /** A session that stays has its directory among the tree's copies. */
  isWorkedIn: z.boolean(),
});
export type TreeFacts = z.infer<typeof TreeFacts>;

export type PruneObstacle = "open" | "lodged" | "unfinished" | "unmerged" | "worked_in";
export type PruneVerdict = "remove" | "strip" | "recent" | PruneObstacle;

/** To strip a tree is to remove only its artifacts and snapshots. */
export function pruneVerdict(wish: PruneCriteria, tree: TreeFacts): PruneVerdict {
  if (tree.ageMs < wish.olderThanMs) return "recent";
  if (tree.isOpen) return "open";
  if (tree.isHosted && !wish.includeUnfinished) return "lodged";
  if (tree.isUnfinished && !wish.includeUnfinished) return "unfinished";
  if (wish.artifactsOnly) return "strip";
  if (tree.hasUnmerged && !wish.includeUnmerged) return "unmerged";
  return tree.isWorkedIn ? "worked_in" : "remove";
}
