// The store on PostgreSQL, which any number of processes on any number of machines can share.

import { MAX_MAIL } from "../../../model/calls/mail.ts";
import type { ApprovalStore } from "../../core/approval-store.ts";
import type { DocumentStore } from "../../core/document-store.ts";
import type { MemoryStore } from "../../core/memory-store.ts";
import type { SealedRecord } from "../../core/record.ts";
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
import { deletedMeanwhile, inboxFull } from "../store/errors.ts";
import { PAGE_RECORDS, type RawSessionRow, sessionsVersionOf, toSessionRow } from "../store/rows.ts";
import { commit } from "./appends.ts";
import { PostgresApprovals } from "./approvals.ts";
import { PostgresBudgets } from "./budgets.ts";
import { connect, type Database, IDEMPOTENT, type Query } from "./database.ts";
import { deleteSession } from "./delete.ts";
import { PostgresDocuments } from "./documents.ts";
import { Leases } from "./leases.ts";
import { PostgresMemories } from "./memories.ts";
import { NUMBER_OF_ID, prepare, SOURCES } from "./tables.ts";

/** Its notifications carry the id of a session whose owner has a new message or command. */
export const OWNERS_CHANNEL = "lawful_owners";

const SELECT_SESSIONS = `
  SELECT id, name, position, sequence, head AS hash, model, cwd, phase, gist, imported,
    parent_id AS "parentId", created_at AS "createdAt", updated_at AS "updatedAt"
  FROM lawful.sessions WHERE deleted IS NULL`;

export class PostgresStore extends PostgresBudgets implements Store {
  readonly documents: DocumentStore;
  readonly memories: MemoryStore;
  readonly approvals: ApprovalStore;
  readonly leases: Leases;
  /** Each has its own transaction, and the database groups their syncs. */
  readonly counts = { commits: 0, transactions: 0 };

  constructor(database: Database) {
    super(database);
    this.documents = new PostgresDocuments(database);
    this.memories = new PostgresMemories(database);
    this.approvals = new PostgresApprovals(database, OWNERS_CHANNEL);
    this.leases = new Leases(database);
  }

  async commit(appends: readonly Append[]): Promise<void> {
    await commit(this.database, appends);
    this.counts.commits += 1;
    this.counts.transactions += 1;
    for (const sessionId of new Set(appends.map((append) => append.sessionId)))
      await this.leases.confirm(sessionId);
  }

  own(sessionId: string): Promise<Ownership> {
    return this.leases.own(sessionId);
  }

  async isOwned(sessionId: string): Promise<boolean> {
    return (await this.leases.holderOf(sessionId)) !== null;
  }

  async #select(rest: string, ...values: string[]): Promise<SessionRow[]> {
    return (await this.database.read<RawSessionRow>(`${SELECT_SESSIONS} ${rest}`, values)).map(toSessionRow);
  }

  sessions(): Promise<SessionRow[]> {
    return this.#select("ORDER BY number DESC");
  }

  async sessionsVersion(): Promise<string> {
    return JSON.stringify(await this.database.read(sessionsVersionOf("lawful.sessions"), []));
  }

  async find(reference: string): Promise<SessionRow[]> {
    if (reference.includes("\0")) return [];
    const exact = await this.#select("AND (id = $1 OR name = $1)", reference);
    // Every character of an id sorts below "~".
    return exact.length > 0
      ? exact
      : this.#select("AND id >= $1 AND id < $1 || '~' ORDER BY id LIMIT 5", reference);
  }

  children(sessionId: string): Promise<SessionRow[]> {
    return this.#select("AND parent_id = $1 ORDER BY number", sessionId);
  }

  records(sessionId: string, sequence: number): Promise<SealedRecord[]> {
    const page = `
      SELECT page.* FROM (SELECT * FROM (${SOURCES}) AS sources WHERE through > $2 ORDER BY through LIMIT 1) AS source,
      LATERAL (
        SELECT body, hash, sequence FROM lawful.records
        WHERE session = owner AND sequence > $2 AND sequence <= through ORDER BY sequence LIMIT ${PAGE_RECORDS}
      ) AS page ORDER BY sequence`;
    return this.database.read(page, [sessionId, sequence]);
  }

  async texts(sessionId: string, hashes: Iterable<string>): Promise<Texts> {
    const wanted = [...hashes];
    if (wanted.length === 0) return new Map();
    const rows = await this.database.read<{ hash: string; body: Buffer }>(
      `SELECT hash, body FROM lawful.texts WHERE hash = ANY($2) AND session = ANY(ARRAY(SELECT owner FROM (${SOURCES}) AS sources))`,
      [sessionId, wanted],
    );
    return new Map(rows.map(({ hash, body }) => [hash, body.toString()]));
  }

  /** `also` runs in the same transaction. */
  post(sessionId: string, row: InboxRow, also?: (query: Query) => Promise<void>): Promise<void> {
    const { key, text, images, startsTurn = false } = row;
    return this.database.transaction(async (query) => {
      const [session] = await query<{ number: number }>(
        "SELECT number FROM lawful.sessions WHERE id = $1 FOR KEY SHARE",
        [sessionId],
      );
      if (session === undefined) throw deletedMeanwhile(sessionId);
      // Senders take turns, or each would count the inbox without the others' rows.
      await query("SELECT pg_advisory_xact_lock(hashtext($1))", [`lawful inbox ${sessionId}`]);
      await query(
        `INSERT INTO lawful.inbox (session, key_hash, key, body, starts_turn, images)
         VALUES ($1, sha256($2), $2, $3, $4, $5)
         ON CONFLICT DO NOTHING`,
        [
          session.number,
          Buffer.from(key),
          Buffer.from(text),
          startsTurn,
          images ? JSON.stringify(images) : null,
        ],
      );
      const tooMany = `SELECT FROM lawful.inbox WHERE session = $1 HAVING count(body) > ${MAX_MAIL}`;
      if ((await query(tooMany, [session.number])).length > 0) throw inboxFull(sessionId);
      await query("SELECT pg_notify($1, $2)", [OWNERS_CHANNEL, sessionId]);
      await also?.(query);
    }, IDEMPOTENT);
  }

  async inbox(sessionId: string): Promise<InboxRow[]> {
    const rows = await this.database.read<{
      key: Buffer;
      body: Buffer;
      images: string | null;
      starts_turn: boolean;
    }>(
      `SELECT key, body, images, starts_turn FROM lawful.inbox WHERE session = ${NUMBER_OF_ID} AND body IS NOT NULL ORDER BY number`,
      [sessionId],
    );
    return rows.map(({ key, body, images, starts_turn }) => ({
      key: key.toString(),
      text: body.toString(),
      ...(images !== null && { images: JSON.parse(images) }),
      ...(starts_turn && { startsTurn: true }),
    }));
  }

  async delete(sessionId: string): Promise<RetainedArtifacts[]> {
    await this.leases.confirm(sessionId);
    const isGone = async (query: Query): Promise<boolean> =>
      (await query("SELECT FROM lawful.sessions WHERE id = $1", [sessionId])).length === 0;
    return this.database.transaction((query) => deleteSession(query, sessionId), isGone);
  }

  inheritances(): Promise<SharedHistory[]> {
    return this.database.read(`
      SELECT forks.id AS fork, coalesce(owners.deleted, owners.id) AS owner, through FROM lawful.inherits
      JOIN lawful.sessions AS forks ON forks.number = session
      JOIN lawful.sessions AS owners ON owners.number = inherits.owner`);
  }

  /** Autovacuum lets the database use the space again. Giving it back would lock every worker out. */
  async shrink(): Promise<number> {
    return 0;
  }

  async close(): Promise<void> {
    this.leases.close();
    await this.database.close();
  }
}

export async function openPostgresStore(url: string): Promise<PostgresStore> {
  const database = await connect(url);
  try {
    await prepare(database);
  } catch (error) {
    await database.close();
    throw error;
  }
  database.markOpened();
  return new PostgresStore(database);
}
