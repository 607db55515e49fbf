// Deletes a session. The records that a fork inherits are kept, without a name, until the last such fork is deleted.
import type Database from "better-sqlite3";
import { codeOf } from "../../base/errors.ts";
import type { RetainedArtifacts } from "../../core/store.ts";

const DELETED_PREFIX = "deleted:";

/** Whatever a fork needs of this session, directly or through its own forks. */
const INHERITED_THROUGH = "SELECT coalesce(max(through), 0) FROM inherits WHERE owner = @number";

/** A damaged record names nothing, and must not block a deletion. */
function valuesInRecords(condition: string): string {
  return `
    SELECT tree.value FROM records, json_tree(iif(json_valid(records.body), records.body, '{}')) AS tree
    WHERE session = @number AND tree.type = 'text' AND ${condition}`;
}

/** The deleted sessions that this one inherits from, and those whose erasure a full disk has postponed. */
const TO_ERASE = `
  SELECT number, deleted AS id FROM sessions WHERE deleted IS NOT NULL AND (
    number IN (SELECT owner FROM inherits WHERE session = ?) OR number NOT IN (SELECT owner FROM inherits))`;

/** The rows of a deleted session that no fork inherits. */
const UNNEEDED = {
  records: `session = @number AND sequence > (${INHERITED_THROUGH})`,
  texts: `session = @number AND hash NOT IN (${valuesInRecords("tree.key = '$text'")})`,
  sessions: `number = @number AND (${INHERITED_THROUGH}) = 0`,
};

const MAX_ROWS_PER_STEP = 64;

interface DeletedSession {
  number: number;
  id: string;
}

export function isDiskFull(error: unknown): boolean {
  // A quota or a limit on a file's size shows as a failed write.
  return ["SQLITE_FULL", "SQLITE_IOERR_WRITE"].includes(codeOf(error) ?? "");
}

/** Makes a session unreachable, and returns the sessions that can now be erased. Call it inside a transaction. */
export function markDeleted(db: Database.Database, sessionId: string): DeletedSession[] {
  const session = db
    .prepare<[string], DeletedSession>("SELECT number, id FROM sessions WHERE id = ?")
    .get(sessionId);
  if (session === undefined) return [];
  const { number } = session;
  const others = db.prepare<[number], DeletedSession>(TO_ERASE).all(number);

  for (const table of ["inherits", "inbox"]) db.prepare(`DELETE FROM ${table} WHERE session = ?`).run(number);
  // Its id and name are free again.
  const rename = `UPDATE sessions SET deleted = id, id = '${DELETED_PREFIX}' || number, name = NULL WHERE number = ?`;
  db.prepare(rename).run(number);
  db.prepare("DELETE FROM budgets WHERE subject_type = 'session' AND subject_id = ?").run(sessionId);
  db.prepare("DELETE FROM approvals WHERE session_id = ?").run(sessionId);
  db.prepare("DELETE FROM documents WHERE id = ?").run(sessionId);
  return [session, ...others];
}

function retainedArtifactsOf(db: Database.Database, { number, id }: DeletedSession): RetainedArtifacts {
  const inherited = valuesInRecords(`tree.key = 'artifact' AND sequence <= (${INHERITED_THROUGH})`);
  return { sessionId: id, artifacts: db.prepare<[object], string>(inherited).pluck().all({ number }) };
}

export function erase(db: Database.Database, deleted: DeletedSession): RetainedArtifacts {
  for (const [table, rows] of Object.entries(UNNEEDED))
    db.prepare(`DELETE FROM ${table} WHERE ${rows}`).run({ number: deleted.number });
  return retainedArtifactsOf(db, deleted);
}

/** Deletes as many rows at a time as the log has room for, and empties the log in between. */
function deleteInSteps(db: Database.Database, table: string, rows: string, { number }: DeletedSession): void {
  const step = db.prepare(
    `DELETE FROM ${table} WHERE rowid IN (SELECT rowid FROM ${table} WHERE ${rows} LIMIT @limit)`,
  );
  for (let limit = MAX_ROWS_PER_STEP; ; ) {
    db.pragma("wal_checkpoint(TRUNCATE)");
    // Overwriting one long text can take more room than there is. It is then freed without that.
    db.pragma(`secure_delete = ${limit === 0 ? "FAST" : "ON"}`);
    try {
      if (step.run({ number, limit: Math.max(1, limit) }).changes === 0) return;
      limit = Math.min(MAX_ROWS_PER_STEP, limit + 1);
    } catch (error) {
      if (!isDiskFull(error) || limit === 0) throw error;
      limit = Math.floor(limit / 2);
    } finally {
      db.pragma("secure_delete = ON");
    }
  }
}

/** `clearFiles` comes first, as it may make room. */
export function eraseInSteps(
  db: Database.Database,
  deleted: DeletedSession,
  clearFiles: (retained: RetainedArtifacts) => void,
): RetainedArtifacts {
  const retained = retainedArtifactsOf(db, deleted);
  clearFiles(retained);
  for (const [table, rows] of Object.entries(UNNEEDED)) deleteInSteps(db, table, rows, deleted);
  return retained;
}

export const INHERITANCES = `
  SELECT forks.id AS fork, coalesce(owners.deleted, owners.id) AS owner, through FROM inherits
  JOIN sessions AS forks ON forks.number = session JOIN sessions AS owners ON owners.number = inherits.owner`;

/** Rewrites the file without its free pages, and returns the bytes saved. */
export function vacuum(db: Database.Database): number {
  for (const deleted of db.prepare<[number], DeletedSession>(TO_ERASE).all(0)) erase(db, deleted);
  const read = (pragma: string): number => db.pragma(pragma, { simple: true }) as number;
  if (read("freelist_count") === 0) return 0;
  const pagesBefore = read("page_count");
  db.exec("VACUUM");
  db.pragma("wal_checkpoint(TRUNCATE)");
  return Math.max(0, pagesBefore - read("page_count")) * read("page_size");
}
