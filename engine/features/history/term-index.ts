// The FTS5 index of a journal. It is a cache: it holds terms and labels, and the texts stay in the journal.
import Database from "better-sqlite3";
import { makePrivateFile } from "../../base/home.ts";
import type { SearchPhrase } from "./terms.ts";

const VERSION = 1;

/** The terms are already tokenized, so FTS5 only splits at spaces. A row's id is its event's sequence. */
const SCHEMA = `
  CREATE VIRTUAL TABLE passages USING fts5(terms, content = '', tokenize = 'ascii');
  CREATE TABLE calls (id TEXT PRIMARY KEY, label TEXT NOT NULL) STRICT, WITHOUT ROWID;
  CREATE TABLE mark (sequence INTEGER NOT NULL, hash TEXT NOT NULL) STRICT;
  PRAGMA user_version = ${VERSION};
`;

const MATCHING = "FROM passages WHERE passages MATCH @any AND is_member(rowid)";
const RANKED = `
  SELECT rowid AS sequence, rowid IN (SELECT rowid FROM passages(@all)) AS hasAll ${MATCHING}
  ORDER BY hasAll DESC, bm25(passages), rowid DESC LIMIT @limit OFFSET @offset`;

/** The last record that the index covers. */
export interface IndexPosition {
  sequence: number;
  hash: string;
}

export interface IndexBatch {
  passages: { sequence: number; terms: string }[];
  calls: { id: string; label: string }[];
}

interface Ranking {
  rows: { sequence: number; hasAll: 0 | 1 }[];
  total: number;
}

/** Inside quotes, nothing is syntax. */
function quoted(phrase: SearchPhrase): string {
  return `"${phrase.join(" ").replaceAll('"', '""')}"`;
}

export class TermIndex {
  readonly #db: Database.Database;

  constructor(file: string) {
    makePrivateFile(file);
    // Only the session's owner opens it, so there is nobody to wait for.
    this.#db = new Database(file, { timeout: 0 });
  }

  /** Creates the tables in a new file. Returns the last record that an existing index covers. */
  prepare(): IndexPosition | undefined {
    const db = this.#db;
    db.pragma("synchronous = OFF");
    db.pragma("cache_size = -4096");
    const version = db.pragma("user_version", { simple: true });
    if (version === 0) db.transaction(() => db.exec(SCHEMA))();
    else if (version !== VERSION) throw new Error("the index has another version");
    return db.prepare<[], IndexPosition>("SELECT sequence, hash FROM mark").get();
  }

  add({ passages, calls }: IndexBatch, { sequence, hash }: IndexPosition): void {
    const db = this.#db;
    const addPassage = db.prepare("INSERT INTO passages (rowid, terms) VALUES (@sequence, @terms)");
    const addCall = db.prepare("INSERT OR REPLACE INTO calls VALUES (@id, @label)");
    db.transaction(() => {
      for (const passage of passages) addPassage.run(passage);
      for (const call of calls) addCall.run(call);
      db.prepare("INSERT OR REPLACE INTO mark (rowid, sequence, hash) VALUES (1, ?, ?)").run(sequence, hash);
    })();
  }

  /** Events that hold every phrase come first. Ties go to the later event. */
  rank(
    phrases: readonly SearchPhrase[],
    isMember: (sequence: number) => boolean,
    page: { offset: number; limit: number },
  ): Ranking {
    const db = this.#db;
    db.function("is_member", (sequence) => Number(isMember(Number(sequence))));
    const [all, any] = [" AND ", " OR "].map((operator) => phrases.map(quoted).join(operator));
    return {
      rows: db.prepare<object, Ranking["rows"][number]>(RANKED).all({ all, any, ...page }),
      total: Number(db.prepare(`SELECT count(*) ${MATCHING}`).pluck().get({ any })),
    };
  }

  labelOfCall(id: string): string | undefined {
    return this.#db.prepare<[string], string>("SELECT label FROM calls WHERE id = ?").pluck().get(id);
  }

  close(): void {
    this.#db.close();
  }
}
