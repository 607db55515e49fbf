// Memories on SQLite.
import {
  type MemoryChanges,
  type MemoryDraft,
  type MemoryEntry,
  type MemoryRow,
  type MemoryStore,
  type MemoryWrite,
  memoryArchived,
  memoryTaken,
  noSuchMemory,
} from "../../core/memory-store.ts";
import { admitWrite, pathWithAncestors } from "../store/memory-writes.ts";
import type { SqliteConnection } from "./connection.ts";

export const MEMORY_TABLES = `
  CREATE TABLE memories (
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    description TEXT,
    status TEXT NOT NULL,
    version INTEGER NOT NULL,
    entries INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
  ) STRICT;
  CREATE TABLE memory_files (
    memory TEXT NOT NULL,
    path TEXT NOT NULL,
    hash TEXT, -- null for a folder
    bytes INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    content BLOB NOT NULL, -- last, so that a listing does not read it
    UNIQUE (memory, path)
  ) STRICT;
`;

const TIMES = "created_at AS createdAt, updated_at AS updatedAt";
const MEMORY = `id, name, description, status, version, entries, bytes, ${TIMES}`;
const ENTRY = `path, hash, bytes, ${TIMES}`;
const EMPTY = Buffer.alloc(0);

export class SqliteMemories implements MemoryStore {
  readonly #connection: SqliteConnection;

  constructor(connection: SqliteConnection) {
    this.#connection = connection;
  }

  #row(id: string): MemoryRow {
    const row = this.#connection.sql<MemoryRow>(`SELECT ${MEMORY} FROM memories WHERE id = ?`).get(id);
    if (row === undefined) throw noSuchMemory(id);
    return row;
  }

  #checkName({ id, name }: MemoryDraft): void {
    const taken = "SELECT 1 FROM memories WHERE name = ? AND status = 'active' AND id <> ?";
    if (this.#connection.sql(taken).get(name, id) !== undefined) throw memoryTaken(name);
  }

  #bumpVersion(id: string, entries: number, bytes: number, at: string): void {
    this.#connection
      .sql("UPDATE memories SET version = version + 1, entries = ?, bytes = ?, updated_at = ? WHERE id = ?")
      .run(entries, bytes, at, id);
  }

  async create(draft: MemoryDraft, at: Date): Promise<MemoryRow> {
    const insert =
      "INSERT OR IGNORE INTO memories VALUES (@id, @name, @description, 'active', 0, 0, 0, @at, @at)";
    return this.#connection.write(() => {
      this.#checkName(draft);
      const { changes } = this.#connection.sql(insert).run({ ...draft, at: at.toISOString() });
      if (changes === 0) throw memoryTaken(draft.id);
      return this.#row(draft.id);
    });
  }

  async update(id: string, changes: MemoryChanges, at: Date): Promise<MemoryRow> {
    return this.#connection.write(() => {
      const row = this.#row(id);
      const { name = row.name, description = row.description, status = row.status } = changes;
      if (status === "active") this.#checkName({ id, name, description });
      this.#connection
        .sql("UPDATE memories SET name = ?, description = ?, status = ?, updated_at = ? WHERE id = ?")
        .run(name, description, status, at.toISOString(), id);
      return this.#row(id);
    });
  }

  async get(reference: string): Promise<MemoryRow | null> {
    const byIdOrName = `
      SELECT ${MEMORY} FROM memories WHERE id = @reference OR name = @reference
      ORDER BY status = 'active' DESC, rowid DESC LIMIT 1`;
    return this.#connection.read<MemoryRow>(byIdOrName, { reference })[0] ?? null;
  }

  async list(): Promise<MemoryRow[]> {
    return this.#connection.read<MemoryRow>(`SELECT ${MEMORY} FROM memories ORDER BY rowid`);
  }

  async delete(id: string): Promise<void> {
    this.#connection.write(() => {
      this.#connection.sql("DELETE FROM memory_files WHERE memory = ?").run(id);
      this.#connection.sql("DELETE FROM memories WHERE id = ?").run(id);
    });
  }

  async entries(id: string): Promise<MemoryEntry[]> {
    return this.#connection.read(`SELECT ${ENTRY} FROM memory_files WHERE memory = ? ORDER BY path`, id);
  }

  async read(id: string, path: string): ReturnType<MemoryStore["read"]> {
    const one = `SELECT ${ENTRY}, content FROM memory_files WHERE memory = ? AND path = ?`;
    return this.#connection.read<MemoryEntry & { content: Buffer }>(one, id, path)[0] ?? null;
  }

  /** Within the caller's transaction. */
  apply(write: MemoryWrite, at: string): MemoryEntry {
    const { memoryId: id, path } = write;
    const selectAncestors = `SELECT ${ENTRY} FROM memory_files WHERE memory = ? AND path IN (SELECT value FROM json_each(?))`;
    const found = this.#connection
      .sql<MemoryEntry>(selectAncestors)
      .all(id, JSON.stringify(pathWithAncestors(path)));
    const { newFolders, hash, entries, bytes } = admitWrite(this.#row(id), found, write);

    const upsert = this.#connection.sql<MemoryEntry>(`
      INSERT INTO memory_files VALUES (@id, @path, @hash, length(@content), @at, @at, @content)
      ON CONFLICT DO UPDATE SET hash = @hash, bytes = length(@content), updated_at = @at, content = @content
      RETURNING ${ENTRY}`);
    for (const folder of newFolders) upsert.get({ id, path: folder, hash: null, content: EMPTY, at });
    this.#bumpVersion(id, entries, bytes, at);
    return upsert.get({ id, path, hash, content: write.content ?? EMPTY, at }) as MemoryEntry;
  }

  async write(write: MemoryWrite, at: Date): Promise<MemoryEntry> {
    return this.#connection.write(() => this.apply(write, at.toISOString()));
  }

  async remove(id: string, path: string, at: Date): Promise<boolean> {
    // "0" is the character after "/".
    const subtree = `
      DELETE FROM memory_files WHERE memory = @id AND (path = @path OR (path > @path || '/' AND path < @path || '0'))
      RETURNING bytes`;
    return this.#connection.write(() => {
      const memory = this.#row(id);
      if (memory.status === "archived") throw memoryArchived(memory);
      const removed = this.#connection.sql<{ bytes: number }>(subtree).all({ id, path });
      if (removed.length === 0) return false;
      const freed = removed.reduce((sum, { bytes }) => sum + bytes, 0);
      this.#bumpVersion(id, memory.entries - removed.length, memory.bytes - freed, at.toISOString());
      return true;
    });
  }
}
