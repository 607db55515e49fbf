// A pool of connections that survives a restart of the database, and whose errors say what to do.
import { setTimeout as sleep } from "node:timers/promises";
import type { Pool, PoolClient } from "pg";
import { LawfulError } from "../../base/errors.ts";
import { importOptional } from "./packages.ts";
import { QueryError, type QueryErrorCode, wrapQueryError } from "./query-error.ts";
import { clientConfig, redactedUrl } from "./url.ts";

const MAX_CONNECTIONS = 10;
/** How long work waits for an unreachable database. */
const MAX_OUTAGE_MS = 120_000;
const RETRY_MS = 250;
/** A process that freezes inside a transaction must not hold its locks against the next owner. */
const BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 4000";

export type Query = <Row = unknown>(text: string, values?: unknown[]) => Promise<Row[]>;

function queryOn(client: Pool | PoolClient): Query {
  return async (text, values) => (await wrapQueryError(() => client.query(text, values))).rows;
}

/** Whether the connection can be used again. */
async function rollBack(client: PoolClient, error: unknown): Promise<boolean> {
  if (error instanceof QueryError && !error.isServerRejection) return false;
  try {
    await client.query("ROLLBACK");
    return true;
  } catch {
    return false;
  }
}

/** Whether a write whose reply was lost took effect. Only a write with such a check is retried then. */
type CommitCheck = (query: Query) => Promise<boolean>;

/** For a write that is safe to repeat. */
export const IDEMPOTENT: CommitCheck = async () => false;

export class Database {
  readonly url: string;
  /** One try, outside any transaction. */
  readonly once: Query;
  readonly #pool: Pool;
  #outageWaitMs = 0;
  #hasOpened = false;
  #closing: Promise<void> | undefined;

  constructor(url: string, pool: Pool) {
    this.url = url;
    this.#pool = pool;
    this.once = queryOn(pool);
    // An idle connection that breaks is dropped, and the next statement opens another.
    pool.on("error", () => {});
    pool.on("connect", (client) => client.on("error", () => {}));
  }

  /** Before this, a failure most likely means a wrong URL, so it is reported as bad input and not retried. */
  markOpened(): void {
    this.#hasOpened = true;
    this.setWaitsForOutages(true);
  }

  /** A process that is shutting down does not wait for the database to come back. */
  setWaitsForOutages(waits: boolean): void {
    this.#outageWaitMs = waits ? MAX_OUTAGE_MS : 0;
  }

  async #withRetries<Result>(attempt: () => Promise<Result>, code: QueryErrorCode): Promise<Result> {
    const startedAt = performance.now();
    for (; ; await sleep(RETRY_MS)) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof QueryError)) throw error;
        if (error.isTransient && performance.now() - startedAt < this.#outageWaitMs) continue;
        throw error.toLawfulError(this.url, this.#hasOpened ? code : "bad_input");
      }
    }
  }

  readonly read: Query = (text, values) =>
    this.#withRetries(() => this.once(text, values), "journal_unreadable");

  /** The earlier try may still be under way, in which case this one waits for its locks and then conflicts with it. */
  async #retryUnlessDone(work: () => Promise<unknown>, isDone: CommitCheck): Promise<void> {
    if (await isDone(this.once)) return;
    try {
      await work();
    } catch (error) {
      if (error instanceof QueryError || !(await isDone(this.once))) throw error;
    }
  }

  /** `work` makes one statement, so the database waits for nothing from this process while it holds a lock. */
  async writeStatement(work: (query: Query) => Promise<unknown>, isDone: CommitCheck): Promise<void> {
    let tries = 0;
    const attempt = (): Promise<unknown> => work(this.once);
    await this.#withRetries(
      () => (++tries === 1 ? attempt() : this.#retryUnlessDone(attempt, isDone)),
      "journal_unwritable",
    );
  }

  /** `work` may run more than once. */
  async transaction<Result>(work: (query: Query) => Promise<Result>, isDone?: CommitCheck): Promise<Result> {
    let result: Result | undefined;
    let mayHaveCommitted = false;
    const attempt = (): Promise<void> =>
      this.#withClient(async (query) => {
        await query(BEGIN);
        result = await work(query);
        await query("COMMIT").catch((error: QueryError) => {
          mayHaveCommitted ||= !error.isServerRejection;
          throw error;
        });
      });

    await this.#withRetries(() => {
      if (!mayHaveCommitted) return attempt();
      if (isDone !== undefined) return this.#retryUnlessDone(attempt, isDone);
      const message = `the database ${redactedUrl(this.url)} became unreachable during a commit; check whether it took effect before you repeat it`;
      throw new LawfulError("journal_unwritable", message);
    }, "journal_unwritable");
    return result as Result;
  }

  async #withClient(use: (query: Query) => Promise<void>): Promise<void> {
    const client = await wrapQueryError(() => this.#pool.connect());
    let isReusable = true;
    try {
      await use(queryOn(client));
    } catch (error) {
      isReusable = await rollBack(client, error);
      throw error;
    } finally {
      client.release(!isReusable);
    }
  }

  close(): Promise<void> {
    this.setWaitsForOutages(false);
    this.#closing ??= this.#pool.end();
    return this.#closing;
  }
}

export async function connect(url: string): Promise<Database> {
  const { default: pg } = await importOptional(import("pg"));
  const types = new pg.TypeOverrides();
  // Every count is a safe integer.
  types.setTypeParser(pg.types.builtins.INT8, Number);
  return new Database(url, new pg.Pool({ ...clientConfig(url), max: MAX_CONNECTIONS, types }));
}
