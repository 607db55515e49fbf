// Frees the checkpoints of sessions that are gone. A session is first marked by an empty file, so that neither a
// crash nor a full disk between its deletion and this leaves its contents in the home for good.
import { existsSync, rmSync } from "node:fs";
import path from "node:path";
import { checkpointsFolder, makePrivateFile, makePrivateFolder } from "../../base/home.ts";
import type { Store } from "../../core/store.ts";
import { pathsIn } from "./disk.ts";
import { RemainingSessions } from "./remaining-sessions.ts";

const marksFolder = (home: string): string => path.join(checkpointsFolder(home), "deleted");

export function markCheckpointsDeleted(home: string, sessionId: string): void {
  if (!existsSync(checkpointsFolder(home))) return;
  try {
    makePrivateFolder(marksFolder(home));
    makePrivateFile(path.join(marksFolder(home), sessionId));
  } catch {
    // A disk that has no room even for this must not block the deletion that would make some.
  }
}

/** Returns the bytes freed. A fork keeps the trees that the records which it inherits name. */
export async function freeCheckpoints(store: Store, home: string): Promise<number> {
  const marks = pathsIn(marksFolder(home));
  if (marks.length === 0) return 0;
  const { CheckpointStore } = await import("../../adapters/checkpoints/store.ts");
  const remaining = new RemainingSessions(store, [], await store.inheritances());
  const checkpoints = await CheckpointStore.open(home);
  try {
    const released: string[] = [];
    for (const mark of marks) {
      const id = path.basename(mark);
      // Its deletion is under way or was cut short, or it has come back with an import.
      if ((await store.find(id)).length > 0) continue;
      checkpoints.release(id, [...(await remaining.treesOf(id))]);
      released.push(mark);
    }
    const freed = released.length > 0 ? checkpoints.sweep() : 0;
    for (const mark of released) rmSync(mark, { force: true });
    return freed;
  } finally {
    checkpoints.close();
  }
}
