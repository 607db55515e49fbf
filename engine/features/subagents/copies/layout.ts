// The folders of an isolated subagent's copy, and the results of making and merging it.
import path from "node:path";
import type { PathFacts } from "../../../../model/subagents/merge.ts";

export interface CopyLocation {
  /** The parent's directory. */
  source: string;
  /** The subagent's own private folder in the engine's home. */
  folder: string;
  home: string;
  /** Whether a real path of the parent's may not be written, so that a change to it is a conflict. */
  isProtected?(real: string): boolean;
  /** How many earlier copies of this subagent were merged. Each copy has its own folder of conflicts. */
  generation?: number;
  /** The paths that they merged. These are in the subagent's next copy even if they are ignored. */
  mergedPaths?: readonly string[];
}

export interface CopyStats {
  files: number;
  /** How many of them had their bytes copied, as the file system could not clone them. */
  uncloned: number;
}

export interface MergeResult {
  /** The paths that the subagent changed, in the order in which they were merged, each with its facts. */
  paths: string[];
  facts: PathFacts[];
  /**
   * The dependency folders, cache folders and `.git` entries that the subagent made. They are deleted with its
   * copy.
   */
  dropped: string[];
  /** Why the merge is incomplete. The copy must then be kept. */
  error: string | null;
}

/** Holds the files in which both sides' edits were merged, until the copy is removed. */
export const COMBINED_FOLDER = "combined";

export function workingCopyIn(folder: string): string {
  return path.join(folder, "work");
}

export function conflictsIn(folder: string, generation = 0): string {
  return path.join(folder, generation === 0 ? "conflicts" : `conflicts-${generation + 1}`);
}

export function holdsConflicts(folder: string): boolean {
  return /^conflicts(?:-\d+)?$/.test(path.basename(folder));
}
