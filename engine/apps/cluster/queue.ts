// Hands sessions to workers, through pg-boss. A session has at most one job running and one waiting, and a worker
// keeps its job for as long as it keeps the session loaded.
import { randomUUID } from "node:crypto";
import type { JobAttempt, PgBoss } from "pg-boss";
import type { Database, Query } from "../../adapters/postgres/database.ts";
import { importOptional } from "../../adapters/postgres/packages.ts";
import { OWNERS_CHANNEL } from "../../adapters/postgres/store.ts";
import { clientConfig, redactedUrl } from "../../adapters/postgres/url.ts";
import { badInput, messageOf } from "../../base/errors.ts";

const QUEUE = "sessions";

const QUEUE_OPTIONS = {
  policy: "stately",
  heartbeatSeconds: 10,
  // A session may outlive any number of workers, and stay on one for days.
  retryLimit: 1_000_000,
  expireInSeconds: 7 * 86_400,
  retentionSeconds: 365 * 86_400,
  deleteAfterSeconds: 60,
};

/** Every worker with room asks at least once in this time. */
const OTHERS_FIRST_SECONDS = 2;

/** A session's consecutive failures. These names are stored in the queue's jobs. */
export interface FailureCounts {
  /** Failures to open it. */
  refusals: number;
  /** Crashes. */
  breaks: number;
}

export interface QueueJob extends JobAttempt, FailureCounts {
  sessionId: string;
}

export interface EnqueueOptions extends Partial<FailureCounts> {
  afterSeconds?: number;
}

function adapter(query: Query) {
  return { executeSql: async (text: string, values?: unknown[]) => ({ rows: await query(text, values) }) };
}

export class Queue {
  readonly #boss: PgBoss;
  /** The pg-boss group of the jobs that this worker could not open. It leaves them to other workers for a while. */
  readonly #refused = { id: randomUUID(), leftUntil: 0 };

  constructor(boss: PgBoss) {
    this.#boss = boss;
  }

  /** Runs in the transaction of `query`, so a message and its job are stored together or not at all. */
  async enqueue(query: Query, sessionId: string, options: EnqueueOptions = {}): Promise<void> {
    const { refusals = 0, breaks = 0, afterSeconds = 0 } = options;
    if (refusals > 0)
      this.#refused.leftUntil = performance.now() + (afterSeconds + OTHERS_FIRST_SECONDS) * 1000;
    await query("SELECT pg_advisory_xact_lock_shared(hashtextextended($1, 0)), pg_notify($2, $1)", [
      sessionId,
      OWNERS_CHANNEL,
    ]);
    await this.#boss.send(
      QUEUE,
      { sessionId, refusals, breaks },
      {
        singletonKey: sessionId,
        startAfter: afterSeconds,
        ...(refusals > 0 && { group: { id: this.#refused.id } }),
        db: adapter(query),
      },
    );
  }

  async take(most: number): Promise<QueueJob[]> {
    const ignoreGroups = performance.now() < this.#refused.leftUntil ? [this.#refused.id] : null;
    const jobs = await this.#boss.fetch<Omit<QueueJob, keyof JobAttempt>>(QUEUE, {
      batchSize: most,
      ignoreGroups,
    });
    return jobs.map(({ id, retryCount, data }) => ({ id, retryCount, ...data }));
  }

  /**
   * `enqueue` adds no job while one is waiting. So the worker that takes that job must wait for any `enqueue` in
   * progress to commit before it looks for work.
   */
  async awaitEnqueues(query: Query, sessionId: string): Promise<void> {
    await query("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", [sessionId]);
  }

  /** Sends their heartbeats, and returns those that the queue has taken back. */
  async renew(queueJobs: QueueJob[]): Promise<Set<QueueJob>> {
    const kept = new Set((await this.#boss.touch(QUEUE, queueJobs)).settled);
    return new Set(queueJobs.filter(({ id }) => !kept.has(id)));
  }

  /** False if the queue had taken it back. */
  async finish(query: Query, queueJob: QueueJob): Promise<boolean> {
    return (await this.#boss.complete(QUEUE, queueJob, null, { db: adapter(query) })).affected > 0;
  }

  async close(): Promise<void> {
    await this.#boss.stop({ graceful: false });
  }
}

/** With `supervise`, this process requeues the sessions of workers whose heartbeats have stopped. */
export async function openQueue(
  { url }: Database,
  supervise: boolean,
  logError: (error: unknown) => void,
): Promise<Queue> {
  const { PgBoss } = await importOptional(import("pg-boss"));
  const boss = new PgBoss({
    ...(clientConfig(url) as { connectionString: string }),
    // Connections of its own, so that heartbeats never wait behind commits.
    max: 2,
    schema: "lawful_queue",
    schedule: false,
    registerInstance: false,
    openTelemetry: { enabled: false },
    supervise,
    superviseIntervalSeconds: 1,
    monitorIntervalSeconds: 1,
    // Each supervision counts the whole table, so finished jobs must not pile up for a day.
    maintenanceIntervalSeconds: 60,
  });
  boss.on("error", logError);
  try {
    await boss.start();
    await boss.createQueue(QUEUE, QUEUE_OPTIONS);
  } catch (error) {
    await boss.stop({ graceful: false });
    throw badInput(
      `cannot set up the queue in ${redactedUrl(url)} (${messageOf(error)}); check that the database is up and that this user may create the schema lawful_queue`,
    );
  }
  return new Queue(boss);
}
