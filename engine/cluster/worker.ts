// Takes sessions from the queue and runs them, until it is told to drain.
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type EngineOptions, LocalEngine } from "../engine.ts";
import { messageOf } from "../errors.ts";
import { OWNERS_CHANNEL } from "../journal/postgres/store.ts";
import { type Listener, listen } from "./listener.ts";
import { Crier } from "./news.ts";
import { Orders } from "./orders.ts";
import { openQueue } from "./queue.ts";
import { sharedStore } from "./shared-store.ts";
import { type Premises, Tenancy } from "./tenancy.ts";

const LOOK_EVERY_MS = 1000;
const RENEW_EVERY_MS = 2000;
const MOST_TAKEN_AT_ONCE = 8;
const LONGEST_DEFERENCE_MS = 50;

export interface WorkerOptions extends EngineOptions {
  /** How long a session stays loaded with nothing to do. */
  idleMs: number;
  maxSessions: number;
  warn(message: string): void;
}

export class Worker {
  readonly #options: WorkerOptions;
  readonly #premises: Premises;
  readonly #crier: Crier;
  readonly #tenancies = new Set<Tenancy>();
  readonly #stopping = new AbortController();
  readonly #stopped = new AbortController();
  #listener: Listener | undefined;
  #taking: Promise<void> | undefined;
  #mayFindMore = false;

  private constructor(options: WorkerOptions, premises: Premises, crier: Crier) {
    this.#options = options;
    this.#premises = premises;
    this.#crier = crier;
  }

  static async start(options: WorkerOptions): Promise<Worker> {
    const { home, database, env, warn } = options;
    let crier: Crier | undefined;
    let worker: Worker | undefined;
    let listener: Listener | undefined;
    const engine = new LocalEngine({
      home,
      database,
      env,
      hasClients: true,
      listener: (event) => crier?.tell(event),
    });
    try {
      const store = await sharedStore(engine);
      store.leases.isWorker = true;
      listener = await listen(store.database, engine.host.env, {
        [OWNERS_CHANNEL]: (id) => worker?.hear(id),
      });
      const queue = await openQueue(store.database, true, warn);
      crier = new Crier(store.database);
      worker = new Worker(options, { engine, store, queue, orders: new Orders(store.database), warn }, crier);
      worker.#begin(listener);
      return worker;
    } catch (error) {
      listener?.close();
      await engine.close();
      throw error;
    }
  }

  #begin(listener: Listener): void {
    this.#listener = listener;
    this.#take();
    void this.#repeat(LOOK_EVERY_MS, this.#stopping.signal, () => this.#look());
    // It goes on during a drain, or the sessions that are finishing a command would be offered again.
    void this.#repeat(RENEW_EVERY_MS, this.#stopped.signal, () => this.#renew());
  }

  async #repeat(everyMs: number, signal: AbortSignal, work: () => Promise<void>): Promise<void> {
    while (await sleep(everyMs, true, { signal }).catch(() => false)) await work().catch(this.#complain);
  }

  readonly #complain = (error: unknown): void => this.#options.warn(`the database: ${messageOf(error)}`);

  #of(sessionId: string): Tenancy[] {
    return [...this.#tenancies].filter(({ ticket }) => ticket.sessionId === sessionId);
  }

  /** The session has something waiting, here or in the queue. */
  hear(sessionId: string): void {
    const own = this.#of(sessionId);
    for (const tenancy of own) tenancy.attend();
    if (own.length === 0) this.#take();
  }

  async #look(): Promise<void> {
    const { idleMs, maxSessions } = this.#options;
    const idle = [...this.#tenancies].filter((tenancy) => tenancy.idleMs !== null);
    // An idle session must not keep the place of one that is waiting.
    const wanted = this.#tenancies.size >= maxSessions ? 0 : idleMs;
    for (const tenancy of idle) if ((tenancy.idleMs ?? 0) >= wanted) void tenancy.close();
    this.#take();
    if (this.#tenancies.size === 0) return;
    const ids = [...this.#tenancies].map(({ ticket }) => ticket.sessionId);
    for (const id of await this.#premises.orders.awaited(ids)) this.hear(id);
  }

  async #renew(): Promise<void> {
    const tenancies = [...this.#tenancies];
    if (tenancies.length === 0) return;
    const lost = await this.#premises.queue.renew(tenancies.map(({ ticket }) => ticket));
    for (const tenancy of tenancies) if (lost.includes(tenancy.ticket)) void tenancy.checkOwnership();
  }

  #take(): void {
    this.#mayFindMore = true;
    this.#taking ??= this.#takeAll()
      .catch(this.#complain)
      .finally(() => {
        this.#taking = undefined;
      });
  }

  async #takeAll(): Promise<void> {
    while (this.#mayFindMore) {
      // The fuller a worker is, the later it asks, so that the others get their share.
      await sleep(Math.min(this.#tenancies.size, LONGEST_DEFERENCE_MS));
      const room = Math.min(this.#options.maxSessions - this.#tenancies.size, MOST_TAKEN_AT_ONCE);
      this.#mayFindMore = false;
      if (room <= 0 || this.#stopping.signal.aborted) return;
      const tickets = await this.#premises.queue.take(room);
      this.#mayFindMore ||= tickets.length > 0;
      for (const ticket of tickets) {
        const tenancy = new Tenancy(this.#premises, ticket);
        this.#tenancies.add(tenancy);
        void tenancy.over.then(() => {
          this.#tenancies.delete(tenancy);
          this.#take();
        });
      }
    }
  }

  /** Takes no more, and gives each session to the others. Commands and jobs have until `deadline` to end. */
  async drain(deadline: AbortSignal): Promise<void> {
    const { engine, store, queue } = this.#premises;
    this.#stopping.abort();
    setMaxListeners(0, deadline);
    const loseHeart = (): void => store.database.bePatient(false);
    if (deadline.aborted) loseHeart();
    deadline.addEventListener("abort", loseHeart);
    await this.#taking;
    await Promise.allSettled([...this.#tenancies].map((tenancy) => tenancy.handOver(deadline)));
    this.#stopped.abort();
    this.#listener?.close();
    await this.#crier.flushed();
    await queue.close();
    await engine.close();
  }
}
