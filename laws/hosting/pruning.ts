import { PruneCriteria, pruneVerdict, TreeFacts } from "../../model/hosting/pruning.ts";
import { law } from "../law.ts";

const forAll = { wish: PruneCriteria, tree: TreeFacts };

function isTouched(wish: PruneCriteria, tree: TreeFacts): boolean {
  const verdict = pruneVerdict(wish, tree);
  return verdict === "remove" || verdict === "strip";
}

export const prune_spares_the_living = law({
  says: "no flag lets a pruning touch a tree that is recent or open",
  restates: true,
  forAll,
  given: ({ wish, tree }) => tree.ageMs < wish.olderThanMs || tree.isOpen,
  holds: ({ wish, tree }) => !isTouched(wish, tree),
});

export const prune_spares_the_unfinished = law({
  says: "a tree that is unfinished, or that a server means to go on with, is touched only if that was asked for",
  restates: true,
  forAll,
  given: ({ tree }) => tree.isUnfinished || tree.isHosted,
  holds: ({ wish, tree }) => wish.includeUnfinished || !isTouched(wish, tree),
});

export const prune_loses_no_work = law({
  says: "a removal takes no directory that another session works in, and no unmerged work or journal unasked",
  restates: true,
  forAll,
  given: ({ wish, tree }) => pruneVerdict(wish, tree) === "remove",
  holds: ({ wish, tree }) =>
    !wish.artifactsOnly && !tree.isWorkedIn && (wish.includeUnmerged || !tree.hasUnmerged),
});

export const prune_says_why = law({
  says: "a tree is left whole only for a reason that is true of it, and that no flag has waived",
  restates: true,
  forAll,
  holds: ({ wish, tree }) => {
    switch (pruneVerdict(wish, tree)) {
      case "recent":
        return tree.ageMs < wish.olderThanMs;
      case "open":
        return tree.isOpen;
      case "lodged":
        return tree.isHosted && !wish.includeUnfinished;
      case "unfinished":
        return tree.isUnfinished && !wish.includeUnfinished;
      case "unmerged":
        return tree.hasUnmerged && !wish.includeUnmerged && !wish.artifactsOnly;
      case "worked_in":
        return tree.isWorkedIn && !wish.artifactsOnly;
      case "strip":
        return wish.artifactsOnly;
      case "remove":
        return true;
    }
  },
});
