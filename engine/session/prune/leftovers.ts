// Folders that are named after a session which the store does not have, such as a crash leaves.

import { existsSync } from "node:fs";
import path from "node:path";
import { pruneVerdict } from "../../../model/hosting/pruning.ts";
import { privateDirectory, sessionFolder, workspacesFolder } from "../../base/home.ts";
import type { StoreLocation } from "../../core/source.ts";
import type { SessionRow } from "../../core/store.ts";
import { removeFolder } from "../../features/subagents/copies/remove.ts";
import { markCheckpointsDeleted } from "./checkpoints.ts";
import { type DiskUsage, diskUsageOf, pathsIn, unmergedIn } from "./disk.ts";
import { isOwnedError, whileOwning } from "./ownership.ts";
import type { PruneContext } from "./report.ts";

export interface LeftoverFolders {
  id: string;
  folders: ({ path: string } & DiskUsage)[];
}

function foldersOf(home: string, id: string): string[] {
  return [sessionFolder(home, id), workspacesFolder(home, id), privateDirectory(home, id)];
}

/** A home may serve both SQLite and PostgreSQL, and only SQLite puts a lock in a session's folder. */
function isOfOtherStore({ home, database }: StoreLocation, id: string): boolean {
  const folder = sessionFolder(home, id);
  const hasLock = existsSync(path.join(folder, "lock"));
  return database === null ? existsSync(folder) && !hasLock : hasLock;
}

export function findLeftovers(context: PruneContext, rows: readonly SessionRow[]): LeftoverFolders[] {
  const { home, remaining } = context;
  const known = new Set(rows.map(({ id }) => id));
  // A fork outlives its source, whose directory is then the fork's.
  const isLeft = (folder: string): boolean => existsSync(folder) && !remaining.anyWorksIn(folder, []);
  const measured = (folder: string) => ({ path: folder, ...diskUsageOf([folder]) });
  const entries = foldersOf(home, "").flatMap(pathsIn);
  return [...new Set(entries.map((folder) => path.basename(folder)))]
    .filter((id) => /^session_[0-9a-f]{32}$/.test(id) && !known.has(id) && !isOfOtherStore(context, id))
    .map((id) => ({ id, folders: foldersOf(home, id).filter(isLeft).map(measured) }))
    .filter(({ folders }) => folders.length > 0);
}

function unmergedOf(home: string, { id, folders }: LeftoverFolders): string[] {
  return folders.flatMap(({ path: folder }) => {
    if (folder === workspacesFolder(home, id)) return unmergedIn(folder);
    return folder === privateDirectory(home, id) && pathsIn(folder).length > 0 ? [folder] : [];
  });
}

/** False if the session has been created meanwhile. */
async function remove({ store, home }: PruneContext, { id, folders }: LeftoverFolders): Promise<boolean> {
  let isRemoved = false;
  await whileOwning(store, [id], async () => {
    if ((await store.find(id)).length > 0) return;
    markCheckpointsDeleted(home, id);
    // The lock goes last. Taking it may have made the session's folder.
    for (const folder of folders.toReversed()) await removeFolder(folder.path);
    await removeFolder(sessionFolder(home, id));
    isRemoved = true;
  }).catch((error: unknown) => {
    if (!isOwnedError(error)) throw error;
  });
  return isRemoved;
}

export async function pruneLeftover(context: PruneContext, leftover: LeftoverFolders): Promise<void> {
  const { store, home, criteria, dryRun, nowMs, remaining, report } = context;
  const { id, folders } = leftover;
  if (remaining.inheritingFrom(id).length > 0) return;

  const paths = unmergedOf(home, leftover);
  const writtenAtMs = Math.floor(Math.max(...folders.map((folder) => folder.writtenAtMs)));
  const verdict = pruneVerdict(
    { ...criteria, artifactsOnly: false },
    {
      ageMs: Math.max(0, nowMs - writtenAtMs),
      isOpen: await store.isOwned(id),
      isHosted: false,
      isUnfinished: false,
      hasUnmerged: paths.length > 0,
      isWorkedIn: false,
    },
  );
  if (verdict === "unmerged") report.kept.push({ session_id: id, name: null, reason: verdict, paths });
  if (verdict === "remove" && (dryRun || (await remove(context, leftover))))
    report.leftovers.push(...folders.map(({ path, bytes }) => ({ path, bytes })));
}
