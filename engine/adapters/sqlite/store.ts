// The store on SQLite: WAL, with a full sync at each commit.

import type Database from "better-sqlite3";
import { MAX_MAIL } from "../../../model/calls/mail.ts";
import { appendVerdict, type WriterPosition } from "../../../model/hosting/ownership.ts";
import { badInput, LawfulError, messageOf } from "../../base/errors.ts";
import { clearSessionFolder, sessionFolder } from "../../base/home.ts";
import type { DocumentStore } from "../../core/document-store.ts";
import type { Head, SealedRecord } from "../../core/record.ts";
import type {
  Append,
  InboxRow,
  Ownership,
  RetainedArtifacts,
  SessionRow,
  SharedHistory,
  Store,
} from "../../core/store.ts";
import type { Texts } from "../../core/texts.ts";
import { appendError, deletedMeanwhile, inboxFull, nameTaken, takenOver } from "../store/errors.ts";
import { PAGE_RECORDS, type RawSessionRow, sessionsVersionOf, toSessionRow } from "../store/rows.ts";
import { SqliteApprovals } from "./approvals.ts";
import { SqliteBudgets } from "./budgets.ts";
import { SqliteConnection } from "./connection.ts";
import { erase, eraseInSteps, INHERITANCES, isDiskFull, markDeleted, vacuum } from "./delete.ts";
import { applyPast, SqliteDocuments } from "./documents.ts";
import { GroupCommit } from "./group-commit.ts";
import { isLocked, lockFolder } from "./lock.ts";
import { SqliteMemories } from "./memories.ts";
import { openDatabase } from "./open.ts";

const SELECT_SESSIONS = `
  SELECT id, name, position, sequence, head AS hash, model, cwd, phase,
    gist, imported, parent_id AS parentId, created_at AS createdAt, updated_at AS updatedAt
  FROM sessions WHERE deleted IS NULL`;
const NUMBER_OF_ID = "(SELECT number FROM sessions WHERE id = ?)";

const MOVE_HEAD = `
  UPDATE sessions SET position = position + 1, sequence = ?, head = ?, model = ?, cwd = ?, phase = ?, gist = ?,
    updated_at = ?
  WHERE number = ?`;

/** Whose records make up a session's journal, and up to which event. Its own come last. */
const SOURCES = `
  SELECT owner, through FROM inherits WHERE session = (SELECT number FROM sessions WHERE id = @sessionId)
  UNION ALL SELECT number, ${Number.MAX_SAFE_INTEGER} FROM sessions WHERE id = @sessionId`;

export class SqliteStore extends SqliteBudgets implements Store {
  readonly documents: DocumentStore;
  readonly memories: SqliteMemories;
  readonly approvals: SqliteApprovals;
  readonly #groupCommit: GroupCommit;
  readonly #db: Database.Database;
  readonly #home: string;
  readonly #connection: SqliteConnection;
  #sessionsOwned = 0;

  constructor(db: Database.Database, home: string) {
    const connection = new SqliteConnection(db, home);
    super(connection);
    this.#db = db;
    this.#home = home;
    this.#connection = connection;
    this.#groupCommit = new GroupCommit(connection);
    this.documents = new SqliteDocuments(connection);
    this.approvals = new SqliteApprovals(connection);
    this.memories = new SqliteMemories(connection);
  }

  get counts(): Store["counts"] {
    return this.#groupCommit.counts;
  }

  #exists(sessionId: string): boolean {
    return this.#connection.sql("SELECT 1 FROM sessions WHERE id = ?").get(sessionId) !== undefined;
  }

  #insertSession({ sessionId, name, spawnedBy, epoch, after, summary, parent, isImported }: Append): void {
    if (this.#connection.sql("SELECT 1 FROM sessions WHERE name = ?").get(name) !== undefined) {
      throw nameTaken(name);
    }
    if (this.#exists(sessionId)) throw takenOver(sessionId);
    const insert = `
      INSERT INTO sessions VALUES (NULL, ?, ?, ?, ?, 0, '', '', '', '', ?, '', NULL, ?, NULL,
        ? OR EXISTS (SELECT 1 FROM sessions WHERE id = ? AND imported))`;
    this.#connection
      .sql(insert)
      .run(
        sessionId,
        name,
        epoch,
        after.position,
        summary.updatedAt,
        spawnedBy ?? null,
        Number(isImported ?? false),
        parent ?? null,
      );
  }

  /** A fork shares every source of its parent's up to the first that reaches the fork's own start. */
  #inherit(fork: string, parent: string, { sequence }: Head): void {
    const sources = this.#connection.sql<{ owner: number; through: number }>(`${SOURCES} ORDER BY 2`).all({
      sessionId: parent,
    });
    if (sources.length === 0) throw badInput(`${parent} was deleted meanwhile; fork another session`);
    for (const { owner, through } of sources) {
      this.#connection
        .sql(`INSERT INTO inherits VALUES (${NUMBER_OF_ID}, ?, ?)`)
        .run(fork, owner, Math.min(through, sequence));
      if (through >= sequence) return;
    }
  }

  #append(append: Append): void {
    const { sessionId, epoch, after, record, summary } = append;
    if (after.position === 0 || append.parent !== undefined) this.#insertSession(append);
    if (append.parent !== undefined) this.#inherit(sessionId, append.parent, after);
    const session = this.#connection
      .sql<WriterPosition & { number: number }>("SELECT number, epoch, position FROM sessions WHERE id = ?")
      .get(sessionId);
    if (session === undefined || appendVerdict(session, { epoch, position: after.position }) !== "accepted")
      throw appendError(append, session);

    const { number } = session;
    const { model, cwd, phase, gist, updatedAt } = summary;
    this.#connection
      .sql(MOVE_HEAD)
      .run(record.sequence, record.hash, model, cwd, phase, JSON.stringify(gist) ?? null, updatedAt, number);
    this.#connection
      .sql("INSERT INTO records VALUES (?, ?, ?, ?)")
      .run(number, record.sequence, record.hash, record.body);
    for (const [hash, text] of append.texts) {
      this.#connection.sql("INSERT OR IGNORE INTO texts VALUES (?, ?, ?)").run(number, hash, text);
    }
    if (append.consumes !== null) {
      this.#connection
        .sql("UPDATE inbox SET body = NULL, images = NULL WHERE session = ? AND key = ?")
        .run(number, append.consumes);
    }
    this.applyToBudgets(append);
    if (append.questions !== undefined) this.approvals.apply(sessionId, append.questions);
    if (append.past !== undefined) applyPast(this.#connection, append.past, updatedAt);
    if (append.memoryWrite !== undefined) this.memories.apply(append.memoryWrite, summary.updatedAt);
  }

  async commit(appends: readonly Append[]): Promise<void> {
    const write = (): void => {
      for (const append of appends) this.#append(append);
    };
    return this.#sessionsOwned > 1 ? this.#groupCommit.enqueue(write) : this.#groupCommit.commitNow(write);
  }

  async own(sessionId: string): Promise<Ownership> {
    let lock: ReturnType<typeof lockFolder> = null;
    try {
      lock = lockFolder(sessionFolder(this.#home, sessionId));
      if (lock === null) {
        const message = `${sessionId} is open elsewhere; wait for that run to end, or stop it`;
        throw new LawfulError("session_owned", message);
      }
      const nextEpoch = "UPDATE sessions SET epoch = epoch + 1 WHERE id = ? RETURNING epoch";
      let epoch = 1;
      this.#connection.write(() => {
        epoch = this.#connection.sql<{ epoch: number }>(nextEpoch).get(sessionId)?.epoch ?? 1;
      });
      this.#sessionsOwned += 1;
      const release = async (): Promise<void> => {
        if (lock === null) return;
        // The next owner must find a commit that was under way either made or refused.
        this.#groupCommit.flush();
        this.#sessionsOwned -= 1;
        lock.close();
        lock = null;
      };
      return { epoch, release };
    } catch (error) {
      lock?.close();
      throw this.#connection.unwritable(error);
    }
  }

  async isOwned(sessionId: string): Promise<boolean> {
    return isLocked(sessionFolder(this.#home, sessionId));
  }

  async sessions(): Promise<SessionRow[]> {
    return this.#connection.read<RawSessionRow>(`${SELECT_SESSIONS} ORDER BY number DESC`).map(toSessionRow);
  }

  async sessionsVersion(): Promise<string> {
    return JSON.stringify(this.#connection.read(sessionsVersionOf("sessions")));
  }

  async find(reference: string): Promise<SessionRow[]> {
    const exact = this.#connection.read<RawSessionRow>(
      `${SELECT_SESSIONS} AND (id = ? OR name = ?)`,
      reference,
      reference,
    );
    if (exact.length > 0) return exact.map(toSessionRow);
    // Every character of an id sorts below "~".
    const prefixed = `${SELECT_SESSIONS} AND id >= ? AND id < ? || '~' LIMIT 5`;
    return this.#connection.read<RawSessionRow>(prefixed, reference, reference).map(toSessionRow);
  }

  async children(sessionId: string): Promise<SessionRow[]> {
    const spawned = `${SELECT_SESSIONS} AND parent_id = ? ORDER BY number`;
    return this.#connection.read<RawSessionRow>(spawned, sessionId).map(toSessionRow);
  }

  async records(sessionId: string, sequence: number): Promise<SealedRecord[]> {
    const next = `SELECT * FROM (${SOURCES}) WHERE through > @sequence ORDER BY through LIMIT 1`;
    const [source] = this.#connection.read<{ owner: number; through: number }>(next, { sessionId, sequence });
    const page = `
      SELECT body, hash, sequence FROM records
      WHERE session = @owner AND sequence > @sequence AND sequence <= @through
      ORDER BY sequence LIMIT ${PAGE_RECORDS}`;
    return source === undefined ? [] : this.#connection.read<SealedRecord>(page, { ...source, sequence });
  }

  async texts(sessionId: string, hashes: Iterable<string>): Promise<Texts> {
    const wanted = `
      SELECT hash, body FROM json_each(@hashes) AS wanted CROSS JOIN texts
      ON hash = wanted.value AND session IN (SELECT owner FROM (${SOURCES}))`;
    const rows = this.#connection.read<{ hash: string; body: string }>(wanted, {
      sessionId,
      hashes: JSON.stringify([...hashes]),
    });
    return new Map(rows.map(({ hash, body }) => [hash, body]));
  }

  async post(sessionId: string, { key, text, images, startsTurn = false }: InboxRow): Promise<void> {
    await this.#groupCommit.enqueue(() => {
      if (!this.#exists(sessionId)) throw deletedMeanwhile(sessionId);
      this.#connection
        .sql(`INSERT OR IGNORE INTO inbox VALUES (${NUMBER_OF_ID}, ?, ?, ?, ?)`)
        .run(sessionId, key, text, Number(startsTurn), images ? JSON.stringify(images) : null);
      const waiting = `SELECT count(body) AS rows FROM inbox WHERE session = ${NUMBER_OF_ID}`;
      if ((this.#connection.sql<{ rows: number }>(waiting).get(sessionId)?.rows ?? 0) > MAX_MAIL) {
        throw inboxFull(sessionId);
      }
    });
  }

  async inbox(sessionId: string): Promise<InboxRow[]> {
    const waiting = `
      SELECT key, body AS text, images, starts_turn AS startsTurn FROM inbox
      WHERE session = ${NUMBER_OF_ID} AND body IS NOT NULL ORDER BY rowid`;
    const rows = this.#connection.read<{
      key: string;
      text: string;
      images: string | null;
      startsTurn: number;
    }>(waiting, sessionId);
    return rows.map(({ startsTurn, images, ...row }) => ({
      ...row,
      ...(images !== null && { images: JSON.parse(images) }),
      ...(startsTurn !== 0 && { startsTurn: true }),
    }));
  }

  /** In one transaction, unless the disk has no room for one of that size. */
  #delete(sessionId: string): RetainedArtifacts[] {
    const db = this.#db;
    try {
      return this.#connection.write(() => markDeleted(db, sessionId).map((deleted) => erase(db, deleted)));
    } catch (error) {
      if (!(error instanceof LawfulError && isDiskFull(error.cause))) throw error;
    }
    const marked = this.#connection.write(() => markDeleted(db, sessionId));
    const clearFiles = ({ sessionId: id, artifacts }: RetainedArtifacts): void => {
      if (!this.#exists(id)) clearSessionFolder(this.#home, id, artifacts);
    };
    try {
      return marked.map((deleted) => eraseInSteps(db, deleted, clearFiles));
    } catch (cause) {
      const message = `${sessionId} is deleted, but its records could not be erased from ${db.name} (${messageOf(cause)}); make room, and the next "lawful delete" or "lawful prune" erases them`;
      throw new LawfulError("journal_unwritable", message, { cause });
    }
  }

  async delete(sessionId: string): Promise<RetainedArtifacts[]> {
    const retained = this.#delete(sessionId);
    try {
      // The log holds older copies of the pages that were just cleared.
      this.#db.pragma("wal_checkpoint(TRUNCATE)");
    } catch {
      // The session is gone all the same, and a full disk is a good reason to delete one.
    }
    return retained;
  }

  async inheritances(): Promise<SharedHistory[]> {
    return this.#connection.read<SharedHistory>(INHERITANCES);
  }

  async shrink(): Promise<number> {
    return vacuum(this.#db);
  }

  async close(): Promise<void> {
    this.#groupCommit.flush();
    this.#db.close();
  }
}

export async function openSqliteStore(home: string, readsOnly = false): Promise<Store> {
  const open = readsOnly ? (await import("./read-only.ts")).openDatabaseToRead : openDatabase;
  return new SqliteStore(await open(home), home);
}
