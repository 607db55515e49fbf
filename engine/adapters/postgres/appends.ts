// Writes records on PostgreSQL.

import type { WriterPosition } from "../../../model/hosting/ownership.ts";
import { badInput } from "../../base/errors.ts";
import type { Append } from "../../core/store.ts";
import { appendError, nameTaken, takenOver } from "../store/errors.ts";
import { applyToApprovals } from "./approvals.ts";
import { applyToBudgets } from "./budgets.ts";
import type { Database, Query } from "./database.ts";
import { applyPast, checkPast } from "./documents.ts";
import { applyWrite } from "./memories.ts";
import { NUMBER_OF_ID, SOURCES } from "./tables.ts";

/** The WHERE clause repeats the commit rule, so that the check and the write are one statement. */
const APPEND = `
  WITH moved AS (
    UPDATE lawful.sessions SET position = position + 1, sequence = $4, head = $5,
      model = $7, cwd = $8, phase = $9, gist = $10, updated_at = $11
    WHERE id = $1 AND epoch = $2 AND position = $3
    RETURNING number
  ), record AS (
    INSERT INTO lawful.records SELECT number, $4, $5, $6 FROM moved
  ), texts AS (
    INSERT INTO lawful.texts
    SELECT number, hash, substring($13::bytea FROM start FOR length)
    FROM moved, unnest($12::text[], $14::int[], $15::int[]) AS new (hash, start, length)
    ON CONFLICT DO NOTHING
  ), consumed AS (
    UPDATE lawful.inbox SET body = NULL, images = NULL
    FROM moved WHERE session = moved.number AND key_hash = sha256($16)
  )
  SELECT FROM moved`;

/** One buffer with each text's offset, because an array of buffers would be sent as hex. */
function packTexts({
  texts,
}: Append): [hashes: string[], bytes: Buffer, starts: number[], lengths: number[]] {
  const bodies = [...texts.values()].map((text) => Buffer.from(text));
  const starts = [];
  let next = 1;
  for (const { length } of bodies) {
    starts.push(next);
    next += length;
  }
  return [[...texts.keys()], Buffer.concat(bodies), starts, bodies.map(({ length }) => length)];
}

async function write(query: Query, append: Append): Promise<void> {
  const { sessionId, epoch, after, record, summary, consumes } = append;
  const moved = await query(APPEND, [
    ...[sessionId, epoch, after.position],
    ...[record.sequence, record.hash, record.body],
    ...[summary.model, summary.cwd, summary.phase, JSON.stringify(summary.gist) ?? null, summary.updatedAt],
    ...packTexts(append),
    consumes === null ? null : Buffer.from(consumes),
  ]);
  if (moved.length > 0) return;
  const [session] = await query<WriterPosition>("SELECT epoch, position FROM lawful.sessions WHERE id = $1", [
    sessionId,
  ]);
  throw appendError(append, session);
}

async function insertSession(query: Query, append: Append): Promise<void> {
  const { sessionId, name, epoch, after, summary } = append;
  const { spawnedBy = null, isImported = false, parent = null } = append;
  const inserted = await query(
    `INSERT INTO lawful.sessions (id, name, parent_id, epoch, position, created_at, imported)
     VALUES ($1, $2, $3, $4, $5, $6, $7 OR EXISTS (SELECT FROM lawful.sessions WHERE id = $8 AND imported))
     ON CONFLICT DO NOTHING RETURNING number`,
    [sessionId, name, spawnedBy, epoch, after.position, summary.updatedAt, isImported, parent],
  );
  if (inserted.length > 0) return;
  const isNamed = (await query("SELECT FROM lawful.sessions WHERE name = $1", [name])).length > 0;
  throw isNamed ? nameTaken(name) : takenOver(sessionId);
}

/** A fork shares every source of its parent's up to the first that reaches the fork's own start. */
async function inherit(query: Query, { sessionId, after }: Append, parent: string): Promise<void> {
  await query("SELECT pg_advisory_xact_lock_shared(hashtext('lawful deletions'))");
  const sources = await query<{ owner: number; through: number }>(`${SOURCES} ORDER BY 2`, [parent]);
  if (sources.length === 0) throw badInput(`${parent} was deleted meanwhile; fork another session`);
  for (const { owner, through } of sources) {
    const values = [sessionId, owner, Math.min(through, after.sequence)];
    await query(`INSERT INTO lawful.inherits VALUES (${NUMBER_OF_ID}, $2, $3)`, values);
    if (through >= after.sequence) return;
  }
}

function isFirst({ after, parent }: Append): boolean {
  return after.position === 0 || parent !== undefined;
}

async function writeWithRelatedRows(query: Query, append: Append): Promise<void> {
  if (isFirst(append)) await insertSession(query, append);
  if (append.parent !== undefined) await inherit(query, append, append.parent);
  await write(query, append);
  await applyToBudgets(query, append);
  if (append.questions !== undefined) await applyToApprovals(query, append.sessionId, append.questions);
  if (append.past !== undefined) await applyPast(query, append.past, append.summary.updatedAt);
  if (append.memoryWrite !== undefined) await applyWrite(query, append.memoryWrite, append.summary.updatedAt);
}

/** Most records touch nothing but their own session. */
function isSingleStatement(append: Append): boolean {
  return (
    !isFirst(append) &&
    !append.debits?.length &&
    !append.questions &&
    append.memoryWrite === undefined &&
    !append.past?.next
  );
}

export async function commit(database: Database, appends: readonly Append[]): Promise<void> {
  const last = appends.at(-1);
  if (last === undefined) return;
  const isWritten = async (query: Query): Promise<boolean> => {
    const same = `SELECT FROM lawful.records WHERE session = ${NUMBER_OF_ID} AND sequence = $2 AND hash = $3`;
    return (await query(same, [last.sessionId, last.record.sequence, last.record.hash])).length > 0;
  };
  if (appends.length === 1 && isSingleStatement(last)) {
    // A record that leaves the past as it is counts as made at the moment of this check.
    if (last.past !== undefined) await checkPast(database.read, last.past);
    return database.writeStatement((query) => write(query, last), isWritten);
  }
  await database.transaction(async (query) => {
    for (const append of appends) await writeWithRelatedRows(query, append);
  }, isWritten);
}
