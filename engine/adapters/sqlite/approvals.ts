// The inbox of approvals on SQLite.
import type {
  ApprovalStore,
  OpenedQuestion,
  QuestionChanges,
  QuestionRow,
  StoredAnswer,
} from "../../core/approval-store.ts";
import { APPROVAL_COLUMNS, MAX_DUE, type RawQuestionRow, toQuestionRow } from "../store/approval-rows.ts";
import type { SqliteConnection } from "./connection.ts";

export const APPROVAL_TABLE = `
  CREATE TABLE approvals (
    id TEXT NOT NULL,
    session_id TEXT NOT NULL,
    root_id TEXT NOT NULL,
    question TEXT NOT NULL,
    asked_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    served INTEGER NOT NULL,
    answer TEXT,
    due_at INTEGER NOT NULL, -- when its session has something to record: the expiry, or 0 once it is answered
    UNIQUE (id, session_id)
  ) STRICT;
  CREATE INDEX approvals_by_session ON approvals (session_id);
  CREATE INDEX approvals_by_due ON approvals (due_at);
`;

export class SqliteApprovals implements ApprovalStore {
  readonly #connection: SqliteConnection;

  constructor(connection: SqliteConnection) {
    this.#connection = connection;
  }

  /** Call it inside the commit's transaction. */
  apply(sessionId: string, { opened, closed }: QuestionChanges): void {
    for (const id of closed)
      this.#connection.sql("DELETE FROM approvals WHERE id = ? AND session_id = ?").run(id, sessionId);
    for (const { question, rootId, askedAt, expiresAt, isServed } of opened) {
      this.#connection
        .sql("INSERT INTO approvals VALUES (?, ?, ?, ?, ?, ?, ?, NULL, ?)")
        .run(
          question.id,
          sessionId,
          rootId,
          JSON.stringify(question),
          askedAt,
          expiresAt,
          Number(isServed),
          expiresAt,
        );
    }
  }

  #select(where: string, values: object): QuestionRow[] {
    const rows = `SELECT ${APPROVAL_COLUMNS} FROM approvals WHERE ${where}`;
    return this.#connection.read<RawQuestionRow>(rows, values).map(toQuestionRow);
  }

  async waiting(now: number, sessionId?: string): Promise<QuestionRow[]> {
    const ofSession = "(@sessionId IS NULL OR @sessionId IN (session_id, root_id))";
    return this.#select(`due_at > @now AND ${ofSession} ORDER BY rowid`, {
      now,
      sessionId: sessionId ?? null,
    });
  }

  async get(ids: readonly string[]): Promise<QuestionRow[]> {
    return this.#select("id IN (SELECT value FROM json_each(@ids)) ORDER BY rowid", {
      ids: JSON.stringify(ids),
    });
  }

  async find(prefix: string): Promise<QuestionRow[]> {
    // Every character of an id sorts below "~".
    return this.#select("id >= @prefix AND id < @prefix || '~' LIMIT 5", { prefix });
  }

  async answer({ question, sessionId, askedAt }: OpenedQuestion, answer: StoredAnswer): Promise<boolean> {
    const update = `UPDATE approvals SET answer = ?, due_at = 0
      WHERE id = ? AND session_id = ? AND asked_at = ? AND answer IS NULL`;
    const values = [JSON.stringify(answer), question.id, sessionId, askedAt];
    return this.#connection.write(() => this.#connection.sql(update).run(...values).changes > 0);
  }

  async due(now: number): Promise<string[]> {
    const roots = `SELECT DISTINCT root_id AS id FROM approvals JOIN sessions ON sessions.id = root_id
      WHERE due_at <= ? AND served AND phase = 'waiting' LIMIT ${MAX_DUE}`;
    return this.#connection.read<{ id: string }>(roots, now).map(({ id }) => id);
  }
}
