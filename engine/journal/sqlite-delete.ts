// Deletes a session. The records that a fork inherits stay, nameless, until the last such fork is gone.
import type Database from "better-sqlite3";
import type { Remains } from "./store.ts";

const GONE = "deleted:";

/** Whatever a fork needs of this session, directly or through its own forks. */
const INHERITED_THROUGH = "SELECT coalesce(max(through), 0) FROM inherits WHERE owner = @number";

function valuesInRecords(condition: string): string {
  return `SELECT tree.value FROM records, json_tree(records.body) AS tree WHERE session = @number AND ${condition}`;
}

function trim(db: Database.Database, { number, id }: { number: number; id: string }): Remains {
  const run = (sql: string): unknown => db.prepare(sql).run({ number });
  run(`DELETE FROM records WHERE session = @number AND sequence > (${INHERITED_THROUGH})`);
  run(`DELETE FROM texts WHERE session = @number AND hash NOT IN (${valuesInRecords("tree.key = '$text'")})`);
  run(`DELETE FROM sessions WHERE number = @number AND (${INHERITED_THROUGH}) = 0`);
  const artifacts = db
    .prepare(valuesInRecords("tree.key = 'artifact' AND tree.type = 'text'"))
    .pluck()
    .all({ number });
  return { sessionId: id, artifacts: artifacts as string[] };
}

/** To be called inside a transaction. */
export function deleteSession(db: Database.Database, sessionId: string): Remains[] {
  const number = db.prepare("SELECT number FROM sessions WHERE id = ?").pluck().get(sessionId) as
    | number
    | undefined;
  if (number === undefined) return [];
  const deletedOwners = db
    .prepare(
      `SELECT number, deleted AS id FROM sessions JOIN inherits ON owner = number WHERE session = ? AND deleted IS NOT NULL`,
    )
    .all(number) as { number: number; id: string }[];

  for (const table of ["inherits", "inbox"]) db.prepare(`DELETE FROM ${table} WHERE session = ?`).run(number);
  // Its id and name are free again.
  db.prepare(`UPDATE sessions SET deleted = id, id = '${GONE}' || number, name = NULL WHERE number = ?`).run(
    number,
  );
  return [{ number, id: sessionId }, ...deletedOwners].map((session) => trim(db, session));
}
