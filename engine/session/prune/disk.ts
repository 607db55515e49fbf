// What sessions keep on disk, and how much of it there is.
import { existsSync, lstatSync, readdirSync } from "node:fs";
import path from "node:path";
import { onDisk, toBytes } from "../../adapters/disk/snapshot.ts";
import { codeOf } from "../../base/errors.ts";
import { holdsConflicts } from "../../features/subagents/copies/layout.ts";
import { manifestIn } from "../../features/subagents/copies/manifest.ts";

export interface DiskUsage {
  bytes: number;
  /** When anything in it was last written. */
  writtenAtMs: number;
}

/** None if it is no folder. */
export function entriesOf(folder: string): string[] {
  const isFolder = lstatSync(folder, { throwIfNoEntry: false })?.isDirectory();
  return isFolder ? readdirSync(folder).map((name) => path.join(folder, name)) : [];
}

function addTo(extent: DiskUsage, place: string): void {
  const stats = lstatSync(onDisk(place), { throwIfNoEntry: false });
  if (stats === undefined) return;
  extent.writtenAtMs = Math.max(extent.writtenAtMs, stats.mtimeMs);
  if (stats.isFile()) extent.bytes += stats.size;
  if (!stats.isDirectory()) return;
  try {
    for (const name of readdirSync(onDisk(place), "latin1")) addTo(extent, `${place}/${name}`);
  } catch (error) {
    // A command may have closed a folder of its own, which is still removed, or a session just ended.
    if (codeOf(error) !== "EACCES" && codeOf(error) !== "ENOENT") throw error;
  }
}

/** It follows no link. */
export function diskUsageOf(places: readonly string[]): DiskUsage {
  const extent = { bytes: 0, writtenAtMs: 0 };
  for (const place of places) addTo(extent, toBytes(place));
  return extent;
}

/** Where the children in a parent's folder of copies have work that the parent's directory lacks. */
export function unmergedIn(copies: string): string[] {
  return entriesOf(copies).filter(
    (copy) =>
      existsSync(manifestIn(copy)) ||
      entriesOf(copy).some((entry) => holdsConflicts(entry) && entriesOf(entry).length > 0),
  );
}
