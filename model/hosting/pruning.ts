// Which trees of sessions a prune takes.
import * as z from "zod";
import { Count } from "../common/count.ts";

export const PruneCriteria = z.strictObject({
  olderThanMs: Count,
  artifactsOnly: z.boolean(),
  includeUnfinished: z.boolean(),
  includeUnmerged: z.boolean(),
});
export type PruneCriteria = z.infer<typeof PruneCriteria>;

/** Each flag is true of a tree if it is true of any session in it. */
export const TreeFacts = z.strictObject({
  /** Since the latest record of any member. */
  ageMs: Count,
  isOpen: z.boolean(),
  /** A server has it loaded, or will resume it. */
  isHosted: z.boolean(),
  isUnfinished: z.boolean(),
  /** It has a copy that was not handed back, or the subagent's side of a conflict. */
  hasUnmerged: z.boolean(),
  /** A session that stays has its directory among the tree's copies. */
  isWorkedIn: z.boolean(),
});
export type TreeFacts = z.infer<typeof TreeFacts>;

export type PruneObstacle = "open" | "lodged" | "unfinished" | "unmerged" | "worked_in";
export type PruneVerdict = "remove" | "strip" | "recent" | PruneObstacle;

/** To strip a tree is to remove only its artifacts and snapshots. */
export function pruneVerdict(criteria: PruneCriteria, tree: TreeFacts): PruneVerdict {
  if (tree.ageMs < criteria.olderThanMs) return "recent";
  if (tree.isOpen) return "open";
  if (tree.isHosted && !criteria.includeUnfinished) return "lodged";
  if (tree.isUnfinished && !criteria.includeUnfinished) return "unfinished";
  if (criteria.artifactsOnly) return "strip";
  if (tree.hasUnmerged && !criteria.includeUnmerged) return "unmerged";
  return tree.isWorkedIn ? "worked_in" : "remove";
}
