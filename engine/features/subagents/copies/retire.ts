// Removes a copy once its hand-back is on record.
import { lstatSync, renameSync, type Stats, symlinkSync } from "node:fs";
import { chmod, readdir, rmdir, unlink } from "node:fs/promises";
import path from "node:path";
import { isGone } from "../../../adapters/disk/disk.ts";
import { onDisk, toBytes } from "../../../adapters/disk/snapshot.ts";
import { makePrivateFolder } from "../../../base/home.ts";
import { makeDurable } from "./held-folder.ts";
import { baseIn, manifestIn } from "./manifest.ts";
import { inParallel } from "./pace.ts";
import { type CopyPlace, workingCopyIn } from "./place.ts";

function statsOf(place: string): Stats | undefined {
  return lstatSync(onDisk(place), { throwIfNoEntry: false });
}

function passIfGone(error: unknown): undefined {
  if (!isGone(error)) throw error;
}

async function remove(place: string): Promise<void> {
  const stats = statsOf(place);
  if (stats === undefined) return;
  if (!stats.isDirectory()) return unlink(onDisk(place)).catch(passIfGone);

  if ((stats.mode & 0o700) !== 0o700) await chmod(onDisk(place), 0o700).catch(passIfGone);
  const names = (await readdir(onDisk(place), "latin1").catch(passIfGone)) ?? [];
  const folders: string[] = [];
  await inParallel(names, async (name) => {
    const entry = `${place}/${name}`;
    if (statsOf(entry)?.isDirectory()) folders.push(entry);
    else await unlink(onDisk(entry)).catch(passIfGone);
  });
  for (const folder of folders) await remove(folder);
  await rmdir(onDisk(place)).catch(passIfGone);
}

/** Removes a whole tree, even with read-only folders in it. It follows no link. */
export function removeFolder(folder: string): Promise<void> {
  return remove(toBytes(path.resolve(folder)));
}

/** Keeps the conflicts, and leaves a link to the parent's directory. It can be cut and run again. */
export async function retireCopy({ source, folder }: CopyPlace): Promise<void> {
  const [work, discarded] = [workingCopyIn(folder), path.join(folder, "discarded")];
  // First, so that a copy that is half removed can never be read as the child's removals.
  if (statsOf(toBytes(manifestIn(folder))) !== undefined) {
    await removeFolder(manifestIn(folder));
    await makeDurable(toBytes(folder));
  }
  await removeFolder(discarded);

  const stats = statsOf(toBytes(work));
  if (!stats?.isSymbolicLink()) {
    if (stats === undefined) makePrivateFolder(folder);
    else renameSync(work, discarded);
    symlinkSync(source, work);
  }
  await Promise.all([removeFolder(discarded), removeFolder(baseIn(folder))]);
}
