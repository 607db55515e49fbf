// One owner for each session, among machines. A frozen process keeps its connection and a restart drops every
// lock, so ownership is a row that its holder renews.
import { randomUUID } from "node:crypto";
import { claim, isHeld, LEASE_MS, type Lease, mayAct } from "../../../model/hosting/ownership.ts";
import { LawfulError } from "../../base/errors.ts";
import type { Ownership } from "../../core/store.ts";
import { takenOver } from "../store/errors.ts";
import { type Database, IDEMPOTENT, type Query } from "./database.ts";

const RENEW_EVERY_MS = LEASE_MS / 4;

const msSince = (time: string): string =>
  `greatest(0, extract(epoch FROM clock_timestamp() - ${time}) * 1000)::bigint`;

const COLUMNS = `token, by_worker AS "byWorker", ${msSince("renewed_at")} AS "sinceRenewalMs",
  ${msSince("pg_postmaster_start_time()")} AS "sinceDatabaseStartMs"`;

type LeaseRow = Lease & { token: string | null; byWorker: boolean };

interface HeldLease {
  sessionId: string;
  token: string;
  renewalSentAt: number;
}

export class Leases {
  /** Whether this process takes commands for the sessions that it owns. */
  isWorker = false;
  readonly #database: Database;
  readonly #held = new Map<string, HeldLease>();
  readonly #timer: NodeJS.Timeout;
  #isRenewing = false;

  constructor(database: Database) {
    this.#database = database;
    this.#timer = setInterval(() => void this.#renewAll(), RENEW_EVERY_MS).unref();
  }

  /** Returns the leases that no other process has taken over. */
  async #renew(query: Query, leases: HeldLease[]): Promise<HeldLease[]> {
    const sentAt = performance.now();
    const renewed = await query<{ token: string }>(
      "UPDATE lawful.leases SET renewed_at = clock_timestamp() WHERE session_id = ANY($1) AND token = ANY($2) RETURNING token",
      [leases.map(({ sessionId }) => sessionId), leases.map(({ token }) => token)],
    );
    const tokens = new Set(renewed.map(({ token }) => token));
    const kept = leases.filter(({ token }) => tokens.has(token));
    for (const held of kept) held.renewalSentAt = sentAt;
    return kept;
  }

  /** After a failure, the next renewal tries again. */
  async #renewAll(): Promise<void> {
    if (this.#isRenewing || this.#held.size === 0) return;
    this.#isRenewing = true;
    await this.#renew(this.#database.once, [...this.#held.values()]).catch(() => {});
    this.#isRenewing = false;
  }

  /** For an owner that may have been frozen between a commit and the start of its effects. */
  async confirm(sessionId: string): Promise<void> {
    const held = this.#held.get(sessionId);
    while (held !== undefined && !mayAct(performance.now() - held.renewalSentAt)) {
      if ((await this.#renew(this.#database.read, [held])).length === 0) throw takenOver(sessionId);
    }
  }

  async #claim(query: Query, { sessionId, token }: HeldLease): Promise<number> {
    // This locks the row whether or not there was one.
    const lock = `INSERT INTO lawful.leases VALUES ($1) ON CONFLICT (session_id) DO UPDATE SET session_id = $1 RETURNING ${COLUMNS}`;
    const [row] = await query<LeaseRow>(lock, [sessionId]);
    const [session] = await query<{ epoch: number }>(
      "SELECT epoch FROM lawful.sessions WHERE id = $1 FOR NO KEY UPDATE",
      [sessionId],
    );
    // Its own token is there if the reply to an earlier try was lost.
    const lease = row === undefined || row.token === null || row.token === token ? null : row;
    const epoch = claim(lease, session?.epoch ?? 0);
    if (epoch === null) {
      const fix = `wait for that run to end, or stop it; if it has died, its lease expires within ${LEASE_MS / 1000} s`;
      throw new LawfulError("session_owned", `${sessionId} is open elsewhere; ${fix}`);
    }
    await query(
      `WITH raised AS (UPDATE lawful.sessions SET epoch = $4 WHERE id = $1)
       UPDATE lawful.leases SET token = $2, by_worker = $3, renewed_at = clock_timestamp() WHERE session_id = $1`,
      [sessionId, token, this.isWorker, epoch],
    );
    return epoch;
  }

  async own(sessionId: string): Promise<Ownership> {
    const held = { sessionId, token: randomUUID(), renewalSentAt: performance.now() };
    const epoch = await this.#database.transaction((query) => this.#claim(query, held), IDEMPOTENT);
    this.#held.set(sessionId, held);
    const release = async (): Promise<void> => {
      if (this.#held.get(sessionId) === held) this.#held.delete(sessionId);
      const remove = "DELETE FROM lawful.leases WHERE session_id = $1 AND token = $2";
      // If the database is unreachable, the lease expires by itself.
      await this.#database.once(remove, [sessionId, held.token]).catch(() => {});
    };
    return { epoch, release };
  }

  async holderOf(sessionId: string): Promise<"worker" | "other" | null> {
    const [lease] = await this.#database.read<LeaseRow>(
      `SELECT ${COLUMNS} FROM lawful.leases WHERE session_id = $1`,
      [sessionId],
    );
    if (lease === undefined || !isHeld(lease)) return null;
    return lease.byWorker ? "worker" : "other";
  }

  close(): void {
    clearInterval(this.#timer);
  }
}
