// The store on SQLite: WAL, with a full sync at each commit.
import type Database from "better-sqlite3";
import { MAX_MAIL } from "../../model/mail.ts";
import { badInput, LawfulError, messageOf } from "../errors.ts";
import { sessionFolder } from "../home.ts";
import type { Head, SealedRecord } from "./record.ts";
import { isLocked, lockFolder } from "./sqlite-lock.ts";
import { openDatabase } from "./sqlite-open.ts";
import type { Append, InboxRow, Ownership, SessionRow, Store } from "./store.ts";
import type { Texts } from "./texts.ts";

const PAGE_RECORDS = 128;

const SELECT_SESSIONS = `
  SELECT id, name, position, sequence, head AS hash, model, cwd, phase,
    created_at AS createdAt, updated_at AS updatedAt
  FROM sessions`;
const NUMBER_OF_ID = "(SELECT number FROM sessions WHERE id = ?)";

type FlatRow = Omit<SessionRow, "head"> & Head;

function nested({ position, sequence, hash, ...row }: FlatRow): SessionRow {
  return { ...row, head: { position, sequence, hash } };
}

class SqliteStore implements Store {
  readonly #db: Database.Database;
  readonly #home: string;
  readonly #statements = new Map<string, Database.Statement>();
  readonly #transaction: Database.Transaction<(work: () => void) => void>;

  constructor(db: Database.Database, home: string) {
    this.#db = db;
    this.#home = home;
    this.#transaction = db.transaction((work: () => void) => work());
  }

  #sql<Row = unknown>(text: string): Database.Statement<unknown[], Row> {
    const statement = this.#statements.get(text) ?? this.#db.prepare(text);
    this.#statements.set(text, statement);
    return statement as Database.Statement<unknown[], Row>;
  }

  #write(work: () => void): void {
    try {
      this.#transaction.immediate(work);
    } catch (error) {
      throw this.#unwritable(error);
    }
  }

  #unwritable(error: unknown): LawfulError {
    if (error instanceof LawfulError) return error;
    const message = `cannot write the journal in ${this.#home} (${messageOf(error)}); make room there or restore access, then resume`;
    return new LawfulError("journal_unwritable", message, { cause: error });
  }

  #read<Row>(text: string, ...values: unknown[]): Row[] {
    try {
      return this.#sql<Row>(text).all(...values);
    } catch (error) {
      const message = `cannot read ${this.#db.name} (${messageOf(error)}); restore it from a backup`;
      throw new LawfulError("journal_unreadable", message, { cause: error });
    }
  }

  #insertSession({ sessionId, name, epoch, summary }: Append): void {
    if (this.#sql("SELECT 1 FROM sessions WHERE name = ?").get(name) !== undefined) {
      throw badInput(`a session named "${name}" exists; resume it, delete it, or choose another name`);
    }
    this.#sql("INSERT INTO sessions VALUES (NULL, ?, ?, ?, 0, 0, '', '', '', '', ?, '')").run(
      sessionId,
      name,
      epoch,
      summary.updatedAt,
    );
  }

  #append(append: Append): void {
    const { sessionId, epoch, after, record, summary } = append;
    if (after.position === 0) this.#insertSession(append);
    const session = this.#sql<{ number: number }>(`
      UPDATE sessions SET position = position + 1, sequence = @sequence, head = @hash,
        model = @model, cwd = @cwd, phase = @phase, updated_at = @updatedAt
      WHERE id = @sessionId AND epoch = @epoch AND position = @position
      RETURNING number`).get({ ...record, ...summary, sessionId, epoch, position: after.position });
    if (session === undefined) {
      throw new LawfulError(
        "session_owned",
        `another process has taken over ${sessionId}; continue it there`,
      );
    }

    const { number } = session;
    this.#sql("INSERT INTO records VALUES (?, ?, ?, ?)").run(
      number,
      record.sequence,
      record.hash,
      record.body,
    );
    for (const [hash, text] of append.texts) {
      this.#sql("INSERT OR IGNORE INTO texts VALUES (?, ?, ?)").run(number, hash, text);
    }
    if (append.consumes !== null) {
      this.#sql("UPDATE inbox SET body = NULL WHERE session = ? AND key = ?").run(number, append.consumes);
    }
  }

  async commit(appends: readonly Append[]): Promise<void> {
    this.#write(() => {
      for (const append of appends) this.#append(append);
    });
  }

  async own(sessionId: string): Promise<Ownership> {
    let lock: ReturnType<typeof lockFolder> = null;
    try {
      lock = lockFolder(sessionFolder(this.#home, sessionId));
      if (lock === null) {
        const message = `${sessionId} is open elsewhere; wait for that run to end, or stop it`;
        throw new LawfulError("session_owned", message);
      }
      const raise = "UPDATE sessions SET epoch = epoch + 1 WHERE id = ? RETURNING epoch";
      let epoch = 1;
      this.#write(() => {
        epoch = this.#sql<{ epoch: number }>(raise).get(sessionId)?.epoch ?? 1;
      });
      return { epoch, release: async () => void lock?.close() };
    } catch (error) {
      lock?.close();
      throw this.#unwritable(error);
    }
  }

  async isOwned(sessionId: string): Promise<boolean> {
    return isLocked(sessionFolder(this.#home, sessionId));
  }

  async sessions(): Promise<SessionRow[]> {
    return this.#read<FlatRow>(`${SELECT_SESSIONS} ORDER BY number DESC`).map(nested);
  }

  async find(reference: string): Promise<SessionRow[]> {
    const exact = this.#read<FlatRow>(`${SELECT_SESSIONS} WHERE id = ? OR name = ?`, reference, reference);
    if (exact.length > 0) return exact.map(nested);
    // Every character of an id sorts below "~".
    const prefixed = `${SELECT_SESSIONS} WHERE id >= ? AND id < ? || '~' LIMIT 5`;
    return this.#read<FlatRow>(prefixed, reference, reference).map(nested);
  }

  async records(sessionId: string, sequence: number): Promise<SealedRecord[]> {
    const page = `
      SELECT body, hash, sequence FROM records
      WHERE session = ${NUMBER_OF_ID} AND sequence > ? ORDER BY sequence LIMIT ${PAGE_RECORDS}`;
    return this.#read<SealedRecord>(page, sessionId, sequence);
  }

  async texts(sessionId: string, hashes: Iterable<string>): Promise<Texts> {
    const wanted = `
      SELECT hash, body FROM texts
      WHERE session = ${NUMBER_OF_ID} AND hash IN (SELECT value FROM json_each(?))`;
    const rows = this.#read<{ hash: string; body: string }>(wanted, sessionId, JSON.stringify([...hashes]));
    return new Map(rows.map(({ hash, body }) => [hash, body]));
  }

  async post(sessionId: string, { key, text }: InboxRow): Promise<void> {
    this.#write(() => {
      this.#sql(`INSERT OR IGNORE INTO inbox VALUES (${NUMBER_OF_ID}, ?, ?)`).run(sessionId, key, text);
      const waiting = `SELECT count(body) AS rows FROM inbox WHERE session = ${NUMBER_OF_ID}`;
      if ((this.#sql<{ rows: number }>(waiting).get(sessionId)?.rows ?? 0) > MAX_MAIL) {
        throw badInput(`${MAX_MAIL} messages are waiting for ${sessionId} already; resume it first`);
      }
    });
  }

  async inbox(sessionId: string): Promise<InboxRow[]> {
    const waiting = `
      SELECT key, body AS text FROM inbox
      WHERE session = ${NUMBER_OF_ID} AND body IS NOT NULL ORDER BY rowid`;
    return this.#read<InboxRow>(waiting, sessionId);
  }

  async delete(sessionId: string): Promise<void> {
    this.#write(() => {
      for (const table of ["records", "texts", "inbox"]) {
        this.#sql(`DELETE FROM ${table} WHERE session = ${NUMBER_OF_ID}`).run(sessionId);
      }
      this.#sql("DELETE FROM sessions WHERE id = ?").run(sessionId);
    });
    try {
      // The log holds older copies of the pages that were just cleared.
      this.#db.pragma("wal_checkpoint(TRUNCATE)");
    } catch {
      // The session is gone all the same, and a full disk is a good reason to delete one.
    }
  }

  async close(): Promise<void> {
    this.#db.close();
  }
}

export async function openSqliteStore(home: string): Promise<Store> {
  return new SqliteStore(await openDatabase(home), home);
}
