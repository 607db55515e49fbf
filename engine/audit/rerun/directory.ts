// The directory of a rerun: whether it may be used, and the recorded files that are put in it.
import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { fillFromTree, restorePaths } from "../../adapters/checkpoints/restore.ts";
import { differences, entriesIn, type Listing } from "../../adapters/checkpoints/tree.ts";
import { toText } from "../../adapters/disk/snapshot.ts";
import { directoryProblem } from "../../base/directory.ts";
import { badInput, messageOf } from "../../base/errors.ts";
import { gitFolderOf } from "../../base/git-folders.ts";
import { containsPath, realOrGiven } from "../../base/real-path.ts";
import { counted } from "../../base/text.ts";
import { isAvailable, type Objects } from "../../session/changes/objects.ts";
import type { Recording } from "./recording.ts";
import type { FileStep } from "./work-log.ts";

const MAX_ENTRIES = 2_000_000;

/** The recorded directories whose repository a commit in `cwd` would go to, as from a worktree or a folder inside. */
export function sharingRepository(cwd: string, originals: readonly string[], home: string): string[] {
  const gitOf = (folder: string): string | null => gitFolderOf(realOrGiven(folder), realOrGiven(home));
  const git = gitOf(cwd);
  return originals.filter((original) => git !== null && existsSync(original) && gitOf(original) === git);
}

/** Creates it if it is missing. `originals` are the recorded directories but this one. */
export function checkDirectory(cwd: string, originals: readonly string[]): void {
  if (
    originals.some(
      (original) => existsSync(original) && containsPath(realOrGiven(cwd), realOrGiven(original)),
    )
  )
    throw badInput(`${cwd} holds the recorded directory, which a rerun must not change; name another`);
  try {
    if (!existsSync(cwd)) mkdirSync(cwd, { recursive: true });
  } catch (error) {
    throw badInput(`cannot create ${cwd} (${messageOf(error)}); name another directory`);
  }
  const problem = directoryProblem(cwd);
  if (problem !== null) throw badInput(`${problem}; name another`);
}

/** An export holds only what changed. A masked object is not what its hash says, so it could even hold itself. */
function holdsTree(objects: Objects, digest: string): boolean {
  const holds = (hash: string): boolean => objects.has(hash) && !objects.isMasked(hash);
  let isWhole = true;
  const listing = (hash: string): Listing => {
    isWhole &&= holds(hash);
    return isWhole ? objects.listing(hash) : new Map();
  };
  let count = 0;
  for (const [, { kind, stored, hash }] of entriesIn({ listing }, digest))
    if (++count > MAX_ENTRIES || (kind !== "folder" && stored && !holds(hash))) return false;
  return isWhole;
}

/** True if it was empty, and now has the files that the recording began with. */
export async function fillIfEmpty(
  cwd: string,
  { firstTree, firstFiles }: Recording,
  objects: Objects,
  note: (message: string) => void,
): Promise<boolean> {
  if (readdirSync(cwd).length > 0) return false;
  if (firstTree === undefined || !holdsTree(objects, firstTree)) {
    if (firstFiles === 0) return true;
    const fix = "put the project there as it was before the run";
    if (firstTree === undefined && firstFiles === undefined) {
      note(`${cwd} stays empty, since the run changed nothing and took no checkpoint; ${fix}`);
      return false;
    }
    const cause =
      firstTree === undefined
        ? "the session has no checkpoints"
        : "its first checkpoint is not here: it was pruned, or this is an export, which holds only what changed";
    throw badInput(`${cwd} is empty and cannot be filled, since ${cause}; ${fix}`);
  }
  const failures = await fillFromTree(cwd, objects, firstTree);
  note(`${cwd} was filled from the first checkpoint, which holds no .git and no ignored folders`);
  const [first] = failures;
  if (first !== undefined)
    note(
      `${counted(failures.length, "file")} could not be put there, such as ${toText(first.path)}: ${first.error}`,
    );
  return true;
}

/** Makes recorded changes again, where a path is still as it was before them. False if any is left out. */
export async function applySteps(
  cwd: string,
  steps: readonly FileStep[],
  objects: Objects,
): Promise<boolean> {
  let isWhole = true;
  for (const step of steps) {
    if (!isAvailable(objects, step)) return false;
    const wanted = [...differences(objects, step.from, step.to)].map(({ path, before, after }) => ({
      path,
      to: after,
      expected: before,
    }));
    isWhole = (await restorePaths(cwd, objects, wanted)).length === 0 && isWhole;
  }
  return isWhole;
}
