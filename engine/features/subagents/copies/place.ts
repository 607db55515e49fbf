// Where an isolated child's copy lies, and what making it and handing it back come to.
import path from "node:path";
import type { PathFacts } from "../../../../model/subagents/merge.ts";

export interface CopyPlace {
  /** The parent's directory. */
  source: string;
  /** The child's own private folder in the engine's home. */
  folder: string;
  home: string;
  /** Whether a real path of the parent's may not be written, so that a change to it is a conflict. */
  isProtected?(real: string): boolean;
  /** How many earlier copies of this child were merged. Each copy has its own folder of conflicts. */
  generation?: number;
  /** What those merged. The child's own work is in its next copy, even where it is ignored. */
  mergedPaths?: readonly string[];
}

export interface CopyMade {
  files: number;
  /** How many of them had their bytes copied, as the file system could not clone them. */
  uncloned: number;
}

export interface HandedBack {
  /** The paths that the child changed, in the order in which they were merged, each with its facts. */
  paths: string[];
  facts: PathFacts[];
  /** The dependency and cache folders, and each .git, that the child made and that go with its copy. */
  dropped: string[];
  /** Why it is not complete. The copy must then stay. */
  error: string | null;
}

export function workingCopyIn(folder: string): string {
  return path.join(folder, "work");
}

export function conflictsIn(folder: string, generation = 0): string {
  return path.join(folder, generation === 0 ? "conflicts" : `conflicts-${generation + 1}`);
}

export function holdsConflicts(folder: string): boolean {
  return /^conflicts(?:-\d+)?$/.test(path.basename(folder));
}
