// Detects a race: after a path was checked and before it was opened, a folder on it became a symlink.
import { readlinkSync } from "node:fs";
import path from "node:path";

/** Some file systems ignore case and normalization, and report a name as it was first spelled. */
function folderOf(file: string): string {
  return path.dirname(file).normalize().toLowerCase();
}

/** Throws if the open file is not in the folder of `real`. Only a system with /proc can tell. */
export function checkOpenedPath(descriptor: number, real: string): void {
  let opened: string;
  try {
    opened = readlinkSync(`/proc/self/fd/${descriptor}`);
  } catch {
    return;
  }
  if (folderOf(opened) !== folderOf(real))
    throw new Error(
      "A folder on the path was moved or replaced during the call, so nothing was done. Try again.",
    );
}
