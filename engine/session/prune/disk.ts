// What sessions keep on disk, and how much of it there is.
import { existsSync, lstatSync, readdirSync } from "node:fs";
import path from "node:path";
import { toBytes, toRawPath } from "../../adapters/disk/snapshot.ts";
import { codeOf } from "../../base/errors.ts";
import { holdsConflicts } from "../../features/subagents/copies/layout.ts";
import { manifestIn } from "../../features/subagents/copies/manifest.ts";

export interface DiskUsage {
  bytes: number;
  /** When anything in it was last written. */
  writtenAtMs: number;
}

/** Empty if it is not a folder. */
export function pathsIn(folder: string): string[] {
  const isFolder = lstatSync(folder, { throwIfNoEntry: false })?.isDirectory();
  return isFolder ? readdirSync(folder).map((name) => path.join(folder, name)) : [];
}

function addTo(usage: DiskUsage, file: string): void {
  const stats = lstatSync(toRawPath(file), { throwIfNoEntry: false });
  if (stats === undefined) return;
  usage.writtenAtMs = Math.max(usage.writtenAtMs, stats.mtimeMs);
  if (stats.isFile()) usage.bytes += stats.size;
  if (!stats.isDirectory()) return;
  try {
    for (const name of readdirSync(toRawPath(file), "latin1")) addTo(usage, `${file}/${name}`);
  } catch (error) {
    // A command may have made a folder unreadable (it is still removed), or a session may just have ended.
    if (codeOf(error) !== "EACCES" && codeOf(error) !== "ENOENT") throw error;
  }
}

/** It follows no link. */
export function diskUsageOf(paths: readonly string[]): DiskUsage {
  const usage = { bytes: 0, writtenAtMs: 0 };
  for (const file of paths) addTo(usage, toBytes(file));
  return usage;
}

/** The subagents' copies in this folder that hold unmerged work. */
export function unmergedIn(copies: string): string[] {
  return pathsIn(copies).filter(
    (copy) =>
      existsSync(manifestIn(copy)) ||
      pathsIn(copy).some((entry) => holdsConflicts(entry) && pathsIn(entry).length > 0),
  );
}
