// Folders that are named after a session which the store does not have, such as a crash leaves.
import { existsSync } from "node:fs";
import path from "node:path";
import { pruneVerdict } from "../../model/pruning.ts";
import { ownDirectory, sessionFolder, workspacesFolder } from "../home.ts";
import type { StorePlace } from "../journal/open.ts";
import type { SessionRow } from "../journal/store.ts";
import { removeFolder } from "../workspace/copies/retire.ts";
import { type Extent, entriesOf, extentOf, unmergedIn } from "./disk.ts";
import { isOwnedError, whileOwning } from "./owning.ts";
import type { Pruning } from "./report.ts";

export interface Leftover {
  id: string;
  folders: ({ path: string } & Extent)[];
}

function foldersOf(home: string, id: string): string[] {
  return [sessionFolder(home, id), workspacesFolder(home, id), ownDirectory(home, id)];
}

/** A home may serve both SQLite and PostgreSQL, and only SQLite puts a lock in a session's folder. */
function isOfOtherStore({ home, database }: StorePlace, id: string): boolean {
  const folder = sessionFolder(home, id);
  const hasLock = existsSync(path.join(folder, "lock"));
  return database === null ? existsSync(folder) && !hasLock : hasLock;
}

export function findLeftovers(place: StorePlace, rows: readonly SessionRow[]): Leftover[] {
  const known = new Set(rows.map(({ id }) => id));
  const names = foldersOf(place.home, "").flatMap(entriesOf);
  return [...new Set(names.map((folder) => path.basename(folder)))]
    .filter((id) => /^session_[0-9a-f]{32}$/.test(id) && !known.has(id) && !isOfOtherStore(place, id))
    .map((id) => ({
      id,
      folders: foldersOf(place.home, id)
        .filter((folder) => existsSync(folder))
        .map((folder) => ({ path: folder, ...extentOf([folder]) })),
    }));
}

/** False if the session has come to be meanwhile. */
async function remove({ store, home }: Pruning, id: string): Promise<boolean> {
  let isRemoved = false;
  await whileOwning(store, [id], async () => {
    if ((await store.find(id)).length > 0) return;
    // The lock goes last.
    for (const folder of foldersOf(home, id).reverse()) await removeFolder(folder);
    isRemoved = true;
  }).catch((error: unknown) => {
    if (!isOwnedError(error)) throw error;
  });
  return isRemoved;
}

export async function pruneLeftover(pruning: Pruning, { id, folders }: Leftover): Promise<void> {
  const { store, home, wish, dryRun, nowMs, survivors, report } = pruning;
  const [copies, directory] = [workspacesFolder(home, id), ownDirectory(home, id)];
  // A fork outlives its source, and may keep the source's artifacts and directory.
  if (survivors.inheritingFrom(id).length > 0 || survivors.workIn(directory, [])) return;

  const paths = [...unmergedIn(copies), ...(entriesOf(directory).length > 0 ? [directory] : [])];
  const verdict = pruneVerdict(
    { ...wish, artifactsOnly: false },
    {
      ageMs: Math.max(0, nowMs - Math.floor(Math.max(...folders.map((it) => it.writtenAtMs)))),
      isOpen: await store.isOwned(id),
      isLodged: false,
      isUnfinished: false,
      hasUnmerged: paths.length > 0,
      isWorkedIn: survivors.workIn(copies, []),
    },
  );
  if (verdict === "unmerged") report.kept.push({ session_id: id, name: null, reason: verdict, paths });
  if (verdict === "remove" && (dryRun || (await remove(pruning, id))))
    report.leftovers.push(...folders.map(({ path, bytes }) => ({ path, bytes })));
}
