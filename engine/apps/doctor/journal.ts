// The store, which is opened without creating or migrating it.

import { accessSync, constants, existsSync, statSync } from "node:fs";
import Database from "better-sqlite3";
import { redactedUrl } from "../../adapters/postgres/url.ts";
import { databaseFile, FIRST_VERSION, SCHEMA_VERSION } from "../../adapters/sqlite/open.ts";
import { SqliteStore } from "../../adapters/sqlite/store.ts";
import { resolveDatabase } from "../../adapters/store/open.ts";
import { messageOf } from "../../base/errors.ts";
import { clip, oneLine } from "../../base/text.ts";
import { size } from "../../views/format.ts";
import { broken, brokenBy, type CheckResult, note, ok } from "./result.ts";
import { checkRecentSessions } from "./sessions.ts";

const LARGEST_CHECKED = 1024 * 1024 * 1024;
const RESTORE = 'restore it from a backup, or save what "lawful export" still reads and start a new home';

/** Null if this release reads the tables as they are. */
function versionProblem(name: string, found: number, newest: number, first = 1): CheckResult | null {
  if (found === newest) return null;
  if (found === 0) return ok(`${name} has no tables yet, and the first run creates them`);
  if (found > newest)
    return broken(
      `${name} has tables of version ${found}, and this release reads up to ${newest}`,
      "upgrade lawful",
    );
  if (found < first)
    return broken(`${name} has tables of version ${found}, which no release wrote`, "move it away");
  return note(
    `${name} has tables of version ${found}, so its sessions were not checked`,
    `"lawful sessions" migrates them to version ${newest}, which older releases refuse`,
  );
}

function checkIntegrity(db: Database.Database, bytes: number): CheckResult {
  if (bytes > LARGEST_CHECKED)
    return note(
      "the integrity check is left out above 1 GiB",
      'run "PRAGMA integrity_check" in the sqlite3 shell',
    );
  const verdict = String(db.pragma("integrity_check(1)", { simple: true }));
  if (verdict === "ok") return ok("SQLite's integrity check passes");
  return broken(`${db.name} fails SQLite's integrity check (${clip(oneLine(verdict), 200)})`, RESTORE);
}

async function* checkSqlite(home: string): AsyncGenerator<CheckResult> {
  const file = databaseFile(home);
  if (!existsSync(file)) return yield ok("there is none yet");
  try {
    accessSync(file, constants.R_OK | constants.W_OK);
  } catch (error) {
    return yield broken(`${file} cannot be opened (${messageOf(error)})`, "make it yours, with mode 600");
  }

  let db: Database.Database | undefined;
  try {
    // A reader would leave a new log behind, and a writer would fold an old one into the file.
    db = new Database(file, { fileMustExist: true, readonly: existsSync(`${file}-wal`) });
    db.pragma("query_only = ON");
    const version = db.pragma("user_version", { simple: true }) as number;
    const bytes = statSync(file).size;
    const problem = versionProblem(file, version, SCHEMA_VERSION, FIRST_VERSION);
    yield problem ?? ok(`${file} has ${size(bytes)}, and tables of version ${version}`);
    const integrity = checkIntegrity(db, bytes);
    yield integrity;
    if (problem === null && integrity.status !== "broken")
      yield* checkRecentSessions(new SqliteStore(db, home));
  } catch (error) {
    yield broken(`${file} cannot be read (${clip(oneLine(messageOf(error)), 200)})`, RESTORE);
  } finally {
    db?.close();
  }
}

async function* checkPostgres(url: string): AsyncGenerator<CheckResult> {
  const [{ connect }, { versionsOf }, { PostgresStore }] = await Promise.all([
    import("../../adapters/postgres/database.ts"),
    import("../../adapters/postgres/tables.ts"),
    import("../../adapters/postgres/store.ts"),
  ]);
  const database = await connect(url);
  const store = new PostgresStore(database);
  try {
    const { found, newest } = await versionsOf(database);
    const [server] = await database.read<{ bytes: number; fsync: string; readOnly: string }>(`
      SELECT pg_database_size(current_database()) AS bytes, current_setting('fsync') AS fsync,
        current_setting('transaction_read_only') AS "readOnly"`);
    const name = redactedUrl(url);
    const problem = versionProblem(name, found, newest);
    yield problem ?? ok(`${name} has ${size(server?.bytes ?? 0)}, and tables of version ${found}`);
    if (server?.readOnly === "on")
      yield broken(`${name} is read-only`, "name the primary, as a user who may write");
    if (server?.fsync === "off")
      yield note(`${name} has fsync off, so a power cut can damage it`, "turn it on");
    if (problem === null) yield* checkRecentSessions(store);
  } finally {
    await store.close();
  }
}

export async function* checkJournal(home: string, env: NodeJS.ProcessEnv): AsyncGenerator<CheckResult> {
  try {
    const url = resolveDatabase(undefined, env);
    yield* url === null ? checkSqlite(home) : checkPostgres(url);
  } catch (error) {
    yield brokenBy(error, "check the database's URL");
  }
}
