// Opens the store that a home uses: its own SQLite file, unless a database is named.

import { existsSync } from "node:fs";
import type { StoreLocation } from "../../core/source.ts";
import type { Store } from "../../core/store.ts";
import { checkUrl } from "../postgres/url.ts";
import { databaseFile } from "../sqlite/open.ts";
import { openSqliteStore } from "../sqlite/store.ts";

export function resolveDatabase(given: string | undefined, env: NodeJS.ProcessEnv): string | null {
  const url = given || env.LAWFUL_DATABASE_URL;
  if (url) checkUrl(url, given ? "the database" : "LAWFUL_DATABASE_URL");
  return url || null;
}

/** Whether opening it would not create a home. */
export function storeExists({ home, database }: StoreLocation): boolean {
  return database !== null || existsSync(databaseFile(home));
}

export async function openStore({ home, database, readsOnly }: StoreLocation): Promise<Store> {
  if (database === null) return openSqliteStore(home, readsOnly);
  return (await import("../postgres/store.ts")).openPostgresStore(database);
}
