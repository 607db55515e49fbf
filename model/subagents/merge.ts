// What becomes of one path when an isolated subagent's work is merged back.
import * as z from "zod";
import { Count } from "../common/count.ts";

/** What one tree has at a path. Equal contents at one path have equal versions. */
export const TreeEntry = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("absent") }),
  z.strictObject({ kind: z.literal("file"), version: Count, executable: z.boolean() }),
  z.strictObject({ kind: z.literal("symlink"), version: Count }),
  /** What is in it has paths of its own. */
  z.strictObject({ kind: z.literal("directory"), empty: z.boolean() }),
  /** Nothing is there and nothing can be put there, as when a file or a link stands where a folder must. */
  z.strictObject({ kind: z.literal("blocked") }),
]);
export type TreeEntry = z.infer<typeof TreeEntry>;

export const PathFacts = z.strictObject({
  base: TreeEntry,
  parent: TreeEntry,
  child: TreeEntry,
  /** The lines of the three files were compared, and no edit of one side collides with an edit of the other. */
  editsApart: z.literal(true).optional(),
});
export type PathFacts = z.infer<typeof PathFacts>;

/** Only "take", "remove" and "combine" touch the parent. A conflict sets the subagent's version aside, if it has one. */
export const MergeStep = z.enum(["keep", "agreed", "take", "remove", "combine", "conflict"]);
export type MergeStep = z.infer<typeof MergeStep>;

function isNothing(entry: TreeEntry): boolean {
  return entry.kind === "absent" || entry.kind === "blocked";
}

export function sameEntry(one: TreeEntry, other: TreeEntry): boolean {
  if (one.kind === "file")
    return other.kind === "file" && one.version === other.version && one.executable === other.executable;
  if (one.kind === "symlink") return other.kind === "symlink" && one.version === other.version;
  return one.kind === "directory" ? other.kind === "directory" : isNothing(other);
}

/** Whether both sides changed one file, differently, so that only its lines can tell a conflict. */
export function bothEdited({ base, parent, child }: PathFacts): boolean {
  if (base.kind !== "file" || parent.kind !== "file" || child.kind !== "file") return false;
  return !sameEntry(child, base) && !sameEntry(parent, base) && !sameEntry(child, parent);
}

function isExecutableFile(entry: TreeEntry): boolean {
  return entry.kind === "file" && entry.executable;
}

export function combinedIsExecutable({ base, parent, child }: PathFacts): boolean {
  return isExecutableFile(isExecutableFile(child) === isExecutableFile(base) ? parent : child);
}

export function mergePlan(facts: PathFacts): MergeStep {
  const { base, parent, child } = facts;
  if (facts.editsApart && bothEdited(facts)) return "combine";
  if (sameEntry(child, base)) return "keep";
  if (sameEntry(child, parent)) return "agreed";

  const isFullFolder = parent.kind === "directory" && !parent.empty;
  if (isNothing(child)) {
    if (!sameEntry(parent, base)) return "conflict";
    return isFullFolder ? "keep" : "remove";
  }
  if (isFullFolder || parent.kind === "blocked") return "conflict";

  // No rename swaps a folder with a file, so a crash can leave the path vacant between the two.
  const isMidSwap = parent.kind === "absent" && (base.kind === "directory" || child.kind === "directory");
  return isMidSwap || sameEntry(parent, base) ? "take" : "conflict";
}

export const MAX_MERGE_ATTEMPTS = 3;

/**
 * How one attempt at a path's step ended. "changed": the parent's entry changed or was open for writing, and was left
 * alone. "race_error": a system call failed in a way that such a change explains.
 */
export const MergeAttemptOutcome = z.enum(["applied", "changed", "race_error", "error"]);
export type MergeAttemptOutcome = z.infer<typeof MergeAttemptOutcome>;

export const MergeAttemptVerdict = z.enum(["done", "retry", "conflict", "fail"]);
export type MergeAttemptVerdict = z.infer<typeof MergeAttemptVerdict>;

/** `attempt` counts from 1. An error that persists is reported as one, since it may have another cause than a race. */
export function afterMergeAttempt(attempt: number, outcome: MergeAttemptOutcome): MergeAttemptVerdict {
  if (outcome === "applied") return "done";
  if (outcome === "error") return "fail";
  if (attempt < MAX_MERGE_ATTEMPTS) return "retry";
  return outcome === "changed" ? "conflict" : "fail";
}

function isFileVersion(entry: TreeEntry, version: number): boolean {
  return entry.kind === "file" && entry.version === version;
}

/** The facts to record for a path that the parent keeps writing: it counts as having a version of its own. */
export function contestedPath(base: TreeEntry, child: TreeEntry): PathFacts {
  const isTaken = (version: number): boolean => isFileVersion(base, version) || isFileVersion(child, version);
  const version = !isTaken(0) ? 0 : !isTaken(1) ? 1 : 2;
  return { base, parent: { kind: "file", version, executable: false }, child };
}
