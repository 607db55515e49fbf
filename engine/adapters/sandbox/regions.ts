// The sandbox's plan, as it applies to the disk at this moment.
import { lstatSync } from "node:fs";
import { isInside, type PathRoots } from "../../../model/permissions/path.ts";
import { type Region, sandboxPlan } from "../../../model/permissions/sandbox.ts";
import { pathOf, realOrGiven } from "../../base/real-path.ts";

export interface DiskRegion extends Region {
  path: string;
  isFolder: boolean;
}

/** Null if it is absent, or if a link has taken its place or that of a folder above it. */
function onDisk(region: Region): DiskRegion | null {
  const path = pathOf(region.folder);
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    return stats && realOrGiven(path) === path ? { ...region, path, isFolder: stats.isDirectory() } : null;
  } catch {
    return null;
  }
}

export function enclosing(regions: readonly DiskRegion[], { folder }: Region): DiskRegion | undefined {
  return regions.findLast((outer) => outer.folder.length < folder.length && isInside(outer.folder, folder));
}

/** Outermost first, and without the regions that change nothing. The first is the root. */
export function regionsOf(roots: PathRoots): DiskRegion[] {
  const regions: DiskRegion[] = [];
  const existing = sandboxPlan(roots)
    .flat()
    .flatMap((region) => onDisk(region) ?? []);
  for (const region of existing.sort((a, b) => a.folder.length - b.folder.length)) {
    const isRepeated = regions.some(({ path }) => path === region.path);
    if (!isRepeated && enclosing(regions, region)?.permission !== region.permission) regions.push(region);
  }
  return regions;
}
