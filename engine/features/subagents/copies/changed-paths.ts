// Finds the paths of a working copy that may have changed, from file metadata alone.
import { lstatSync } from "node:fs";
import { toRawPath } from "../../../adapters/disk/snapshot.ts";
import { listTree } from "./listing.ts";
import { FOLDER_STAMP, type Manifest, stampOf } from "./manifest.ts";
import { folderOf } from "./paths.ts";
import type { Pause } from "./scheduling.ts";

/** Twice what a copy can start with. */
const MAX_FILES = 200_000;

/**
 * Returns them in merge order: first removals, deepest first so that a folder is empty when its turn comes,
 * and then the rest, shallowest first.
 */
export async function changedPaths(
  root: string,
  manifest: Manifest,
  pause: Pause,
): Promise<{ touched: string[]; dropped: string[] }> {
  const { files, folders, dropped } = await listTree({
    root,
    limit: MAX_FILES,
    pause,
    given: manifest,
    includesIgnored: true,
  });
  const gone = new Set(manifest.stamps.keys());
  const inUse = new Set(folders.map(folderOf));
  const touched: string[] = [];
  for (const file of files) {
    await pause();
    gone.delete(file);
    inUse.add(folderOf(file));
    if (stampOf(lstatSync(toRawPath(root + file))) !== manifest.stamps.get(file)) touched.push(file);
  }
  for (const folder of folders) {
    gone.delete(folder);
    const stamp = manifest.stamps.get(folder);
    // A new folder that is not empty is created along with its contents.
    if (stamp === undefined ? !inUse.has(`${folder}/`) : stamp !== FOLDER_STAMP) touched.push(folder);
  }
  return { touched: [...[...gone].sort().reverse(), ...touched.sort()], dropped: dropped.sort() };
}
