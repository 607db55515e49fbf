// Removes a copy once its merge is in the journal.
import { lstatSync, renameSync, type Stats, symlinkSync } from "node:fs";
import { chmod, readdir, rmdir, unlink } from "node:fs/promises";
import path from "node:path";
import { isMissingFileError } from "../../../adapters/disk/disk.ts";
import { syncToDisk } from "../../../adapters/disk/folder-handle.ts";
import { toBytes, toRawPath } from "../../../adapters/disk/snapshot.ts";
import { makePrivateFolder } from "../../../base/home.ts";
import { COMBINED_FOLDER, type CopyLocation, workingCopyIn } from "./layout.ts";
import { baseIn, manifestIn } from "./manifest.ts";
import { inParallel } from "./scheduling.ts";

function statsOf(fullPath: string): Stats | undefined {
  return lstatSync(toRawPath(fullPath), { throwIfNoEntry: false });
}

function ignoreIfGone(error: unknown): undefined {
  if (!isMissingFileError(error)) throw error;
}

async function remove(fullPath: string): Promise<void> {
  const stats = statsOf(fullPath);
  if (stats === undefined) return;
  if (!stats.isDirectory()) return unlink(toRawPath(fullPath)).catch(ignoreIfGone);

  if ((stats.mode & 0o700) !== 0o700) await chmod(toRawPath(fullPath), 0o700).catch(ignoreIfGone);
  const names = (await readdir(toRawPath(fullPath), "latin1").catch(ignoreIfGone)) ?? [];
  const folders: string[] = [];
  await inParallel(names, async (name) => {
    const entry = `${fullPath}/${name}`;
    if (statsOf(entry)?.isDirectory()) folders.push(entry);
    else await unlink(toRawPath(entry)).catch(ignoreIfGone);
  });
  for (const folder of folders) await remove(folder);
  await rmdir(toRawPath(fullPath)).catch(ignoreIfGone);
}

/** Removes a whole tree, even with read-only folders in it. It follows no link. */
export function removeFolder(folder: string): Promise<void> {
  return remove(toBytes(path.resolve(folder)));
}

/** Keeps the conflicts, and leaves a symlink to the parent's directory. It is safe to run again after a crash. */
export async function discardCopy({ source, folder }: CopyLocation): Promise<void> {
  const [work, discarded] = [workingCopyIn(folder), path.join(folder, "discarded")];
  // Remove the manifest first, so that a half-removed copy is never read as the subagent's deletions.
  if (statsOf(toBytes(manifestIn(folder))) !== undefined) {
    await removeFolder(manifestIn(folder));
    await syncToDisk(toBytes(folder));
  }
  await removeFolder(discarded);

  const stats = statsOf(toBytes(work));
  if (!stats?.isSymbolicLink()) {
    if (stats === undefined) makePrivateFolder(folder);
    else renameSync(work, discarded);
    symlinkSync(source, work);
  }
  await Promise.all(
    [discarded, baseIn(folder), path.join(folder, COMBINED_FOLDER)].map((it) => removeFolder(it)),
  );
}
