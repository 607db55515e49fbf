// Reads, for each path of an undo, the facts that its plan needs.
import type { Stats } from "node:fs";
import { type PathVersion, touchesPath, type UndoFacts, undoStep } from "../../../model/workspace/undo.ts";
import { type Entry, entryAt, isSameEntry, UNCOVERED } from "../../adapters/checkpoints/tree.ts";
import { entriesOf, realPathOf } from "../../adapters/disk/disk.ts";
import { lstatIfExists } from "../../adapters/disk/swap.ts";
import type { NetChange } from "./net-changes.ts";
import type { Objects } from "./objects.ts";

export interface ObservedPath {
  path: string;
  target: Entry | null;
  /** What the checkpoint holds of the path as it is now. */
  current: Entry | null;
  facts: UndoFacts;
}

/** From the top down. */
function foldersAbove(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}

/** Null if it cannot be looked at. */
function statsOf(fullPath: string): Stats | undefined | null {
  try {
    return lstatIfExists(fullPath);
  } catch {
    return null;
  }
}

function holdsOnly(folder: string, isRemoved: (name: string) => boolean): boolean {
  try {
    return [...entriesOf(folder)].every(({ name }) => isRemoved(name));
  } catch {
    return false;
  }
}

function factsOf(objects: Objects, change: NetChange, current: Entry | typeof UNCOVERED | null): UndoFacts {
  const entries = [change.before, change.after, current === UNCOVERED ? null : current];
  const versionOf = (entry: Entry | null): PathVersion => ({
    kind: entry?.kind ?? "absent",
    version: entries.findIndex((other) => isSameEntry(other, entry)),
  });
  const isStored = (entry: Entry | null): boolean =>
    entry === null || entry.kind === "folder" || (entry.stored && objects.has(entry.hash));
  return {
    target: versionOf(change.before),
    left: versionOf(change.after),
    current: current === UNCOVERED ? { kind: "other", version: 0 } : versionOf(current),
    editedBetween: change.editedBetween,
    targetIsStored: isStored(change.before),
    currentIsStored: current !== UNCOVERED && isStored(current),
    obstacle: "none",
  };
}

interface Place {
  directory: string;
  /** The checkpoint that was just taken of it. */
  digest: string;
  forced: boolean;
}

/** What the undo itself clears away is no obstacle, so the steps of the paths above and inside are asked for first. */
export function observePaths(objects: Objects, changes: readonly NetChange[], place: Place): ObservedPath[] {
  const root = realPathOf(place.directory).replace(/\/?$/, "/");
  const touched = new Set<string>();
  const folders = new Set<string>();
  const isFolder = (path: string): boolean => {
    if (!folders.has(path) && statsOf(root + path)?.isDirectory()) folders.add(path);
    return folders.has(path);
  };
  const markIfTouched = ({ path, facts }: ObservedPath): void => {
    if (touchesPath(undoStep(facts, place.forced))) touched.add(path);
  };

  const observed = changes.map((change): ObservedPath => {
    const { path, before: target } = change;
    const broken = foldersAbove(path).find((folder) => !isFolder(folder));
    const isThere = broken === undefined && statsOf(root + path) !== undefined;
    const current = isThere ? (entryAt(objects, place.digest, path) ?? UNCOVERED) : null;
    const facts = factsOf(objects, change, current);
    if (broken !== undefined && statsOf(root + broken) !== undefined && !touched.has(broken))
      facts.obstacle = "above";
    const each = { path, target, current: current === UNCOVERED ? null : current, facts };
    if (facts.current.kind !== "folder") markIfTouched(each);
    return each;
  });

  const removed = new Set<string>();
  const needed = new Set<string>();
  for (const each of observed.toReversed()) {
    const { path, target, facts } = each;
    if (facts.current.kind === "folder") {
      const empties = !needed.has(path) && holdsOnly(root + path, (name) => removed.has(`${path}/${name}`));
      if (!empties) facts.obstacle = "inside";
      markIfTouched(each);
    }
    if (!touched.has(path)) continue;
    if (target === null) removed.add(path);
    else for (const folder of foldersAbove(path)) needed.add(folder);
  }
  return observed;
}
