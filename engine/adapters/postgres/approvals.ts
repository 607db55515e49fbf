// The inbox of approvals on PostgreSQL.
import type {
  ApprovalStore,
  OpenedQuestion,
  QuestionChanges,
  QuestionRow,
  StoredAnswer,
} from "../../core/approval-store.ts";
import { APPROVAL_COLUMNS, MAX_DUE, type RawQuestionRow, toQuestionRow } from "../store/approval-rows.ts";
import { type Database, IDEMPOTENT, type Query } from "./database.ts";

/** To be called inside the commit's transaction. */
export async function applyToApprovals(
  query: Query,
  sessionId: string,
  { opened, closed }: QuestionChanges,
): Promise<void> {
  await query("DELETE FROM lawful.approvals WHERE session_id = $1 AND id = ANY($2)", [sessionId, closed]);
  for (const { question, rootId, askedAt, expiresAt, isServed } of opened) {
    await query(
      `INSERT INTO lawful.approvals (id, session_id, root_id, question, asked_at, expires_at, served, due_at)
       VALUES ($1, $2, $3, $4, $5, $6, $7, $6)`,
      [question.id, sessionId, rootId, JSON.stringify(question), askedAt, expiresAt, isServed],
    );
  }
}

export class PostgresApprovals implements ApprovalStore {
  readonly #database: Database;
  readonly #ownersChannel: string;

  constructor(database: Database, ownersChannel: string) {
    this.#database = database;
    this.#ownersChannel = ownersChannel;
  }

  async #select(where: string, values: unknown[]): Promise<QuestionRow[]> {
    const rows = `SELECT ${APPROVAL_COLUMNS} FROM lawful.approvals WHERE ${where}`;
    return (await this.#database.read<RawQuestionRow>(rows, values)).map(toQuestionRow);
  }

  waiting(now: number, sessionId?: string): Promise<QuestionRow[]> {
    const ofSession = "($2::text IS NULL OR $2 IN (session_id, root_id))";
    return this.#select(`due_at > $1 AND ${ofSession} ORDER BY number`, [now, sessionId ?? null]);
  }

  get(ids: readonly string[]): Promise<QuestionRow[]> {
    return this.#select("id = ANY($1) ORDER BY number", [ids]);
  }

  find(prefix: string): Promise<QuestionRow[]> {
    // Every character of an id sorts below "~".
    return this.#select("id >= $1 AND id < $1 || '~' LIMIT 5", [prefix]);
  }

  /** If the reply is lost, the owner may record the answer before the retry. It is then reported as too late. */
  async answer({ question, sessionId, askedAt }: OpenedQuestion, answer: StoredAnswer): Promise<boolean> {
    const update = `
      WITH answered AS (
        UPDATE lawful.approvals SET answer = $1, due_at = 0
        WHERE id = $2 AND session_id = $3 AND asked_at = $4 AND coalesce(answer, $1) = $1 RETURNING root_id
      ) SELECT pg_notify($5, root_id) FROM answered`;
    const values = [JSON.stringify(answer), question.id, sessionId, askedAt, this.#ownersChannel];
    return (await this.#database.transaction((query) => query(update, values), IDEMPOTENT)).length > 0;
  }

  async due(now: number): Promise<string[]> {
    const roots = `SELECT DISTINCT root_id AS id FROM lawful.approvals JOIN lawful.sessions ON sessions.id = root_id
      WHERE due_at <= $1 AND served AND phase = 'waiting' LIMIT ${MAX_DUE}`;
    return (await this.#database.once<{ id: string }>(roots, [now])).map(({ id }) => id);
  }
}
