// Documents on PostgreSQL.
import type { PolicyPast } from "../../../model/session/schema/policies.ts";
import { badInput } from "../../base/errors.ts";
import type { Document, DocumentDraft, DocumentKind, DocumentStore } from "../../core/document-store.ts";
import { type PastUse, StalePast } from "../../core/store.ts";
import { type Database, IDEMPOTENT, type Query } from "./database.ts";

const COLUMNS = 'id, name, body::json, created_at AS "createdAt", updated_at AS "updatedAt"';

/** Throws if another session has changed the past since this one saw it. */
export async function checkPast(query: Query, { root, seen }: PastUse): Promise<void> {
  const stored = "SELECT body FROM lawful.documents WHERE id = $1 AND kind = 'policy_past'";
  const [row] = await query<{ body: string }>(stored, [root]);
  const current: PolicyPast | undefined = row && JSON.parse(row.body);
  if (current !== undefined && current.version > seen) throw new StalePast(current);
}

/** To be called inside the commit's transaction. Those that change one tree's past take turns. */
export async function applyPast(query: Query, past: PastUse, at: string): Promise<void> {
  if (past.next === undefined) return checkPast(query, past);
  await query("SELECT pg_advisory_xact_lock(hashtext($1))", [`lawful past ${past.root}`]);
  await checkPast(query, past);
  await query(
    `INSERT INTO lawful.documents (kind, id, body, created_at, updated_at) VALUES ('policy_past', $1, $2, $3, $3)
     ON CONFLICT (id, kind) DO UPDATE SET body = $2, updated_at = $3`,
    [past.root, JSON.stringify(past.next), at],
  );
}

export class PostgresDocuments implements DocumentStore {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  put<Body>(kind: DocumentKind, { id, name, body }: DocumentDraft<Body>, at: Date): Promise<Document<Body>> {
    const upsert = `
      INSERT INTO lawful.documents (kind, id, name, body, created_at, updated_at) VALUES ($1, $2, $3, $4, $5, $5)
      ON CONFLICT (id, kind) DO UPDATE SET name = $3, body = $4, updated_at = $5 RETURNING ${COLUMNS}`;
    return this.#database.transaction(async (query) => {
      if (name !== null) {
        await query("SELECT pg_advisory_xact_lock(hashtext($1))", [`lawful ${kind} ${name}`]);
        const others = await query(
          "SELECT FROM lawful.documents WHERE kind = $1 AND name = $2 AND id <> $3",
          [kind, name, id],
        );
        if (others.length > 0) throw badInput(`another ${kind} is named "${name}"; choose another name`);
      }
      const [document] = await query<Document<Body>>(upsert, [
        kind,
        id,
        name,
        JSON.stringify(body),
        at.toISOString(),
      ]);
      return document as Document<Body>;
    }, IDEMPOTENT);
  }

  async get<Body>(kind: DocumentKind, reference: string): Promise<Document<Body> | null> {
    if (reference.includes("\0")) return null;
    const byIdOrName = `SELECT ${COLUMNS} FROM lawful.documents WHERE kind = $1 AND (id = $2 OR name = $2) ORDER BY id = $2 DESC`;
    return (await this.#database.read<Document<Body>>(byIdOrName, [kind, reference]))[0] ?? null;
  }

  list<Body>(kind: DocumentKind): Promise<Document<Body>[]> {
    return this.#database.read(`SELECT ${COLUMNS} FROM lawful.documents WHERE kind = $1 ORDER BY number`, [
      kind,
    ]);
  }

  remove(kind: DocumentKind, id: string): Promise<void> {
    const remove = "DELETE FROM lawful.documents WHERE kind = $1 AND id = $2";
    return this.#database.writeStatement((query) => query(remove, [kind, id]), IDEMPOTENT);
  }
}
