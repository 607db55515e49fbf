// Copies a subagent's file, symlink or empty folder to another path.
import fs from "node:fs";
import { copyFile } from "node:fs/promises";
import { promisify } from "node:util";
import { descriptorPath } from "../../../adapters/disk/folder-handle.ts";
import { toRawPath } from "../../../adapters/disk/snapshot.ts";
import { isExecutable } from "./path-state.ts";

/** A replaced file keeps its mode, except for the executable bits if the subagent changed them. */
function modeFor(child: fs.Stats, replaced: fs.Stats | undefined): number {
  if (!replaced?.isFile()) return child.mode & 0o777;
  const mode = replaced.mode & 0o777;
  if (isExecutable(mode) === isExecutable(child.mode)) return mode;
  return isExecutable(child.mode) ? mode | 0o100 | ((mode & 0o044) >> 2) : mode & 0o666;
}

export function folderModeFor(childFolder: string): number {
  return (fs.lstatSync(toRawPath(childFolder)).mode & 0o777) | 0o700;
}

function keepOwner(descriptor: number, { uid, gid }: fs.Stats): void {
  try {
    fs.fchownSync(descriptor, uid, gid);
  } catch {
    // Only root may change a file's owner.
  }
}

/** Nothing may be at `target`. `replaced` is the entry that it will be renamed over. A file is synced. */
export async function copyEntry(from: string, target: string, replaced?: fs.Stats): Promise<void> {
  const stats = fs.lstatSync(toRawPath(from));
  if (stats.isDirectory()) return fs.mkdirSync(toRawPath(target), folderModeFor(from));
  if (stats.isSymbolicLink())
    return fs.symlinkSync(fs.readlinkSync(toRawPath(from), "buffer"), toRawPath(target));

  const descriptor = fs.openSync(toRawPath(target), "wx", 0o600);
  try {
    await copyFile(
      toRawPath(from),
      toRawPath(descriptorPath(descriptor, target)),
      fs.constants.COPYFILE_FICLONE,
    );
    fs.fchmodSync(descriptor, modeFor(stats, replaced));
    if (replaced?.isFile()) keepOwner(descriptor, replaced);
    await promisify(fs.fsync)(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}
