import { PruneCriteria, pruneVerdict, TreeFacts } from "../../model/hosting/pruning.ts";
import { law } from "../law.ts";

const forAll = { criteria: PruneCriteria, tree: TreeFacts };

function isTouched(criteria: PruneCriteria, tree: TreeFacts): boolean {
  const verdict = pruneVerdict(criteria, tree);
  return verdict === "remove" || verdict === "strip";
}

export const prune_spares_the_living = law({
  says: "no flag lets a prune touch a tree that is recent or open",
  restates: true,
  forAll,
  given: ({ criteria, tree }) => tree.ageMs < criteria.olderThanMs || tree.isOpen,
  holds: ({ criteria, tree }) => !isTouched(criteria, tree),
});

export const prune_spares_the_unfinished = law({
  says: "a tree that is unfinished, or that a server means to continue, is touched only if that was asked for",
  restates: true,
  forAll,
  given: ({ tree }) => tree.isUnfinished || tree.isHosted,
  holds: ({ criteria, tree }) => criteria.includeUnfinished || !isTouched(criteria, tree),
});

export const prune_loses_no_work = law({
  says: "a removal takes no directory that another session works in, and no unmerged work or journal unasked",
  restates: true,
  forAll,
  given: ({ criteria, tree }) => pruneVerdict(criteria, tree) === "remove",
  holds: ({ criteria, tree }) =>
    !criteria.artifactsOnly && !tree.isWorkedIn && (criteria.includeUnmerged || !tree.hasUnmerged),
});

export const prune_says_why = law({
  says: "a tree is left whole only for a reason that is true of it, and that no flag has waived",
  restates: true,
  forAll,
  holds: ({ criteria, tree }) => {
    switch (pruneVerdict(criteria, tree)) {
      case "recent":
        return tree.ageMs < criteria.olderThanMs;
      case "open":
        return tree.isOpen;
      case "lodged":
        return tree.isHosted && !criteria.includeUnfinished;
      case "unfinished":
        return tree.isUnfinished && !criteria.includeUnfinished;
      case "unmerged":
        return tree.hasUnmerged && !criteria.includeUnmerged && !criteria.artifactsOnly;
      case "worked_in":
        return tree.isWorkedIn && !criteria.artifactsOnly;
      case "strip":
        return criteria.artifactsOnly;
      case "remove":
        return true;
    }
  },
});
