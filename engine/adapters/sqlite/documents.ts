// Documents on SQLite.
import { badInput } from "../../base/errors.ts";
import type { Document, DocumentDraft, DocumentKind, DocumentStore } from "../../core/document-store.ts";
import { type PastUse, StalePast } from "../../core/store.ts";
import type { SqliteConnection } from "./connection.ts";

export const DOCUMENT_TABLE = `
  CREATE TABLE documents (
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    name TEXT,
    body TEXT NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    UNIQUE (id, kind),
    UNIQUE (kind, name)
  ) STRICT;
`;

const COLUMNS = "id, name, body, created_at AS createdAt, updated_at AS updatedAt";

function parseBody<Body>(row: Document<string>): Document<Body> {
  return { ...row, body: JSON.parse(row.body) };
}

/** To be called inside the commit's transaction. */
export function applyPast(connection: SqliteConnection, { root, seen, next }: PastUse, at: string): void {
  const later = "SELECT body FROM documents WHERE id = ? AND kind = 'policy_past' AND body ->> 'version' > ?";
  const row = connection.sql<{ body: string }>(later).get(root, seen);
  if (row !== undefined) throw new StalePast(JSON.parse(row.body));
  if (next === undefined) return;
  const upsert = `
    INSERT INTO documents VALUES ('policy_past', @root, NULL, @body, @at, @at)
    ON CONFLICT (id, kind) DO UPDATE SET body = @body, updated_at = @at`;
  connection.sql(upsert).run({ root, body: JSON.stringify(next), at });
}

export class SqliteDocuments implements DocumentStore {
  readonly #connection: SqliteConnection;

  constructor(connection: SqliteConnection) {
    this.#connection = connection;
  }

  async put<Body>(
    kind: DocumentKind,
    { id, name, body }: DocumentDraft<Body>,
    at: Date,
  ): Promise<Document<Body>> {
    const taken = "SELECT 1 FROM documents WHERE kind = ? AND name = ? AND id <> ?";
    const upsert = `
      INSERT INTO documents VALUES (@kind, @id, @name, @body, @at, @at)
      ON CONFLICT (id, kind) DO UPDATE SET name = @name, body = @body, updated_at = @at RETURNING ${COLUMNS}`;
    return this.#connection.write(() => {
      if (this.#connection.sql(taken).get(kind, name, id) !== undefined)
        throw badInput(`another ${kind} is named "${name}"; choose another name`);
      const values = { kind, id, name, body: JSON.stringify(body), at: at.toISOString() };
      return parseBody<Body>(this.#connection.sql(upsert).get(values) as Document<string>);
    });
  }

  async get<Body>(kind: DocumentKind, reference: string): Promise<Document<Body> | null> {
    const named = `SELECT ${COLUMNS} FROM documents WHERE kind = @kind AND`;
    const byIdOrName = `${named} id = @reference UNION ALL ${named} name = @reference`;
    const [row] = this.#connection.read<Document<string>>(byIdOrName, { kind, reference });
    return row === undefined ? null : parseBody(row);
  }

  async list<Body>(kind: DocumentKind): Promise<Document<Body>[]> {
    const all = `SELECT ${COLUMNS} FROM documents WHERE kind = ? ORDER BY rowid`;
    return this.#connection.read<Document<string>>(all, kind).map((row) => parseBody<Body>(row));
  }

  async remove(kind: DocumentKind, id: string): Promise<void> {
    this.#connection.write(() =>
      this.#connection.sql("DELETE FROM documents WHERE kind = ? AND id = ?").run(kind, id),
    );
  }
}
