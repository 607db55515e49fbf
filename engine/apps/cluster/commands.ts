// The table through which a server sends commands to a session's owner, and gets the replies.

import { type Database, IDEMPOTENT, type Query } from "../../adapters/postgres/database.ts";
import { type ErrorCode, LawfulError, messageOf } from "../../base/errors.ts";
import type { SessionCommand } from "../hosting/control.ts";

/** Its notifications carry the id of a command that has its reply. */
export const REPLIES_CHANNEL = "lawful_replies";

/** Long enough for a takeover. A command that nobody has begun by then is never executed. */
export const PICKUP_MS = 40_000;

export type CommandOutcome = { value: unknown } | { code: ErrorCode; message: string };

export interface PendingCommand {
  id: string;
  command: SessionCommand;
  wasBegun: boolean;
}

interface CommandStatus {
  outcome: CommandOutcome | null;
  hasExpired: boolean;
}

export function failureOf(error: unknown): CommandOutcome {
  return { code: error instanceof LawfulError ? error.code : "session_closed", message: messageOf(error) };
}

const IS_WAITING = "reply IS NULL AND expires_at > clock_timestamp()";

export class CommandTable {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** `also` runs in the same transaction. */
  insert(
    id: string,
    sessionId: string,
    command: SessionCommand,
    also: (query: Query) => Promise<void>,
  ): Promise<void> {
    return this.#database.transaction(async (query) => {
      await query(
        `INSERT INTO lawful.orders (id, session_id, body, expires_at)
         VALUES ($1, $2, $3, clock_timestamp() + interval '${PICKUP_MS} ms') ON CONFLICT DO NOTHING`,
        [id, sessionId, JSON.stringify(command)],
      );
      await also(query);
    }, IDEMPOTENT);
  }

  /** Oldest first. */
  pendingFor(sessionId: string): Promise<PendingCommand[]> {
    const waiting = `SELECT id, body::json AS "command", begun AS "wasBegun" FROM lawful.orders
      WHERE session_id = $1 AND ${IS_WAITING} ORDER BY number`;
    return this.#database.read(waiting, [sessionId]);
  }

  /** Which of these sessions have a command, a message or an answer waiting. */
  async sessionsWithWork(sessionIds: string[]): Promise<string[]> {
    const rows = await this.#database.once<{ id: string }>(
      `SELECT session_id AS id FROM lawful.orders WHERE session_id = ANY($1) AND ${IS_WAITING}
       UNION SELECT id FROM lawful.sessions JOIN lawful.inbox ON session = sessions.number
       WHERE id = ANY($1) AND body IS NOT NULL
       UNION SELECT root_id FROM lawful.approvals JOIN lawful.sessions ON sessions.id = root_id
       WHERE root_id = ANY($1) AND due_at <= $2 AND phase NOT IN ('answered', 'failed', 'limit', 'cancelled')`,
      [sessionIds, Date.now()],
    );
    return rows.map(({ id }) => id);
  }

  /** False if it has expired, or if another worker has begun it since it was read. */
  async begin({ id, wasBegun }: PendingCommand): Promise<boolean> {
    const begin = `UPDATE lawful.orders SET begun = true WHERE id = $1 AND begun = $2 AND ${IS_WAITING} RETURNING id`;
    return (await this.#database.read(begin, [id, wasBegun])).length > 0;
  }

  reply(id: string, outcome: CommandOutcome): Promise<void> {
    const reply = `WITH replied AS (UPDATE lawful.orders SET reply = $2 WHERE id = $1 AND reply IS NULL RETURNING id)
      SELECT pg_notify($3, id::text) FROM replied`;
    return this.#database.writeStatement(
      (query) => query(reply, [id, JSON.stringify(outcome), REPLIES_CHANNEL]),
      IDEMPOTENT,
    );
  }

  async stateOf(id: string): Promise<CommandStatus> {
    const state = `SELECT reply::json AS outcome, NOT begun AND expires_at <= clock_timestamp() AS "hasExpired"
      FROM lawful.orders WHERE id = $1`;
    const [row] = await this.#database.read<CommandStatus>(state, [id]);
    return row ?? { outcome: null, hasExpired: true };
  }

  /** Deletes a command unless a worker has begun it. True if it was deleted. */
  async withdraw(id: string): Promise<boolean> {
    const withdraw = "DELETE FROM lawful.orders WHERE id = $1 AND NOT begun AND reply IS NULL RETURNING id";
    return (await this.#database.read(withdraw, [id])).length > 0;
  }

  /** Also removes old commands that crashed servers left behind. */
  async remove(id: string): Promise<void> {
    const remove =
      "DELETE FROM lawful.orders WHERE id = $1 OR expires_at < clock_timestamp() - interval '1 hour'";
    await this.#database.once(remove, [id]).catch(() => {});
  }
}
