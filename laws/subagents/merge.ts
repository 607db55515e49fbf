import * as z from "zod";
import { PositiveCount } from "../../model/common/count.ts";
import {
  afterMergeAttempt,
  combinedIsExecutable,
  contestedPath,
  MergeAttemptOutcome,
  MergeAttemptVerdict,
  mergePlan,
  PathFacts,
  TreeEntry,
} from "../../model/subagents/merge.ts";
import { invariant, law, machine, same } from "../law.ts";

const ABSENT: TreeEntry = { kind: "absent" };
const anyPath = { facts: PathFacts };

/** An entry without what belongs to other paths: what is above it, and what is in it. */
function own(entry: TreeEntry): TreeEntry {
  if (entry.kind === "blocked") return ABSENT;
  return entry.kind === "directory" ? { kind: "directory", empty: true } : entry;
}

function alike(one: TreeEntry, other: TreeEntry): boolean {
  return same(own(one), own(other));
}

function isFullFolder(entry: TreeEntry): boolean {
  return entry.kind === "directory" && !entry.empty;
}

/** What the parent has once the step is carried out, unless it combines two files. */
function after(facts: PathFacts): TreeEntry {
  const step = mergePlan(facts);
  if (step === "take") return facts.child;
  return step === "remove" ? ABSENT : facts.parent;
}

function isConflict(facts: PathFacts): boolean {
  return mergePlan(facts) === "conflict";
}

/** Whether the subagent's change would need a blocked path, or the place of a folder with something in it. */
function isInTheWay({ parent, child }: PathFacts): boolean {
  if (alike(parent, child)) return false;
  return isFullFolder(parent) || parent.kind === "blocked";
}

/** Each side removed what was there, and the subagent then swapped a folder for a file or the reverse. */
function bothCleared({ base, parent, child }: PathFacts): boolean {
  return parent.kind === "absent" && (base.kind === "directory") !== (child.kind === "directory");
}

function allDiffer({ base, parent, child }: PathFacts): boolean {
  return !alike(child, base) && !alike(parent, base) && !alike(parent, child);
}

/** Both sides edited one file, in different lines. */
function editedApart(facts: PathFacts): boolean {
  const { base, parent, child } = facts;
  const areFiles = base.kind === "file" && parent.kind === "file" && child.kind === "file";
  return facts.editsApart === true && areFiles && allDiffer(facts);
}

/** The merge of whole entries, said without steps. */
function merged(facts: PathFacts): TreeEntry {
  if (alike(facts.child, facts.base) || isInTheWay(facts)) return facts.parent;
  return alike(facts.parent, facts.base) || bothCleared(facts) ? facts.child : facts.parent;
}

export const cow_keeps_parent = law({
  says: "a path that the subagent did not change keeps the parent's entry, with no conflict",
  forAll: anyPath,
  given: ({ facts }) => alike(facts.child, facts.base),
  holds: ({ facts }) => same(after(facts), facts.parent) && !isConflict(facts),
});

export const cow_takes_child = law({
  says: "a path that only the subagent changed gets the subagent's entry, be it a removal, another kind or the executable bit alone, if nothing is in the way",
  forAll: anyPath,
  given: ({ facts }) => alike(facts.parent, facts.base) && !isInTheWay(facts),
  holds: ({ facts }) => alike(after(facts), facts.child) && !isConflict(facts),
});

export const cow_conflict_reported = law({
  says: "a path that both changed, differently, keeps the parent's entry and is a conflict, unless they edited different lines of a file, or the parent only cleared the place for the subagent's swap of a folder and a file",
  forAll: anyPath,
  given: ({ facts }) => allDiffer(facts) && !bothCleared(facts) && !editedApart(facts),
  holds: ({ facts }) => isConflict(facts) && same(after(facts), facts.parent),
});

export const separate_edits_are_combined = law({
  says: "two files are combined exactly when both sides changed the file and their edits were found not to collide",
  forAll: anyPath,
  holds: ({ facts }) => (mergePlan(facts) === "combine") === editedApart(facts),
});

export const combined_file_keeps_a_mode_change = law({
  says: "a combined file's executable bit differs from the base's exactly when either side changed it",
  forAll: anyPath,
  holds: ({ facts }) => {
    const { base, parent, child } = facts;
    if (base.kind !== "file" || parent.kind !== "file" || child.kind !== "file") return true;
    const isChanged = parent.executable !== base.executable || child.executable !== base.executable;
    return (combinedIsExecutable(facts) !== base.executable) === isChanged;
  },
});

export const cow_conflict_is_real = law({
  says: "there is a conflict only if the subagent changed the path, and the parent changed it differently or cannot hold the subagent's entry",
  forAll: anyPath,
  given: ({ facts }) => isConflict(facts),
  holds: ({ facts }) =>
    allDiffer(facts) || (!alike(facts.child, facts.base) && !alike(facts.child, ABSENT) && isInTheWay(facts)),
});

export const cow_plan = law({
  says: "a step means what it says: agreed is the same change on both sides, take writes a new entry of the subagent's, remove carries out its removal, and keep is no change or a removed folder that the parent still uses",
  restates: true,
  forAll: anyPath,
  holds: ({ facts }) => {
    const { base, parent, child } = facts;
    const step = mergePlan(facts);
    const isGone = alike(child, ABSENT);
    if (editedApart(facts)) return step === "combine";
    if (alike(child, base)) return step === "keep";
    if (alike(child, parent)) return step === "agreed";
    if (isGone && base.kind === "directory" && isFullFolder(parent)) return step === "keep";
    return step === "conflict" || step === (isGone ? "remove" : "take");
  },
});

export const cow_plan_is_merge = law({
  says: "carrying out a path's step gives the three-way merge of its entries, where no lines are merged",
  restates: true,
  forAll: anyPath,
  given: ({ facts }) => !editedApart(facts),
  holds: ({ facts }) => alike(after(facts), merged(facts)),
});

export const cow_rerun_is_idempotent = law({
  says: "on a path that is already merged, a second run writes nothing and finds the same conflict or none",
  forAll: anyPath,
  holds: ({ facts }) => {
    const again = { ...facts, parent: after(facts) };
    const step = mergePlan(again);
    return step !== "take" && step !== "remove" && isConflict(again) === isConflict(facts);
  },
});

export const cow_cut_swap_is_finished = law({
  says: "a swap of a folder and a file that was cut after the old entry went is finished by the next run",
  forAll: anyPath,
  given: ({ facts }) =>
    mergePlan(facts) === "take" && (facts.parent.kind === "directory" || facts.child.kind === "directory"),
  holds: ({ facts }) => mergePlan({ ...facts, parent: ABSENT }) === "take",
});

export const cow_child_never_lost = law({
  says: "in a merge, every file, link or folder that the subagent made or changed ends up in the parent, executable bit included, or is combined with the parent's, or is set aside as a conflict",
  forAll: anyPath,
  given: ({ facts }) => !alike(facts.child, facts.base) && !alike(facts.child, ABSENT),
  holds: ({ facts }) =>
    (alike(after(facts), facts.child) || mergePlan(facts) === "combine") !== isConflict(facts),
});

export const cow_parent_never_lost = law({
  says: "a merge replaces or removes only a path that is vacant or that the parent has not changed, and never a blocked path or a folder with something in it",
  forAll: anyPath,
  given: ({ facts }) => mergePlan(facts) === "take" || mergePlan(facts) === "remove",
  holds: ({ facts: { base, parent } }) =>
    parent.kind !== "blocked" && !isFullFolder(parent) && (parent.kind === "absent" || alike(parent, base)),
});

/** The merge of one path, from its first attempt. */
const attempts = machine({
  setting: z.null(),
  state: z.strictObject({ made: z.int().min(0).max(10), verdict: MergeAttemptVerdict }),
  event: MergeAttemptOutcome,
  initial: () => ({ made: 0, verdict: "retry" as const }),
  step: (_, { made }, outcome) => ({
    state: { made: made + 1, verdict: afterMergeAttempt(made + 1, outcome) },
  }),
});

export const merge_tries_three_times = invariant(attempts, {
  says: "whatever the parent does, a path's merge ends within three attempts, and gives up as a conflict only after the third",
  given: ({ state }) => state.verdict === "retry",
  holds: ({ state: { made, verdict } }) =>
    verdict === "retry" ? made < 3 : made <= 3 && (verdict !== "conflict" || made === 3),
});

export const merge_claims_no_false_success = law({
  says: "a path counts as merged exactly when its step was applied, an error is never passed off as a conflict, and one that no race explains is not retried",
  restates: true,
  forAll: { attempt: PositiveCount, outcome: MergeAttemptOutcome },
  holds: ({ attempt, outcome }) => {
    const verdict = afterMergeAttempt(attempt, outcome);
    return (
      (verdict === "done") === (outcome === "applied") &&
      (verdict !== "conflict" || outcome === "changed") &&
      (verdict !== "retry" || outcome !== "error")
    );
  },
});

export const busy_parent_fails_no_merge = law({
  says: "a parent that changes a path during its merge causes a retry or a conflict, and an error from that race fails the path only on the last attempt",
  restates: true,
  forAll: { attempt: PositiveCount, outcome: MergeAttemptOutcome },
  given: ({ attempt, outcome }) => outcome === "changed" || (outcome === "race_error" && attempt < 3),
  holds: ({ attempt, outcome }) => afterMergeAttempt(attempt, outcome) !== "fail",
});

export const contested_path_is_a_conflict = law({
  says: "a changed path that the parent keeps writing is recorded as a conflict, so the parent's file stays and the subagent's is kept aside",
  forAll: { base: TreeEntry, child: TreeEntry },
  given: ({ base, child }) => !alike(base, child),
  holds: ({ base, child }) => isConflict(contestedPath(base, child)),
});
