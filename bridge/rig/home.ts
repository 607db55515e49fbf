import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { openSqliteStore } from "../../engine/adapters/sqlite/store.ts";
import type { ChainLink } from "../../engine/core/chain.ts";
import { readJournal } from "../../engine/core/read.ts";
import type { Store } from "../../engine/core/store.ts";

export interface Home {
  folder: string;
  store: Store;
}

/** Lends a real SQLite store in a temporary folder. */
export async function withHome<Result>(use: (home: Home) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(path.join(tmpdir(), "lawful-bridge-"));
  const store = await openSqliteStore(folder);
  try {
    return await use({ folder, store });
  } finally {
    await store.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

/** A session's records as they are stored, with their chain checked. */
export async function journalOf({ store }: Home, sessionId: string): Promise<ChainLink[]> {
  const links: ChainLink[] = [];
  for (const session of await store.find(sessionId)) {
    for await (const link of readJournal(store, session)) links.push(link);
  }
  return links;
}
