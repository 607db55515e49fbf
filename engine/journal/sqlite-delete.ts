// Deletes a session. The records that a fork inherits stay, nameless, until the last such fork is gone.
import type Database from "better-sqlite3";
import type { Remains } from "./store.ts";

const GONE = "deleted:";

/** Whatever a fork needs of this session, directly or through its own forks. */
const INHERITED_THROUGH = "SELECT coalesce(max(through), 0) FROM inherits WHERE owner = @number";

/** A damaged record names nothing, and must not stand in the way of a deletion. */
function valuesInRecords(condition: string): string {
  return `
    SELECT tree.value FROM records, json_tree(iif(json_valid(records.body), records.body, '{}')) AS tree
    WHERE session = @number AND tree.type = 'text' AND ${condition}`;
}

const DELETED_OWNERS = `
  SELECT number, deleted AS id FROM sessions JOIN inherits ON owner = number
  WHERE session = ? AND deleted IS NOT NULL`;

interface Deleted {
  number: number;
  id: string;
}

/** Removes all of a deleted session that no fork inherits. */
function trim(db: Database.Database, { number, id }: Deleted): Remains {
  const run = (sql: string): unknown => db.prepare(sql).run({ number });
  run(`DELETE FROM records WHERE session = @number AND sequence > (${INHERITED_THROUGH})`);
  run(`DELETE FROM texts WHERE session = @number AND hash NOT IN (${valuesInRecords("tree.key = '$text'")})`);
  run(`DELETE FROM sessions WHERE number = @number AND (${INHERITED_THROUGH}) = 0`);
  const artifacts = db.prepare<[object], string>(valuesInRecords("tree.key = 'artifact'"));
  return { sessionId: id, artifacts: artifacts.pluck().all({ number }) };
}

/** To be called inside a transaction. */
export function deleteSession(db: Database.Database, sessionId: string): Remains[] {
  const session = db
    .prepare<[string], Deleted>("SELECT number, id FROM sessions WHERE id = ?")
    .get(sessionId);
  if (session === undefined) return [];
  const { number } = session;
  const deletedOwners = db.prepare<[number], Deleted>(DELETED_OWNERS).all(number);

  for (const table of ["inherits", "inbox"]) db.prepare(`DELETE FROM ${table} WHERE session = ?`).run(number);
  // Its id and name are free again.
  const retire = `UPDATE sessions SET deleted = id, id = '${GONE}' || number, name = NULL WHERE number = ?`;
  db.prepare(retire).run(number);
  db.prepare("DELETE FROM budgets WHERE subject_type = 'session' AND subject_id = ?").run(sessionId);
  db.prepare("DELETE FROM documents WHERE id = ?").run(sessionId);
  return [session, ...deletedOwners].map((deleted) => trim(db, deleted));
}

export const INHERITANCES = `
  SELECT forks.id AS fork, coalesce(owners.deleted, owners.id) AS owner, through FROM inherits
  JOIN sessions AS forks ON forks.number = session JOIN sessions AS owners ON owners.number = inherits.owner`;

/** Writes the file anew without its free pages, and gives the bytes that this saves. */
export function vacuum(db: Database.Database): number {
  const read = (pragma: string): number => db.pragma(pragma, { simple: true }) as number;
  if (read("freelist_count") === 0) return 0;
  const pagesBefore = read("page_count");
  db.exec("VACUUM");
  db.pragma("wal_checkpoint(TRUNCATE)");
  return Math.max(0, pagesBefore - read("page_count")) * read("page_size");
}
