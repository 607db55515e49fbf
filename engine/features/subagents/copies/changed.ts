// The paths of a working copy that may have changed, found from stamps alone.
import { lstatSync } from "node:fs";
import { onDisk } from "../../../adapters/disk/snapshot.ts";
import { list } from "./listing.ts";
import { FOLDER_STAMP, type Manifest, stampOf } from "./manifest.ts";
import { folderOf } from "./names.ts";
import type { Pause } from "./pace.ts";

/** Twice what a copy can start with. */
const MAX_FILES = 200_000;

/**
 * In the order in which to merge them: what is gone, from the inside out, so that a folder is emptied before
 * its own turn, and then the rest from the outside in.
 */
export async function touchedPaths(
  root: string,
  given: Manifest,
  pause: Pause,
): Promise<{ touched: string[]; dropped: string[] }> {
  const { files, folders, dropped } = await list({
    root,
    limit: MAX_FILES,
    pause,
    given,
    takesIgnored: true,
  });
  const gone = new Set(given.stamps.keys());
  const inUse = new Set(folders.map(folderOf));
  const touched: string[] = [];
  for (const file of files) {
    await pause();
    gone.delete(file);
    inUse.add(folderOf(file));
    if (stampOf(lstatSync(onDisk(root + file))) !== given.stamps.get(file)) touched.push(file);
  }
  for (const folder of folders) {
    gone.delete(folder);
    const stamp = given.stamps.get(folder);
    // A new folder with something in it comes with that.
    if (stamp === undefined ? !inUse.has(`${folder}/`) : stamp !== FOLDER_STAMP) touched.push(folder);
  }
  return { touched: [...[...gone].sort().reverse(), ...touched.sort()], dropped: dropped.sort() };
}
