// Opens a home's database, and creates it if it is new.

import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { badInput, codeOf, LawfulError, messageOf } from "../../base/errors.ts";
import { makePrivateFile, makePrivateFolder } from "../../base/home.ts";
import { APPROVAL_TABLE } from "./approvals.ts";
import { BUDGET_TABLES } from "./budgets.ts";
import { DOCUMENT_TABLE } from "./documents.ts";
import { MEMORY_TABLES } from "./memories.ts";

/** How long a commit waits for another process's commit. */
export const BUSY_WAIT_MS = 30_000;

const JOURNAL_TABLES = `
  CREATE TABLE sessions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    name TEXT UNIQUE,
    epoch INTEGER NOT NULL,
    position INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    head TEXT NOT NULL,
    model TEXT NOT NULL,
    cwd TEXT NOT NULL,
    phase TEXT NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    deleted TEXT, -- the id that it had, while forks still inherit from it
    parent_id TEXT,
    gist TEXT,
    imported INTEGER NOT NULL DEFAULT 0
  ) STRICT;
  CREATE INDEX sessions_by_parent ON sessions (parent_id) WHERE parent_id IS NOT NULL;
  CREATE TABLE inherits (
    session INTEGER NOT NULL,
    owner INTEGER NOT NULL,
    through INTEGER NOT NULL, -- the sequence of the last of the owner's events that the session shares
    PRIMARY KEY (session, owner)
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE records (
    session INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    hash TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (session, sequence)
  ) STRICT;
  CREATE TABLE texts (
    session INTEGER NOT NULL,
    hash TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (session, hash)
  ) STRICT;
  CREATE TABLE inbox (
    session INTEGER NOT NULL,
    key TEXT NOT NULL,
    body TEXT, -- null once consumed; the key stays, to refuse a repeat
    starts_turn INTEGER NOT NULL DEFAULT 0,
    UNIQUE (session, key)
  ) STRICT;
`;

const INBOX_IMAGES = "ALTER TABLE inbox ADD COLUMN images TEXT;";

/** The version of the first release's tables. */
export const FIRST_VERSION = 5;

/** The first creates those tables, and each later one migrates them to the next version. */
const MIGRATIONS = [
  JOURNAL_TABLES + BUDGET_TABLES + DOCUMENT_TABLE + MEMORY_TABLES,
  INBOX_IMAGES + APPROVAL_TABLE,
];

/** The version of the tables. Each record carries its own format. */
export const SCHEMA_VERSION = FIRST_VERSION + MIGRATIONS.length - 1;

export function databaseFile(home: string): string {
  return path.join(home, "journal.db");
}

/** 0 for a new database. */
function versionOf(db: Database.Database): number {
  const version = db.pragma("user_version", { simple: true }) as number;
  if (version === 0 || (version >= FIRST_VERSION && version <= SCHEMA_VERSION)) return version;
  const problem =
    version > SCHEMA_VERSION
      ? `and this release reads up to version ${SCHEMA_VERSION}; upgrade lawful`
      : "which no release wrote; move it away, or set LAWFUL_HOME to another folder";
  throw new LawfulError("journal_unreadable", `${db.name} has tables of version ${version}, ${problem}`);
}

/** The version is read again under the write lock, as another process may have come first. */
function migrate(db: Database.Database): void {
  db.transaction(() => {
    const applied = Math.max(0, versionOf(db) - FIRST_VERSION + 1);
    for (const migration of MIGRATIONS.slice(applied)) db.exec(migration);
    db.pragma(`user_version = ${SCHEMA_VERSION}`);
  }).immediate();
}

/** The switch to WAL does not wait for other processes as other statements do. */
export async function useWal(db: Database.Database): Promise<void> {
  for (const deadline = performance.now() + BUSY_WAIT_MS; ; await sleep(10)) {
    try {
      db.pragma("journal_mode = WAL");
      return;
    } catch (error) {
      if (!codeOf(error)?.startsWith("SQLITE_BUSY") || performance.now() > deadline) throw error;
    }
  }
}

async function prepare(db: Database.Database): Promise<void> {
  const version = versionOf(db);
  // It takes effect in a new home only. Two records seldom fit a page of 4 KiB, which left half of each empty.
  db.pragma("page_size = 8192");
  await useWal(db);
  db.pragma("synchronous = FULL");
  // Freed space would otherwise keep the texts of consumed messages and deleted sessions.
  db.pragma("secure_delete = ON");
  // Journals are appended to and read straight through, which a larger cache does not help.
  db.pragma("cache_size = -8192");
  // A short log is soon written over in place, which syncs faster than one that grows.
  db.pragma("wal_autocheckpoint = 200");
  if (version < SCHEMA_VERSION) migrate(db);
}

export async function openDatabase(home: string): Promise<Database.Database> {
  const file = databaseFile(home);
  let db: Database.Database | undefined;
  try {
    makePrivateFolder(home);
    // SQLite gives its -wal and -shm files the mode of this one.
    makePrivateFile(file);
    db = new Database(file, { timeout: BUSY_WAIT_MS });
    await prepare(db);
    return db;
  } catch (error) {
    db?.close();
    if (error instanceof LawfulError) throw error;
    throw badInput(
      `cannot open ${file} (${messageOf(error)}); set LAWFUL_HOME to a folder that you can write to and that has room`,
    );
  }
}
