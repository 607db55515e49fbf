// Opens a home's database for reading, where the home is read-only or its disk is full.
import { constants, copyFileSync, existsSync, mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import Database from "better-sqlite3";
import { databaseFile, FIRST_VERSION, openDatabase, SCHEMA_VERSION } from "./open.ts";

/** Where a database's header says whether it has a write-ahead log, and the value for "no". */
const HEADER = { logBytes: [18, 20], noLog: 1 } as const;

/** Whether this release reads the tables of this version. */
type Supports = (version: number) => boolean;

function checkVersion(db: Database.Database, supports: Supports): Database.Database {
  try {
    const version = db.pragma("user_version", { simple: true }) as number;
    if (supports(version)) return db;
    throw new Error("its tables are not those of this release");
  } catch (error) {
    db.close();
    throw error;
  }
}

/** A copy made during a write may be inconsistent. */
function unlessChanged<Copy>(file: string, copy: () => Copy): Copy {
  const stamp = (): string =>
    [file, `${file}-wal`].map((it) => statSync(it, { bigint: true, throwIfNoEntry: false })?.ctimeNs).join();
  const [before, result] = [stamp(), copy()];
  if (stamp() !== before) throw new Error(`${file} changed while it was copied`);
  return result;
}

/** This works while the log and its index exist, as they do while another process writes. */
async function inPlace(file: string, supports: Supports): Promise<Database.Database> {
  return checkVersion(new Database(file, { readonly: true }), supports);
}

async function temporaryCopy(file: string, supports: Supports): Promise<Database.Database> {
  const folder = mkdtempSync(path.join(tmpdir(), "lawful-"));
  try {
    unlessChanged(file, () => {
      for (const suffix of ["", "-wal"].filter((it) => existsSync(file + it)))
        copyFileSync(file + suffix, databaseFile(folder) + suffix, constants.COPYFILE_FICLONE);
    });
    return checkVersion(new Database(databaseFile(folder), { readonly: true }), supports);
  } finally {
    // SQLite has the files open by now.
    rmSync(folder, { recursive: true, force: true });
  }
}

async function copyInMemory(file: string, supports: Supports): Promise<Database.Database> {
  const bytes = unlessChanged(file, () => {
    if (statSync(`${file}-wal`, { throwIfNoEntry: false })?.size) throw new Error("its log has commits");
    return readFileSync(file);
  });
  return checkVersion(
    new Database(bytes.fill(HEADER.noLog, ...HEADER.logBytes), { readonly: true }),
    supports,
  );
}

/** Null if no way works. */
export async function openReadOnly(file: string, supports: Supports): Promise<Database.Database | null> {
  for (const open of [inPlace, temporaryCopy, copyInMemory]) {
    const db = await open(file, supports).catch(() => null);
    if (db !== null) return db;
  }
  return null;
}

export async function openDatabaseToRead(home: string): Promise<Database.Database> {
  try {
    return await openDatabase(home);
  } catch (error) {
    // It cannot be migrated here, and the journals are in the first release's tables.
    const db = await openReadOnly(
      databaseFile(home),
      (version) => version >= FIRST_VERSION && version <= SCHEMA_VERSION,
    );
    if (db === null) throw error;
    return db;
  }
}
