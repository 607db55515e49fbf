// Memories on PostgreSQL. Whoever changes a memory's files locks its row first.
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
import { type Database, IDEMPOTENT, type Query } from "./database.ts";

const TIMES = 'created_at AS "createdAt", updated_at AS "updatedAt"';
const MEMORY = `id, name, description, status, version, entries, bytes, ${TIMES}`;
const ENTRY = `path, hash, length(content) AS bytes, ${TIMES}`;
const EMPTY = Buffer.alloc(0);

async function lockMemory(query: Query, id: string): Promise<MemoryRow> {
  const [row] = await query<MemoryRow>(`SELECT ${MEMORY} FROM lawful.memories WHERE id = $1 FOR UPDATE`, [
    id,
  ]);
  if (row === undefined) throw noSuchMemory(id);
  return row;
}

async function checkName(query: Query, id: string, name: string): Promise<void> {
  await query("SELECT pg_advisory_xact_lock(hashtext($1))", [`lawful memory ${name}`]);
  const others = await query(
    "SELECT FROM lawful.memories WHERE name = $1 AND status = 'active' AND id <> $2",
    [name, id],
  );
  if (others.length > 0) throw memoryTaken(name);
}

async function bumpVersion(
  query: Query,
  id: string,
  entries: number,
  bytes: number,
  at: string,
): Promise<void> {
  const update =
    "UPDATE lawful.memories SET version = version + 1, entries = $2, bytes = $3, updated_at = $4 WHERE id = $1";
  await query(update, [id, entries, bytes, at]);
}

/** Within the caller's transaction. */
export async function applyWrite(query: Query, write: MemoryWrite, at: string): Promise<MemoryEntry> {
  const { memoryId: id, path } = write;
  const memory = await lockMemory(query, id);
  const selectAncestors = `SELECT ${ENTRY} FROM lawful.memory_files WHERE memory = $1 AND path = ANY($2)`;
  const { newFolders, hash, entries, bytes } = admitWrite(
    memory,
    await query(selectAncestors, [id, pathWithAncestors(path)]),
    write,
  );

  const upsert = `
    INSERT INTO lawful.memory_files VALUES ($1, $2, $3, $4, $4, $5)
    ON CONFLICT (memory, path) DO UPDATE SET hash = $3, updated_at = $4, content = $5 RETURNING ${ENTRY}`;
  for (const folder of newFolders) await query(upsert, [id, folder, null, at, EMPTY]);
  await bumpVersion(query, id, entries, bytes, at);
  const [entry] = await query<MemoryEntry>(upsert, [id, path, hash, at, write.content ?? EMPTY]);
  return entry as MemoryEntry;
}

export class PostgresMemories implements MemoryStore {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  create({ id, name, description }: MemoryDraft, at: Date): Promise<MemoryRow> {
    const insert = `
      INSERT INTO lawful.memories (id, name, description, created_at, updated_at) VALUES ($1, $2, $3, $4, $4)
      ON CONFLICT DO NOTHING RETURNING ${MEMORY}`;
    return this.#database.transaction(async (query) => {
      await checkName(query, id, name);
      const [row] = await query<MemoryRow>(insert, [id, name, description, at.toISOString()]);
      if (row === undefined) throw memoryTaken(id);
      return row;
    });
  }

  update(id: string, changes: MemoryChanges, at: Date): Promise<MemoryRow> {
    return this.#database.transaction(async (query) => {
      const row = await lockMemory(query, id);
      const { name = row.name, description = row.description, status = row.status } = changes;
      if (status === "active") await checkName(query, id, name);
      const update =
        "UPDATE lawful.memories SET name = $2, description = $3, status = $4, updated_at = $5 WHERE id = $1";
      await query(update, [id, name, description, status, at.toISOString()]);
      return lockMemory(query, id);
    }, IDEMPOTENT);
  }

  async get(reference: string): Promise<MemoryRow | null> {
    if (reference.includes("\0")) return null;
    const byIdOrName = `
      SELECT ${MEMORY} FROM lawful.memories WHERE id = $1 OR name = $1 ORDER BY status = 'active' DESC, number DESC LIMIT 1`;
    return (await this.#database.read<MemoryRow>(byIdOrName, [reference]))[0] ?? null;
  }

  list(): Promise<MemoryRow[]> {
    return this.#database.read(`SELECT ${MEMORY} FROM lawful.memories ORDER BY number`);
  }

  delete(id: string): Promise<void> {
    return this.#database.writeStatement(
      (query) => query("DELETE FROM lawful.memories WHERE id = $1", [id]),
      IDEMPOTENT,
    );
  }

  entries(id: string): Promise<MemoryEntry[]> {
    return this.#database.read(`SELECT ${ENTRY} FROM lawful.memory_files WHERE memory = $1 ORDER BY path`, [
      id,
    ]);
  }

  async read(id: string, path: string): ReturnType<MemoryStore["read"]> {
    const one = `SELECT ${ENTRY}, content FROM lawful.memory_files WHERE memory = $1 AND path = $2`;
    return (await this.#database.read<MemoryEntry & { content: Buffer }>(one, [id, path]))[0] ?? null;
  }

  write(write: MemoryWrite, at: Date): Promise<MemoryEntry> {
    return this.#database.transaction((query) => applyWrite(query, write, at.toISOString()));
  }

  remove(id: string, path: string, at: Date): Promise<boolean> {
    const subtree = `
      DELETE FROM lawful.memory_files WHERE memory = $1 AND (path = $2 OR starts_with(path, $2 || '/'))
      RETURNING length(content) AS bytes`;
    return this.#database.transaction(async (query) => {
      const memory = await lockMemory(query, id);
      if (memory.status === "archived") throw memoryArchived(memory);
      const removed = await query<{ bytes: number }>(subtree, [id, path]);
      if (removed.length === 0) return false;
      const freed = removed.reduce((sum, { bytes }) => sum + bytes, 0);
      await bumpVersion(query, id, memory.entries - removed.length, memory.bytes - freed, at.toISOString());
      return true;
    });
  }
}
