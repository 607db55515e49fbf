// Takes sessions from the queue and runs them, until it is told to drain.
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { OWNERS_CHANNEL } from "../../adapters/postgres/store.ts";
import { type EngineOptions, LocalEngine } from "../../session/engine.ts";
import { CommandTable } from "./commands.ts";
import { type Listener, listenToDatabase } from "./listener.ts";
import { NotifyPublisher } from "./notify-publisher.ts";
import { openQueue, type QueueJob } from "./queue.ts";
import { SessionJob, type WorkerDeps } from "./session-job.ts";
import { sharedStore } from "./shared-store.ts";
import { databaseErrorLog } from "./throttled-log.ts";

const LOOK_EVERY_MS = 1000;
const RENEW_EVERY_MS = 2000;
/** It takes few at once, so that others get their share, and more while a backlog lasts, as after a crash. */
const BATCH = { least: 4, most: 32 };
const MAX_FETCH_DELAY_MS = 50;

export interface WorkerOptions extends EngineOptions {
  /** How long a session stays loaded with nothing to do. */
  idleMs: number;
  maxSessions: number;
  warn(message: string): void;
}

interface Connections {
  premises: WorkerDeps;
  crier: NotifyPublisher;
  listener: Listener;
  complain(error: unknown): void;
}

export class Worker {
  readonly #options: WorkerOptions;
  readonly #connections: Connections;
  readonly #premises: WorkerDeps;
  /** By the session's id. */
  readonly #tenancies = new Map<string, SessionJob>();
  readonly #stopped = new AbortController();
  #taking: Promise<void> | undefined;
  #mayFindMore = false;
  #isDraining = false;

  private constructor(options: WorkerOptions, connections: Connections) {
    this.#options = options;
    this.#connections = connections;
    this.#premises = connections.premises;
    this.#take();
    void this.#repeat(LOOK_EVERY_MS, () => this.#look());
    void this.#repeat(RENEW_EVERY_MS, () => this.#renew());
  }

  static async start(options: WorkerOptions): Promise<Worker> {
    const { home, database, env, warn } = options;
    const complain = databaseErrorLog(warn);
    let crier: NotifyPublisher | undefined;
    let worker: Worker | undefined;
    let listener: Listener | undefined;
    const engine = new LocalEngine({
      home,
      database,
      env,
      hasClients: true,
      warn,
      listener: (event) => crier?.publish(event),
    });
    try {
      const store = await sharedStore(engine);
      store.leases.isWorker = true;
      crier = new NotifyPublisher(store.database);
      listener = await listenToDatabase(store.database, engine.host.env, {
        [OWNERS_CHANNEL]: (id) => worker?.onNotification(id),
      });
      const queue = await openQueue(store.database, true, complain);
      const premises = { engine, store, queue, orders: new CommandTable(store.database), warn };
      worker = new Worker(options, { premises, crier, listener, complain });
      return worker;
    } catch (error) {
      listener?.close();
      await engine.close();
      throw error;
    }
  }

  /** It goes on during a drain, or the sessions that are finishing a command would be offered again. */
  async #repeat(everyMs: number, work: () => Promise<void>): Promise<void> {
    const { signal } = this.#stopped;
    while (await sleep(everyMs, true, { signal }).catch(() => false))
      await work().catch(this.#connections.complain);
  }

  /** The session has something waiting, here or in the queue. */
  onNotification(sessionId: string): void {
    const tenancy = this.#tenancies.get(sessionId);
    if (tenancy === undefined) this.#take();
    else tenancy.poll();
  }

  async #look(): Promise<void> {
    const { idleMs, maxSessions } = this.#options;
    // An idle session must not keep the place of one that is waiting.
    const isFull = this.#tenancies.size >= maxSessions;
    for (const tenancy of this.#tenancies.values()) tenancy.closeIfIdleFor(isFull ? 0 : idleMs);
    this.#take();
    if (this.#tenancies.size === 0) return;
    for (const id of await this.#premises.orders.sessionsWithWork([...this.#tenancies.keys()]))
      this.onNotification(id);
  }

  async #renew(): Promise<void> {
    const tickets = [...this.#tenancies.values()].map(({ ticket }) => ticket);
    if (tickets.length === 0) return;
    for (const { sessionId } of await this.#premises.queue.renew(tickets))
      void this.#tenancies.get(sessionId)?.checkOwnership();
  }

  #take(): void {
    this.#mayFindMore = true;
    this.#taking ??= this.#takeAll()
      .catch(this.#connections.complain)
      .finally(() => {
        this.#taking = undefined;
      });
  }

  async #takeAll(): Promise<void> {
    let batch = BATCH.least;
    while (this.#mayFindMore) {
      // The fuller a worker is, the later it asks, so that the others get their share.
      await sleep(Math.min(this.#tenancies.size, MAX_FETCH_DELAY_MS));
      const room = Math.min(this.#options.maxSessions - this.#tenancies.size, batch);
      this.#mayFindMore = false;
      if (room <= 0 || this.#isDraining) return;
      const tickets = await this.#premises.queue.take(room);
      this.#mayFindMore ||= tickets.length > 0;
      batch = tickets.length === batch ? Math.min(batch * 2, BATCH.most) : BATCH.least;
      for (const ticket of tickets) this.#admit(ticket);
    }
  }

  #admit(ticket: QueueJob): void {
    const { sessionId } = ticket;
    if (this.#tenancies.get(sessionId)?.adopt(ticket)) return;
    const tenancy = new SessionJob(this.#premises, ticket);
    this.#tenancies.set(sessionId, tenancy);
    void tenancy.finished.then(() => {
      if (this.#tenancies.get(sessionId) === tenancy) this.#tenancies.delete(sessionId);
      this.#take();
    });
  }

  /** Takes no more, and gives each session to the others. Commands and jobs have until `deadline` to end. */
  async drain(deadline: AbortSignal): Promise<void> {
    const { engine, store, queue } = this.#premises;
    this.#isDraining = true;
    setMaxListeners(0, deadline);
    const stopRetrying = (): void => store.database.bePatient(false);
    if (deadline.aborted) stopRetrying();
    deadline.addEventListener("abort", stopRetrying);
    await this.#taking;
    await Promise.allSettled([...this.#tenancies.values()].map((tenancy) => tenancy.handOver(deadline)));
    this.#stopped.abort();
    this.#connections.listener.close();
    await this.#connections.crier.flushed();
    await queue.close();
    await engine.close();
  }
}
