// One owner for each session. Node has no flock, but the system releases an exclusive SQLite lock on a
// small file when its holder dies, however it dies.
import { existsSync } from "node:fs";
import path from "node:path";
import Database from "better-sqlite3";
import { codeOf } from "../../base/errors.ts";
import { keepFolderPrivate, makePrivateFile } from "../../base/home.ts";

/** Long enough to outlast another process's `isLocked`. */
const LOCK_WAIT_MS = 200;

function tryLock(file: string): Database.Database | null {
  const db = new Database(file, { timeout: LOCK_WAIT_MS });
  try {
    // Nothing is ever stored in it, and a server holds one for each session.
    db.exec("PRAGMA cache_size = 1; PRAGMA page_size = 512");
    db.pragma("journal_mode = MEMORY");
    db.exec("BEGIN EXCLUSIVE");
    return db;
  } catch (error) {
    db.close();
    if (codeOf(error) === "SQLITE_BUSY") return null;
    throw error;
  }
}

/** Null if another holds the lock. Closing the result releases it. */
export function lockFolder(folder: string): { close(): void } | null {
  const file = path.join(folder, "lock");
  keepFolderPrivate(folder);
  makePrivateFile(file);
  return tryLock(file);
}

export function isLocked(folder: string): boolean {
  const file = path.join(folder, "lock");
  if (!existsSync(file)) return false;
  // A read is refused while the lock is held, and needs no right to write.
  const db = new Database(file, { readonly: true, timeout: 0 });
  try {
    db.pragma("schema_version");
    return false;
  } catch (error) {
    if (codeOf(error) === "SQLITE_BUSY") return true;
    throw error;
  } finally {
    db.close();
  }
}
