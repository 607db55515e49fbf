// The index that `lawful search` reads. It is a cache of the journals' texts, in the home for either store.
import { hash } from "node:crypto";
import { existsSync, readdirSync, rmSync } from "node:fs";
import path from "node:path";
import Database from "better-sqlite3";
import { makePrivateFile } from "../../base/home.ts";
import type { StoreLocation } from "../../core/source.ts";

const VERSION = 1;
const BUSY_WAIT_MS = 30_000;
const MAX_QUERY_TRIGRAMS = 32;
const INDEX_NAME = /^search(-[0-9a-f]{16})?\.db$/;

/** Trigrams find any part of a word. Without positions the index is small, and only gives candidates. */
const SCHEMA = `
  CREATE TABLE sessions (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, sequence INTEGER NOT NULL,
    hash TEXT NOT NULL) STRICT;
  CREATE TABLE passages (number INTEGER PRIMARY KEY, session INTEGER NOT NULL, sequence INTEGER NOT NULL,
    part INTEGER NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, UNIQUE (session, sequence, part)) STRICT;
  CREATE VIRTUAL TABLE trigrams USING fts5(text, content = passages, content_rowid = number,
    tokenize = trigram, detail = none, columnsize = 0);
  INSERT INTO trigrams (trigrams, rank) VALUES ('secure-delete', 1);
  PRAGMA user_version = ${VERSION};`;

const SELECT_PASSAGES = "SELECT id AS sessionId, passages.sequence, part, kind, passages.text";
const OF_SESSION = "JOIN sessions ON sessions.number = session";

export type PassageKind = "message" | "reply" | "call" | "result" | "change";

export interface Passage {
  sequence: number;
  /** Counts the passages of one event. */
  part: number;
  kind: PassageKind;
  text: string;
}

/** The last record that the index covers. */
export interface IndexedHead {
  sequence: number;
  hash: string;
}

export interface IndexedPassages extends IndexedHead {
  sessionId: string;
  passages: Passage[];
}

/** One home may serve several databases. A password is no part of a database's identity. */
export function searchIndexFile({ home, database }: StoreLocation): string {
  if (database === null) return path.join(home, "search.db");
  const identity = database.replace(/\/\/[^/]*@/, "//").replace(/password=[^&]*/, "");
  return path.join(home, `search-${hash("sha256", identity).slice(0, 16)}.db`);
}

export function removeSearchIndex(file: string): void {
  for (const each of [file, `${file}-journal`]) rmSync(each, { force: true });
}

function trigramQuery(text: string): string {
  const characters = [...text];
  const trigrams = new Set(characters.slice(2).map((_, at) => characters.slice(at, at + 3).join("")));
  return [...trigrams]
    .slice(0, MAX_QUERY_TRIGRAMS)
    .map((trigram) => `"${trigram.replaceAll('"', '""')}"`)
    .join(" AND ");
}

export class SearchIndex {
  readonly #db: Database.Database;

  /** Null makes a temporary one. Throws if the file is damaged, or of another version. */
  constructor(file: string | null) {
    if (file !== null) makePrivateFile(file);
    const db = new Database(file ?? "", { timeout: BUSY_WAIT_MS });
    this.#db = db;
    try {
      // A deleted session's text must not stay in free pages.
      db.pragma("secure_delete = ON");
      const version = () => db.pragma("user_version", { simple: true });
      if (version() === 0) db.transaction(() => version() === 0 && db.exec(SCHEMA)).immediate();
      if (version() !== VERSION) throw new Error("the index has another version");
    } catch (error) {
      db.close();
      throw error;
    }
  }

  heads(): Map<string, IndexedHead> {
    const rows = this.#db.prepare<[], IndexedHead & { id: string }>(
      "SELECT id, sequence, hash FROM sessions",
    );
    return new Map(rows.all().map((row) => [row.id, row]));
  }

  /** Two processes may add the same passages. They are stored once. */
  add(batches: readonly IndexedPassages[]): void {
    const db = this.#db;
    const putSession = db
      .prepare(
        `INSERT INTO sessions (id, sequence, hash) VALUES (?, ?, ?) ON CONFLICT (id)
         DO UPDATE SET sequence = excluded.sequence, hash = excluded.hash RETURNING number`,
      )
      .pluck();
    const putPassage = db.prepare(
      "INSERT OR IGNORE INTO passages (session, sequence, part, kind, text) VALUES (?, ?, ?, ?, ?)",
    );
    db.transaction(() => {
      const last = db.prepare("SELECT coalesce(max(number), 0) FROM passages").pluck().get();
      for (const batch of batches) {
        const session = putSession.get(batch.sessionId, batch.sequence, batch.hash);
        for (const { sequence, part, kind, text } of batch.passages)
          putPassage.run(session, sequence, part, kind, text);
      }
      db.prepare("INSERT INTO trigrams (rowid, text) SELECT number, text FROM passages WHERE number > ?").run(
        last,
      );
    }).immediate();
  }

  remove(sessionIds: readonly string[]): void {
    if (sessionIds.length === 0) return;
    const db = this.#db;
    const theirs = "FROM passages WHERE session = (SELECT number FROM sessions WHERE id = ?)";
    const statements = [
      `INSERT INTO trigrams (trigrams, rowid, text) SELECT 'delete', number, text ${theirs}`,
      `DELETE ${theirs}`,
      "DELETE FROM sessions WHERE id = ?",
    ].map((sql) => db.prepare(sql));
    db.transaction(() => {
      for (const id of sessionIds) for (const statement of statements) statement.run(id);
    }).immediate();
  }

  /** Every passage that may hold `text`, whatever its case. The latest indexed come first. */
  candidates(text: string): Iterable<Passage & { sessionId: string }> {
    type Row = Passage & { sessionId: string };
    const query = trigramQuery(text);
    if (query === "") {
      const all = `${SELECT_PASSAGES} FROM passages ${OF_SESSION} ORDER BY passages.number DESC`;
      return this.#db.prepare<[], Row>(all).iterate();
    }
    const matching = `${SELECT_PASSAGES} FROM trigrams JOIN passages ON passages.number = trigrams.rowid ${OF_SESSION}
      WHERE trigrams MATCH ? ORDER BY trigrams.rowid DESC`;
    return this.#db.prepare<[string], Row>(matching).iterate(query);
  }

  close(): void {
    this.#db.close();
  }
}

/** An index that cannot be changed is removed whole, so that the session's texts are gone either way. */
export function removeFromSearchIndexes(home: string, sessionId: string): void {
  const names = existsSync(home) ? readdirSync(home).filter((name) => INDEX_NAME.test(name)) : [];
  for (const file of names.map((name) => path.join(home, name))) {
    try {
      const index = new SearchIndex(file);
      try {
        index.remove([sessionId]);
      } finally {
        index.close();
      }
    } catch {
      removeSearchIndex(file);
    }
  }
}
