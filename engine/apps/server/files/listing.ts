// The files and folders under one folder of a workspace.
import type { Stats } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { clientPathOf, type WorkspaceBounds } from "./bounds.ts";

const MAX_ENTRIES = 10_000;

export interface WorkspaceEntry {
  /** From the workspace's root, with a leading slash. */
  path: string;
  stats: Stats;
}

export interface WorkspaceListing {
  entries: WorkspaceEntry[];
  truncated: boolean;
}

/** Null for a pipe, a device, a link that leads out or nowhere, and whatever has just gone. */
async function statsInside(bounds: WorkspaceBounds, place: string): Promise<Stats | null> {
  try {
    const real = await fs.realpath(place);
    const stats = bounds.allows(real) ? await fs.stat(real) : null;
    return stats?.isFile() || stats?.isDirectory() ? stats : null;
  } catch {
    return null;
  }
}

/** It goes level by level, so a listing that is cut has the top of the tree. It enters no link. */
export async function listUnder(
  bounds: WorkspaceBounds,
  top: string[],
  isRecursive: boolean,
): Promise<WorkspaceListing> {
  const entries: WorkspaceEntry[] = [];
  const listing = (truncated: boolean): WorkspaceListing => ({
    entries: entries.sort((one, other) => (one.path < other.path ? -1 : 1)),
    truncated,
  });
  const folders = [{ names: top, real: bounds.target(top) }];
  let seen = 0;
  for (const { names, real } of folders) {
    const children = await fs.opendir(real).catch((error) => (names === top ? Promise.reject(error) : []));
    for await (const child of children) {
      if (++seen > MAX_ENTRIES) return listing(true);
      const inner = { names: [...names, child.name], real: path.join(real, child.name) };
      const stats = await statsInside(bounds, inner.real);
      if (stats === null) continue;
      entries.push({ path: clientPathOf(inner.names), stats });
      if (isRecursive && child.isDirectory()) folders.push(inner);
    }
  }
  return listing(false);
}
