// Hands sessions to workers, through pg-boss. A session has at most one job at work and one waiting, and a worker
// keeps its job for as long as it keeps the session loaded.
import type { JobAttempt, PgBoss } from "pg-boss";
import { messageOf } from "../errors.ts";
import type { Database, Query } from "../journal/postgres/database.ts";
import { optional } from "../journal/postgres/packages.ts";

const QUEUE = "sessions";

const QUEUE_OPTIONS = {
  policy: "stately",
  heartbeatSeconds: 10,
  // A session may outlive any number of workers, and stay on one for days.
  retryLimit: 1_000_000,
  expireInSeconds: 7 * 86_400,
  retentionSeconds: 365 * 86_400,
  deleteAfterSeconds: 3600,
};

export interface Ticket extends JobAttempt {
  sessionId: string;
  /** How many times in a row a worker could not run the session, or had it break off. */
  refusals: number;
}

type Data = Pick<Ticket, "sessionId" | "refusals">;

function adapter(query: Query) {
  return { executeSql: async (text: string, values?: unknown[]) => ({ rows: await query(text, values) }) };
}

export class Queue {
  readonly #boss: PgBoss;

  constructor(boss: PgBoss) {
    this.#boss = boss;
  }

  /** It joins the transaction of `query`, so a message and its job are stored together or not at all. */
  async offer(query: Query, sessionId: string, { refusals = 0, afterSeconds = 0 } = {}): Promise<void> {
    const data: Data = { sessionId, refusals };
    await query("SELECT pg_advisory_xact_lock_shared(hashtextextended($1, 0))", [sessionId]);
    await this.#boss.send(QUEUE, data, {
      singletonKey: sessionId,
      startAfter: afterSeconds,
      db: adapter(query),
    });
  }

  async take(most: number): Promise<Ticket[]> {
    const jobs = await this.#boss.fetch<Data>(QUEUE, { batchSize: most });
    return jobs.map(({ id, retryCount, data }) => ({ id, retryCount, ...data }));
  }

  /**
   * An offer adds no job while one is waiting. So whoever has taken that one must let the offers that are under way
   * commit, before it looks for what there is to do.
   */
  async awaitOffers(query: Query, sessionId: string): Promise<void> {
    await query("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", [sessionId]);
  }

  /** Keeps them, and gives those that have gone to another worker. */
  async renew(tickets: Ticket[]): Promise<Ticket[]> {
    const { settled } = await this.#boss.touch(QUEUE, tickets);
    return tickets.filter(({ id }) => settled !== undefined && !settled.includes(id));
  }

  async finish(query: Query, ticket: Ticket): Promise<void> {
    await this.#boss.complete(QUEUE, ticket, null, { db: adapter(query) });
  }

  async close(): Promise<void> {
    await this.#boss.stop({ graceful: false });
  }
}

/** Those that `supervise` offer again the sessions of a worker that has gone silent. */
export async function openQueue(
  database: Database,
  supervise: boolean,
  warn: (message: string) => void,
): Promise<Queue> {
  const { PgBoss } = await optional(import("pg-boss"));
  const boss = new PgBoss({
    connectionString: database.url,
    application_name: "lawful",
    max: 2,
    schema: "lawful_queue",
    schedule: false,
    registerInstance: false,
    openTelemetry: { enabled: false },
    supervise,
    superviseIntervalSeconds: 2,
    monitorIntervalSeconds: 2,
  });
  boss.on("error", (error) =>
    warn(`the queue: ${messageOf(error instanceof Error ? error : (error as Error).message)}`),
  );
  await boss.start();
  await boss.createQueue(QUEUE, QUEUE_OPTIONS);
  return new Queue(boss);
}
