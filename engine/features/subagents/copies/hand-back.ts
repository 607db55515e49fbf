// Takes a stopped child's changes into its parent's directory.
import { lstatSync, statSync } from "node:fs";
import path from "node:path";
import { messageOf } from "../../../base/errors.ts";
import { touchedPaths } from "./changed.ts";
import { baseIn, readManifest } from "./manifest.ts";
import { Merger } from "./merger.ts";
import { failureAt, rootOf, shown, stagingName } from "./names.ts";
import { pausing } from "./pace.ts";
import { type CopyPlace, conflictsIn, type HandedBack, workingCopyIn } from "./place.ts";
import { removeFolder } from "./retire.ts";
import { loadSwapper } from "./swap.ts";

const FAILURES_NAMED = 5;

/** The last hand-back in line for each directory. A child has at most one waiting. */
const lastInLine = new Map<string, Promise<void>>();

async function inTurn(directory: string, work: () => Promise<void>): Promise<void> {
  const mine = (lastInLine.get(directory) ?? Promise.resolve()).then(work, work);
  lastInLine.set(directory, mine);
  try {
    await mine;
  } finally {
    if (lastInLine.get(directory) === mine) lastInLine.delete(directory);
  }
}

function isFolder(place: string): boolean {
  return lstatSync(place, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

function summaryOf(failures: string[]): string {
  const more = failures.length - FAILURES_NAMED;
  const named = failures.slice(0, FAILURES_NAMED).join("; ");
  return `not merged: ${named}${more > 0 ? `; and ${more} more` : ""}`;
}

async function mergeAll(place: CopyPlace, signal: AbortSignal, done: HandedBack): Promise<void> {
  const { source, folder } = place;
  const manifest = await readManifest(folder);
  if (manifest === null || !isFolder(workingCopyIn(folder)) || !isFolder(baseIn(folder)))
    throw new Error("the child's copy is gone");
  if (!statSync(source, { throwIfNoEntry: false })?.isDirectory())
    throw new Error("the parent's directory is gone");

  const pause = pausing(signal);
  const conflicts = conflictsIn(folder, place.generation);
  const trees = {
    base: rootOf(baseIn(folder)),
    parent: rootOf(source),
    child: rootOf(workingCopyIn(folder)),
    folder: rootOf(folder),
    conflicts: path.basename(conflicts),
    home: rootOf(place.home),
    isProtected: place.isProtected,
    staging: stagingName(rootOf(folder)),
  };
  const { touched, dropped } = await touchedPaths(trees.child, manifest, pause).catch((error) => {
    throw new Error(`the child's copy cannot be listed: ${messageOf(error)}`);
  });
  // Each run fills it anew from one tree, the child's, so no two of its paths can collide.
  await removeFolder(conflicts);
  done.dropped = dropped.map(shown);

  const merger = new Merger(trees, pause, await loadSwapper());
  const failures: string[] = [];
  for (const file of touched) {
    await pause();
    try {
      const facts = await merger.merge(file);
      if (facts === null) continue;
      done.paths.push(shown(file));
      done.facts.push(facts);
    } catch (error) {
      failures.push(failureAt(file, error).message);
    }
  }
  await merger.makeDurable();
  if (failures.length > 0) throw new Error(summaryOf(failures));
}

/** Never rejects. If it is cut, it can be run again to the same files and the same conflicts. */
export async function handBack(place: CopyPlace, signal: AbortSignal): Promise<HandedBack> {
  const done: HandedBack = { paths: [], facts: [], dropped: [], error: null };
  try {
    await inTurn(rootOf(place.source), () => mergeAll(place, signal, done));
  } catch (error) {
    done.error = messageOf(error);
  }
  return done;
}

/** The paths that the child has written or removed in its copy. None if it is gone, and null if it cannot be listed. */
export async function changesInCopy({ folder }: CopyPlace, signal: AbortSignal): Promise<string[] | null> {
  try {
    const manifest = await readManifest(folder);
    if (manifest === null) return [];
    const { touched } = await touchedPaths(rootOf(workingCopyIn(folder)), manifest, pausing(signal));
    return touched.map(shown).sort();
  } catch {
    return null;
  }
}
