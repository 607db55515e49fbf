// Deletes a session on PostgreSQL.
// The records that a fork inherits are kept, without a name, until the last such fork is deleted.
import type { RetainedArtifacts } from "../../core/store.ts";
import type { Query } from "./database.ts";

const INHERITED_THROUGH = "(SELECT coalesce(max(through), 0) FROM lawful.inherits WHERE owner = $1)";

const JSON_CHARACTER = String.raw`(?:[^"\\\u0001-\u001f]|\\["\\/bfnrt]|\\u[0-9a-f]{4})`;

/** Found by pattern, as a record may be damaged, and jsonb refuses some of what JSON allows. */
function stringsInRecords(key: string): string {
  return `
    SELECT found[1] AS value FROM lawful.records, regexp_matches(body, '[{,]"${key}":"(${JSON_CHARACTER}*)"', 'g') AS found
    WHERE session = $1`;
}

interface DeletedSession {
  number: number;
  id: string;
}

/** Removes all of a deleted session that no fork inherits. */
async function erase(query: Query, { number, id }: DeletedSession): Promise<RetainedArtifacts> {
  await query(`DELETE FROM lawful.records WHERE session = $1 AND sequence > ${INHERITED_THROUGH}`, [number]);
  await query(
    `DELETE FROM lawful.texts WHERE session = $1 AND hash NOT IN (${stringsInRecords("[$]text")})`,
    [number],
  );
  await query(`DELETE FROM lawful.sessions WHERE number = $1 AND ${INHERITED_THROUGH} = 0`, [number]);
  const artifacts = await query<{ value: string }>(stringsInRecords("artifact"), [number]);
  return { sessionId: id, artifacts: artifacts.map(({ value }) => JSON.parse(`"${value}"`)) };
}

/** To be called inside a transaction. */
export async function deleteSession(query: Query, sessionId: string): Promise<RetainedArtifacts[]> {
  // No fork may come to inherit what is being erased.
  await query("SELECT pg_advisory_xact_lock(hashtext('lawful deletions'))");
  // Its id and name are free again.
  const markDeleted =
    "UPDATE lawful.sessions SET deleted = id, id = 'deleted:' || number, name = NULL WHERE id = $1";
  const [session] = await query<DeletedSession>(`${markDeleted} RETURNING number, deleted AS id`, [
    sessionId,
  ]);
  if (session === undefined) return [];
  const deletedOwners = await query<DeletedSession>(
    `SELECT number, deleted AS id FROM lawful.sessions JOIN lawful.inherits ON owner = number
     WHERE session = $1 AND deleted IS NOT NULL`,
    [session.number],
  );

  for (const table of ["inherits", "inbox"])
    await query(`DELETE FROM lawful.${table} WHERE session = $1`, [session.number]);
  await query("DELETE FROM lawful.budgets WHERE subject_type = 'session' AND subject_id = $1", [sessionId]);
  await query("DELETE FROM lawful.approvals WHERE session_id = $1", [sessionId]);
  await query("DELETE FROM lawful.documents WHERE id = $1", [sessionId]);
  const retained = [];
  for (const deleted of [session, ...deletedOwners]) retained.push(await erase(query, deleted));
  return retained;
}
