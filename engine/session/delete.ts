// Removes a session for good, with its subagents.
import { existsSync } from "node:fs";
import path from "node:path";
import { clearSessionFolder, privateDirectory, sessionFolder, workspacesFolder } from "../base/home.ts";
import type { Store } from "../core/store.ts";
import { PendingWrites } from "../features/files/edit/pending-writes.ts";
import { markCheckpointsDeleted } from "./prune/checkpoints.ts";

/** The session goes last, so that a deletion which is cut short can be asked for again. `freeCheckpoints` comes after. */
export async function deleteTree(store: Store, home: string, id: string): Promise<void> {
  const ownership = await store.own(id);
  try {
    for (const child of await store.children(id)) await deleteTree(store, home, child.id);
    new PendingWrites(sessionFolder(home, id)).recover();
    const folders = [workspacesFolder(home, id)];
    // A fork works in its source's directory, which is removed with the last session that uses it.
    const [{ cwd = "" } = {}] = await store.find(id);
    const isOwn = cwd === privateDirectory(home, path.basename(cwd));
    if (isOwn && (await store.sessions()).every((other) => other.id === id || other.cwd !== cwd))
      folders.push(cwd);
    for (const folder of folders.filter((it) => existsSync(it)))
      await (await import("../features/subagents/copies/remove.ts")).removeFolder(folder);
    (await import("../adapters/sqlite/search-index.ts")).removeFromSearchIndexes(home, id);
    markCheckpointsDeleted(home, id);
    for (const { sessionId, artifacts } of await store.delete(id)) {
      markCheckpointsDeleted(home, sessionId);
      // A deleted session's id may have come back with an import.
      if ((await store.find(sessionId)).length === 0) clearSessionFolder(home, sessionId, artifacts);
    }
  } finally {
    await ownership.release();
  }
}
