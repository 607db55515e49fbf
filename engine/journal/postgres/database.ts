// A pool of connections that rides out a restart of the database, and whose errors say what to do.
import { setTimeout as sleep } from "node:timers/promises";
import type { Pool, PoolClient } from "pg";
import { badInput, codeOf, LawfulError, messageOf } from "../../errors.ts";
import { clientConfig, shownUrl } from "./address.ts";
import { optional } from "./packages.ts";

const MAX_CONNECTIONS = 10;
/** How long work waits for a database that is away. */
const OUTAGE_MS = 120_000;
const RETRY_MS = 250;
/** A process that freezes inside a transaction must not hold its locks against the next owner. */
const BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = 4000";

export type Query = <Row = unknown>(text: string, values?: unknown[]) => Promise<Row[]>;

/** A statement failed, as opposed to the code around it. */
class Failed extends Error {
  /** Whether the server itself refused it, so that it surely took no effect. */
  readonly isAnswer: boolean;
  readonly mayPass: boolean;
  readonly state: string;

  constructor(cause: unknown) {
    super(messageOf(cause instanceof AggregateError ? cause.errors[0] : cause), { cause });
    const isFromServer = cause instanceof Error && "severity" in cause;
    this.state = isFromServer ? (codeOf(cause) ?? "") : "";
    // Lost connections, shutdowns, a full server, deadlocks, and the bound on an idle transaction.
    this.mayPass = !isFromServer || /^(08|57P0|53300|40|25P03)/.test(this.state);
    this.isAnswer = isFromServer && !/^(08|57P0)/.test(this.state);
  }
}

function queryOn(client: Pool | PoolClient): Query {
  return (text, values) =>
    client.query(text, values).then(
      ({ rows }) => rows,
      (error: unknown) => Promise.reject(new Failed(error)),
    );
}

/** Whether a write whose reply was lost took effect. Only a write that can tell is tried again after that. */
export type Check = (query: Query) => Promise<boolean>;

/** For a write that comes to the same however often it is made. */
export const REPEATABLE: Check = async () => false;

export class Database {
  readonly url: string;
  /** One try, outside any transaction. */
  readonly once: Query;
  readonly #pool: Pool;
  #patienceMs = 0;

  constructor(url: string, pool: Pool) {
    this.url = url;
    this.#pool = pool;
    this.once = queryOn(pool);
    // An idle connection that breaks is dropped, and the next statement opens another.
    pool.on("error", () => {});
    pool.on("connect", (client) => client.on("error", () => {}));
  }

  /** It has no patience at the start, when a database that is away is most likely misnamed, nor when stopping. */
  bePatient(isPatient: boolean): void {
    this.#patienceMs = isPatient ? OUTAGE_MS : 0;
  }

  async #persisting<Result>(
    attempt: () => Promise<Result>,
    code: "journal_unreadable" | "journal_unwritable",
  ): Promise<Result> {
    for (let waitedMs = 0; ; await sleep(RETRY_MS)) {
      const startedAt = performance.now();
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof Failed)) throw error;
        waitedMs += performance.now() - startedAt + RETRY_MS;
        if (error.mayPass && waitedMs < this.#patienceMs) continue;
        if (error.state.startsWith("22"))
          throw badInput(`the database cannot hold a value that was given (${error.message}); correct it`);
        const message = `cannot use the database ${shownUrl(this.url)} (${error.message}); check that it is up, has room and takes this URL, then try again`;
        throw new LawfulError(code, message, { cause: error.cause });
      }
    }
  }

  readonly read: Query = (text, values) =>
    this.#persisting(() => this.once(text, values), "journal_unreadable");

  /** `work` makes one statement, so the database waits for nothing from this process while it holds a lock. */
  atOnce(work: (query: Query) => Promise<unknown>, isDone: Check): Promise<void> {
    let isTried = false;
    return this.#persisting(async () => {
      if (isTried && (await isDone(this.once))) return;
      isTried = true;
      await work(this.once);
    }, "journal_unwritable");
  }

  /** `work` may run more than once. */
  transaction<Result>(work: (query: Query) => Promise<Result>, isDone?: Check): Promise<Result> {
    let unsure: { result: Result } | undefined;
    return this.#persisting(async () => {
      if (unsure !== undefined && isDone === undefined) {
        const message = `the database ${shownUrl(this.url)} went away during a commit; look whether it took effect before you repeat it`;
        throw new LawfulError("journal_unwritable", message);
      }
      if (unsure !== undefined && (await isDone?.(this.once))) return unsure.result;
      return this.#connected(async (query) => {
        await query(BEGIN);
        const result = await work(query);
        await query("COMMIT").catch((error: Failed) => {
          if (!error.isAnswer) unsure = { result };
          throw error;
        });
        return result;
      });
    }, "journal_unwritable");
  }

  async #connected<Result>(use: (query: Query) => Promise<Result>): Promise<Result> {
    const client = await this.#pool.connect().catch((error: unknown) => Promise.reject(new Failed(error)));
    try {
      const result = await use(queryOn(client));
      client.release();
      return result;
    } catch (error) {
      const isSound = !(error instanceof Failed) || error.isAnswer;
      const isClean =
        isSound &&
        (await client.query("ROLLBACK").then(
          () => true,
          () => false,
        ));
      client.release(!isClean);
      throw error;
    }
  }

  async close(): Promise<void> {
    this.bePatient(false);
    await this.#pool.end();
  }
}

export async function connect(url: string): Promise<Database> {
  const { default: pg } = await optional(import("pg"));
  const types = new pg.TypeOverrides();
  // Every count is a safe integer.
  types.setTypeParser(pg.types.builtins.INT8, Number);
  return new Database(url, new pg.Pool({ ...clientConfig(url), max: MAX_CONNECTIONS, types }));
}
