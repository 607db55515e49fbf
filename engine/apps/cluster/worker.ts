// Takes sessions from the queue and runs them, until it is told to drain.

import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { workerIdleLimit } from "../../../model/hosting/unloading.ts";
import { IDEMPOTENT } from "../../adapters/postgres/database.ts";
import { OWNERS_CHANNEL } from "../../adapters/postgres/store.ts";
import type { Host } from "../../session/deps.ts";
import { type EngineOptions, LocalEngine } from "../../session/engine.ts";
import { CommandTable } from "./commands.ts";
import { type Listener, listenToDatabase } from "./listener.ts";
import { NotifyPublisher } from "./notify-publisher.ts";
import { openQueue, type QueueJob } from "./queue.ts";
import { SessionJob, type WorkerDeps } from "./session-job.ts";
import { sharedStore } from "./shared-store.ts";
import { databaseErrorLog } from "./throttled-log.ts";

const POLL_EVERY_MS = 1000;
const RENEW_EVERY_MS = 2000;
/** Small batches spread sessions over the workers. They grow while there is a backlog, as after a crash. */
const BATCH = { least: 4, most: 32 };
const MAX_FETCH_DELAY_MS = 50;

export interface WorkerOptions extends EngineOptions {
  /** How long a session stays loaded with nothing to do. */
  idleMs: number;
  maxSessions: number;
  policyFiles?: Host["policyFiles"];
  warn(message: string): void;
}

interface Connections {
  deps: WorkerDeps;
  publisher: NotifyPublisher;
  listener: Listener;
  logError(error: unknown): void;
}

export class Worker {
  readonly #options: WorkerOptions;
  readonly #connections: Connections;
  readonly #deps: WorkerDeps;
  /** By the session's id. */
  readonly #jobs = new Map<string, SessionJob>();
  readonly #stopped = new AbortController();
  #taking: Promise<void> | undefined;
  #mayHaveMore = false;
  #isDraining = false;

  private constructor(options: WorkerOptions, connections: Connections) {
    this.#options = options;
    this.#connections = connections;
    this.#deps = connections.deps;
    this.#take();
    void this.#repeat(POLL_EVERY_MS, () => this.#poll());
    void this.#repeat(RENEW_EVERY_MS, () => this.#renew());
  }

  static async start(options: WorkerOptions): Promise<Worker> {
    const { home, database, env, warn } = options;
    const logError = databaseErrorLog(warn);
    let publisher: NotifyPublisher | undefined;
    let worker: Worker | undefined;
    let listener: Listener | undefined;
    const engine = new LocalEngine({
      home,
      database,
      env,
      hasClients: true,
      policyFiles: options.policyFiles,
      warn,
      listener: (event) => publisher?.publish(event),
    });
    try {
      const store = await sharedStore(engine);
      store.leases.isWorker = true;
      publisher = new NotifyPublisher(store.database);
      listener = await listenToDatabase(store.database, engine.host.env, {
        [OWNERS_CHANNEL]: (id) => worker?.onNotification(id),
      });
      const queue = await openQueue(store.database, true, logError);
      const deps = { engine, store, queue, commands: new CommandTable(store.database), warn };
      worker = new Worker(options, { deps, publisher, listener, logError });
      return worker;
    } catch (error) {
      listener?.close();
      await engine.close();
      throw error;
    }
  }

  /** Keeps running during a drain, or sessions that are finishing a command would be requeued. */
  async #repeat(everyMs: number, work: () => Promise<void>): Promise<void> {
    const { signal } = this.#stopped;
    while (await sleep(everyMs, true, { signal }).catch(() => false))
      await work().catch(this.#connections.logError);
  }

  /** The session has something waiting, here or in the queue. */
  onNotification(sessionId: string): void {
    const job = this.#jobs.get(sessionId);
    if (job === undefined) this.#take();
    else job.poll();
  }

  async #poll(): Promise<void> {
    const { idleMs, maxSessions } = this.#options;
    const limitMs = workerIdleLimit({ loaded: this.#jobs.size, max: maxSessions }, idleMs);
    for (const job of this.#jobs.values()) job.closeIfIdleFor(limitMs);
    await this.#enqueueAnswered();
    this.#take();
    if (this.#jobs.size === 0) return;
    for (const id of await this.#deps.commands.sessionsWithWork([...this.#jobs.keys()]))
      this.onNotification(id);
  }

  /** A suspended session is on no worker, and an answer may come from a process that has no queue. */
  async #enqueueAnswered(): Promise<void> {
    const { store, queue } = this.#deps;
    for (const id of await store.approvals.due(Date.now()))
      if (!(await store.isOwned(id)))
        await store.database.transaction((query) => queue.enqueue(query, id), IDEMPOTENT);
  }

  async #renew(): Promise<void> {
    const queueJobs = [...this.#jobs.values()].map(({ queueJob }) => queueJob);
    if (queueJobs.length === 0) return;
    for (const { sessionId } of await this.#deps.queue.renew(queueJobs))
      void this.#jobs.get(sessionId)?.checkOwnership();
  }

  #take(): void {
    this.#mayHaveMore = true;
    this.#taking ??= this.#takeAll()
      .catch(this.#connections.logError)
      .finally(() => {
        this.#taking = undefined;
      });
  }

  async #takeAll(): Promise<void> {
    let batch = BATCH.least;
    while (this.#mayHaveMore) {
      // The fuller a worker is, the later it asks, so that the others get their share.
      await sleep(Math.min(this.#jobs.size, MAX_FETCH_DELAY_MS));
      const room = Math.min(this.#options.maxSessions - this.#jobs.size, batch);
      this.#mayHaveMore = false;
      if (room <= 0 || this.#isDraining) return;
      const queueJobs = await this.#deps.queue.take(room);
      this.#mayHaveMore ||= queueJobs.length > 0;
      batch = queueJobs.length === batch ? Math.min(batch * 2, BATCH.most) : BATCH.least;
      for (const queueJob of queueJobs) this.#admit(queueJob);
    }
  }

  #admit(queueJob: QueueJob): void {
    const { sessionId } = queueJob;
    if (this.#jobs.get(sessionId)?.adopt(queueJob)) return;
    const job = new SessionJob(this.#deps, queueJob);
    this.#jobs.set(sessionId, job);
    void job.finished.then(() => {
      if (this.#jobs.get(sessionId) === job) this.#jobs.delete(sessionId);
      this.#take();
    });
  }

  /** Stops taking jobs, and hands each session over. Commands and jobs have until `deadline` to end. */
  async drain(deadline: AbortSignal): Promise<void> {
    const { engine, store, queue } = this.#deps;
    this.#isDraining = true;
    setMaxListeners(0, deadline);
    const stopRetrying = (): void => store.database.setWaitsForOutages(false);
    if (deadline.aborted) stopRetrying();
    deadline.addEventListener("abort", stopRetrying);
    await this.#taking;
    await Promise.allSettled([...this.#jobs.values()].map((job) => job.handOver(deadline)));
    this.#stopped.abort();
    this.#connections.listener.close();
    await this.#connections.publisher.flushed();
    await queue.close();
    await engine.close();
  }
}
