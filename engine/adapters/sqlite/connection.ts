// A database with its prepared statements, whose errors say what to do.
import type Database from "better-sqlite3";
import { LawfulError, messageOf } from "../../base/errors.ts";

export class SqliteConnection {
  readonly #db: Database.Database;
  readonly #home: string;
  readonly #statements = new Map<string, Database.Statement>();
  readonly #transaction: Database.Transaction<(work: () => unknown) => unknown>;

  constructor(db: Database.Database, home: string) {
    this.#db = db;
    this.#home = home;
    this.#transaction = db.transaction((work: () => unknown) => work());
  }

  sql<Row = unknown>(text: string): Database.Statement<unknown[], Row> {
    const statement = this.#statements.get(text) ?? this.#db.prepare(text);
    this.#statements.set(text, statement);
    return statement as Database.Statement<unknown[], Row>;
  }

  get isInTransaction(): boolean {
    return this.#db.inTransaction;
  }

  write<Result>(work: () => Result): Result {
    try {
      return this.#transaction.immediate(work) as Result;
    } catch (error) {
      throw this.unwritable(error);
    }
  }

  unwritable(error: unknown): LawfulError {
    if (error instanceof LawfulError) return error;
    const message = `cannot write the journal in ${this.#home} (${messageOf(error)}); make room there or restore access, then resume`;
    return new LawfulError("journal_unwritable", message, { cause: error });
  }

  read<Row>(text: string, ...values: unknown[]): Row[] {
    try {
      return this.sql<Row>(text).all(...values);
    } catch (error) {
      const message = `cannot read ${this.#db.name} (${messageOf(error)}); restore it from a backup`;
      throw new LawfulError("journal_unreadable", message, { cause: error });
    }
  }
}
