import * as z from "zod";
import { type PathVersion, touchesPath, UndoFacts, undoPlan, undoStep } from "../../model/workspace/undo.ts";
import { law } from "../law.ts";

const anyPath = { facts: UndoFacts, forced: z.boolean() };
const anyPaths = { paths: z.array(UndoFacts), forced: z.boolean() };

function alike(one: PathVersion, other: PathVersion): boolean {
  if (one.kind === "absent") return other.kind === "absent";
  return one.kind === other.kind && one.version === other.version;
}

/** What is at the path once its step is carried out. */
function after(facts: UndoFacts, forced: boolean): PathVersion {
  const step = undoStep(facts, forced);
  if (step === "remove") return { kind: "absent", version: 0 };
  return step === "restore" ? facts.target : facts.current;
}

function isTouched(facts: UndoFacts, forced: boolean): boolean {
  return touchesPath(undoStep(facts, forced));
}

/** The session's change is still there to be taken back. */
function isPending({ target, left, current }: UndoFacts): boolean {
  return !alike(left, target) && !alike(current, target);
}

function isFolderInUse({ target, current, obstacle }: UndoFacts): boolean {
  return target.kind === "absent" && current.kind === "folder" && obstacle === "inside";
}

/** Vacant, where a folder and something else have to change places. */
function isHalfSwapped({ target, left, current }: UndoFacts): boolean {
  return current.kind === "absent" && (left.kind === "folder") !== (target.kind === "folder");
}

function isUnobstructed({ target, obstacle }: UndoFacts): boolean {
  return obstacle === "none" || (obstacle === "inside" && target.kind === "folder");
}

function bothAreStored({ target, current, targetIsStored, currentIsStored }: UndoFacts): boolean {
  return (target.kind === "absent" || targetIsStored) && (current.kind === "absent" || currentIsStored);
}

export const undo_touches_only_changed_paths = law({
  says: "a path that the session left as it found it is neither touched nor reported, even by a forced undo",
  forAll: anyPath,
  given: ({ facts }) => alike(facts.left, facts.target),
  holds: ({ facts, forced }) => undoStep(facts, forced) === "keep",
});

export const undo_loses_nothing = law({
  says: "an undo deletes or replaces only what a checkpoint holds, and never a folder with something else in it, even when forced",
  forAll: anyPath,
  given: ({ facts, forced }) => isTouched(facts, forced),
  holds: ({ facts: { current, target, currentIsStored, obstacle } }) =>
    (current.kind === "absent" || currentIsStored) && (obstacle !== "inside" || target.kind === "folder"),
});

export const undo_writes_through_no_link = law({
  says: "a path below a link, or below a file, is never written or removed, even by a forced undo",
  forAll: anyPath,
  given: ({ facts }) => facts.obstacle === "above",
  holds: ({ facts, forced }) => !isTouched(facts, forced),
});

export const undo_names_the_changes_of_others = law({
  says: "without force, a path to be undone that someone else has changed, since the session's changes or between them, is a conflict",
  forAll: { facts: UndoFacts },
  given: ({ facts }) =>
    isPending(facts) &&
    !isFolderInUse(facts) &&
    (facts.editedBetween || (!alike(facts.current, facts.left) && !isHalfSwapped(facts))),
  holds: ({ facts }) => undoStep(facts, false) === "conflict",
});

export const undo_conflict_changes_nothing = law({
  says: "if any path is a conflict, the plan touches no path and names exactly the conflicts; otherwise each path gets its own step",
  forAll: anyPaths,
  holds: ({ paths, forced }) => {
    const plan = undoPlan(paths, forced);
    const stops = paths.some((facts) => undoStep(facts, forced) === "conflict");
    return paths.every((facts, index) => {
      const own = undoStep(facts, forced);
      return plan[index] === (stops && own !== "conflict" ? "keep" : own);
    });
  },
});

export const undo_restores = law({
  says: "a changed path gets its earlier version back if nothing is in the way, both versions are stored, and nobody else has changed it or the undo is forced",
  forAll: anyPath,
  given: ({ facts, forced }) =>
    isPending(facts) &&
    isUnobstructed(facts) &&
    bothAreStored(facts) &&
    (forced || (!facts.editedBetween && (alike(facts.current, facts.left) || isHalfSwapped(facts)))),
  holds: ({ facts, forced }) => alike(after(facts, forced), facts.target),
});

export const undo_invents_nothing = law({
  says: "a path that an undo touches gets its earlier version, which is stored",
  forAll: anyPath,
  given: ({ facts, forced }) => isTouched(facts, forced),
  holds: ({ facts, forced }) =>
    alike(after(facts, forced), facts.target) &&
    (undoStep(facts, forced) === "remove") === (facts.target.kind === "absent") &&
    (facts.target.kind === "absent" || facts.targetIsStored),
});

export const undo_hides_no_failure = law({
  says: "a change that stays is reported, unless it is a new folder that holds something else; with force it is never a conflict, and it is blocked only by an obstacle",
  forAll: anyPath,
  given: ({ facts, forced }) => isPending(facts) && !isTouched(facts, forced),
  holds: ({ facts, forced }) => {
    const step = undoStep(facts, forced);
    if (isFolderInUse(facts)) return step === "keep";
    if (!isUnobstructed(facts)) return step === (forced ? "blocked" : "conflict");
    return step === "unrestorable" || (step === "conflict" && !forced);
  },
});

export const undo_can_be_repeated = law({
  says: "a second undo, as after a crash, neither touches nor reports a path that the first has done",
  forAll: { ...anyPath, forcedAgain: z.boolean() },
  given: ({ facts, forced }) => isTouched(facts, forced),
  holds: ({ facts, forced, forcedAgain }) =>
    undoStep({ ...facts, current: after(facts, forced) }, forcedAgain) === "keep",
});

export const undo_can_be_undone = law({
  says: "undoing an undo needs no force, and brings back what was at the path before it",
  forAll: anyPath,
  given: ({ facts, forced }) => isTouched(facts, forced),
  holds: ({ facts, forced }) => {
    const reverse: UndoFacts = {
      target: facts.current,
      left: after(facts, forced),
      current: after(facts, forced),
      editedBetween: false,
      targetIsStored: facts.currentIsStored,
      currentIsStored: facts.targetIsStored,
      obstacle: "none",
    };
    return alike(after(reverse, false), facts.current);
  },
});
