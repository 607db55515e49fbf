// What an undo does with each path, and whether it may begin at all.
import * as z from "zod";
import { Count } from "../common/count.ts";

/** What is at a path. Equal kinds with equal bytes and modes have equal versions. "other" is a socket or a pipe. */
export const PathVersion = z.strictObject({
  kind: z.enum(["absent", "file", "link", "folder", "other"]),
  version: Count,
});
export type PathVersion = z.infer<typeof PathVersion>;

export const UndoFacts = z.strictObject({
  /** Before the first change that is being undone. */
  target: PathVersion,
  /** After the session's last change. */
  left: PathVersion,
  current: PathVersion,
  /** Someone else changed the path between two of the session's changes. */
  editedBetween: z.boolean(),
  targetIsStored: z.boolean(),
  /** The checkpoint that the undo has just taken holds `current`. */
  currentIsStored: z.boolean(),
  /**
   * What this undo does not remove, and stands in the way: a link or a file in place of a folder above the path,
   * or something in the folder at the path.
   */
  obstacle: z.enum(["none", "above", "inside"]),
});
export type UndoFacts = z.infer<typeof UndoFacts>;

/** Only "restore" and "remove" touch the path. "blocked" and "unrestorable" leave it, and are reported. */
export const UndoStep = z.enum(["keep", "restore", "remove", "conflict", "blocked", "unrestorable"]);
export type UndoStep = z.infer<typeof UndoStep>;

function isSame(one: PathVersion, other: PathVersion): boolean {
  return one.kind === other.kind && (one.kind === "absent" || one.version === other.version);
}

function wasChangedByOthers({ target, left, current, editedBetween }: UndoFacts): boolean {
  // No rename swaps a folder with a file, so an undo that was killed can leave the path vacant between the two.
  const isMidSwap = current.kind === "absent" && (left.kind === "folder") !== (target.kind === "folder");
  return editedBetween || !(isSame(current, left) || isMidSwap);
}

export function undoStep(facts: UndoFacts, forced: boolean): UndoStep {
  const { target, left, current, obstacle } = facts;
  if (isSame(left, target) || isSame(current, target)) return "keep";
  // A folder that the session made stays for as long as it holds something else.
  if (target.kind === "absent" && current.kind === "folder" && obstacle === "inside") return "keep";

  const isBlocked = obstacle === "above" || (obstacle === "inside" && target.kind !== "folder");
  if (!forced && (isBlocked || wasChangedByOthers(facts))) return "conflict";
  if (isBlocked) return "blocked";
  if (current.kind !== "absent" && !facts.currentIsStored) return "unrestorable";
  if (target.kind === "absent") return "remove";
  return facts.targetIsStored ? "restore" : "unrestorable";
}

export function touchesPath(step: UndoStep): boolean {
  return step === "restore" || step === "remove";
}

/** One conflict stops the whole undo, so that the tree is never a mix that nobody asked for. */
export function undoPlan(paths: readonly UndoFacts[], forced: boolean): UndoStep[] {
  const steps = paths.map((facts) => undoStep(facts, forced));
  if (!steps.includes("conflict")) return steps;
  return steps.map((step) => (step === "conflict" ? step : "keep"));
}
