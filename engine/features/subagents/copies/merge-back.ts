// Merges a finished subagent's changes into its parent's directory.
import { lstatSync, statSync } from "node:fs";
import path from "node:path";
import { loadSwapper } from "../../../adapters/disk/swap.ts";
import { messageOf } from "../../../base/errors.ts";
import { changedPaths } from "./changed-paths.ts";
import { type CopyLocation, conflictsIn, type MergeResult, workingCopyIn } from "./layout.ts";
import { baseIn, readManifest } from "./manifest.ts";
import { Merger } from "./merger.ts";
import { displayPath, errorAtPath, rootOf, stagingName } from "./paths.ts";
import { removeFolder } from "./remove.ts";
import { createPause } from "./scheduling.ts";

const FAILURES_NAMED = 5;

/** The last queued merge for each directory. A subagent has at most one waiting. */
const mergeQueues = new Map<string, Promise<void>>();

async function oneAtATime(directory: string, work: () => Promise<void>): Promise<void> {
  const mine = (mergeQueues.get(directory) ?? Promise.resolve()).then(work, work);
  mergeQueues.set(directory, mine);
  try {
    await mine;
  } finally {
    if (mergeQueues.get(directory) === mine) mergeQueues.delete(directory);
  }
}

function isFolder(fullPath: string): boolean {
  return lstatSync(fullPath, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

function summaryOf(failures: string[]): string {
  const more = failures.length - FAILURES_NAMED;
  const named = failures.slice(0, FAILURES_NAMED).join("; ");
  return `not merged: ${named}${more > 0 ? `; and ${more} more` : ""}`;
}

/** Gets the paths that the merge may write, in bytes. If it rejects, nothing is merged. */
type BeforeWrites = (paths: readonly string[]) => Promise<void>;

async function mergeAll(
  location: CopyLocation,
  signal: AbortSignal,
  result: MergeResult,
  beforeWrites?: BeforeWrites,
): Promise<void> {
  const { source, folder } = location;
  const manifest = await readManifest(folder);
  if (manifest === null || !isFolder(workingCopyIn(folder)) || !isFolder(baseIn(folder)))
    throw new Error("the subagent's copy is gone");
  if (!statSync(source, { throwIfNoEntry: false })?.isDirectory())
    throw new Error("the parent's directory is gone");

  const pause = createPause(signal);
  const conflicts = conflictsIn(folder, location.generation);
  const trees = {
    base: rootOf(baseIn(folder)),
    parent: rootOf(source),
    child: rootOf(workingCopyIn(folder)),
    folder: rootOf(folder),
    conflicts: path.basename(conflicts),
    home: rootOf(location.home),
    isProtected: location.isProtected,
    staging: stagingName(rootOf(folder)),
  };
  const { touched, dropped } = await changedPaths(trees.child, manifest, pause).catch((error) => {
    throw new Error(`the subagent's copy cannot be listed: ${messageOf(error)}`);
  });
  await beforeWrites?.(touched);
  // Each run refills this folder from the subagent's tree alone, so no two paths in it can collide.
  await removeFolder(conflicts);
  result.dropped = dropped.map(displayPath);

  const merger = new Merger(trees, pause, await loadSwapper());
  const failures: string[] = [];
  for (const file of touched) {
    await pause();
    try {
      const facts = await merger.merge(file);
      if (facts === null) continue;
      result.paths.push(displayPath(file));
      result.facts.push(facts);
    } catch (error) {
      failures.push(errorAtPath(file, error).message);
    }
  }
  await merger.syncFolders();
  if (failures.length > 0) throw new Error(summaryOf(failures));
}

/** Never rejects. After a crash, running it again gives the same files and the same conflicts. */
export async function mergeBack(
  location: CopyLocation,
  signal: AbortSignal,
  beforeWrites?: BeforeWrites,
): Promise<MergeResult> {
  const result: MergeResult = { paths: [], facts: [], dropped: [], error: null };
  try {
    await oneAtATime(rootOf(location.source), () => mergeAll(location, signal, result, beforeWrites));
  } catch (error) {
    result.error = messageOf(error);
  }
  return result;
}

/** The paths that the subagent has written or removed in its copy. None if it is gone, and null if it cannot be listed. */
export async function changesInCopy({ folder }: CopyLocation, signal: AbortSignal): Promise<string[] | null> {
  try {
    const manifest = await readManifest(folder);
    if (manifest === null) return [];
    const { touched } = await changedPaths(rootOf(workingCopyIn(folder)), manifest, createPause(signal));
    return touched.map(displayPath).sort();
  } catch {
    return null;
  }
}
