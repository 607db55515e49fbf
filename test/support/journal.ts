// A home's database, opened behind the engine's back.
import path from "node:path";
import Database from "better-sqlite3";
import type { JournalRecord } from "../../engine/core/record.ts";
import { sha256 } from "../../engine/core/texts.ts";

export function withDatabase<Result>(home: string, use: (db: Database.Database) => Result): Result {
  const db = new Database(path.join(home, "journal.db"));
  try {
    return use(db);
  } finally {
    db.close();
  }
}

/** The records of a home with one session. */
export function recordsIn(home: string): JournalRecord[] {
  const bodies = withDatabase(home, (db) =>
    db.prepare("SELECT body FROM records ORDER BY sequence").pluck().all(),
  );
  return bodies.map((body) => JSON.parse(body as string));
}

/** Edits the records of a home with one session, and computes their chain again, as a careful forger would. */
export function forge(home: string, edit: (records: JournalRecord[]) => void) {
  const records = recordsIn(home);
  edit(records);
  withDatabase(home, (db) => {
    db.exec("DELETE FROM records");
    let [previous, sequence]: [string | null, number] = [null, 0];
    for (const record of records) {
      const body: string = JSON.stringify({ ...record, previous });
      [previous, sequence] = [sha256(body), sequence + record.events.length];
      db.prepare("INSERT INTO records VALUES (1, ?, ?, ?)").run(sequence, previous, body);
    }
    db.prepare("UPDATE sessions SET head = ?, sequence = ?").run(previous, sequence);
  });
}
