// A server's way to sessions that workers run. It keeps nothing about any session, so any server serves any.
import { randomUUID } from "node:crypto";
import type { LocalEngine } from "../engine.ts";
import { LawfulError } from "../errors.ts";
import type { Bells } from "../hosting/bells.ts";
import type { Control, Order, Reply } from "../hosting/control.ts";
import type { PostgresStore } from "../journal/postgres/store.ts";
import { Secrets } from "../secrets.ts";
import { type Listener, listen } from "./listener.ts";
import { NEWS_CHANNEL, newsReader } from "./news.ts";
import { Orders, type Outcome, PICK_UP_MS, REPLIES_CHANNEL } from "./orders.ts";
import { openQueue, type Queue } from "./queue.ts";
import { sharedStore } from "./shared-store.ts";

const LOOK_EVERY_MS = 1000;
/** For an order that has been begun, which may wait out a blocking budget and a hand-back. */
const REPLY_MS = 120_000;

export interface DispatcherParts {
  engine: LocalEngine;
  bells: Bells;
  warn(message: string): void;
}

interface Connections {
  store: PostgresStore;
  queue: Queue;
  listener: Listener;
  callers: Map<string, () => void>;
}

export class Dispatcher implements Control {
  readonly sessionsLoaded = 0;
  readonly #store: PostgresStore;
  readonly #secrets: Secrets;
  readonly #orders: Orders;
  readonly #queue: Queue;
  readonly #listener: Listener;
  /** What wakes each caller, by its order's id. The server's bound on connections bounds it. */
  readonly #callers: Map<string, () => void>;
  #isStopping = false;

  private constructor(env: NodeJS.ProcessEnv, { store, queue, listener, callers }: Connections) {
    this.#store = store;
    this.#secrets = new Secrets(env);
    this.#orders = new Orders(store.database);
    this.#queue = queue;
    this.#listener = listener;
    this.#callers = callers;
  }

  /** If it fails, it closes the engine. */
  static async open({ engine, bells, warn }: DispatcherParts): Promise<Dispatcher> {
    const { env } = engine.host;
    const callers = new Map<string, () => void>();
    let listener: Listener | undefined;
    try {
      const store = await sharedStore(engine);
      listener = await listen(store.database, env, {
        [NEWS_CHANNEL]: newsReader(bells.ring),
        [REPLIES_CHANNEL]: (id) => callers.get(id)?.(),
      });
      const queue = await openQueue(store.database, false, warn);
      return new Dispatcher(env, { store, queue, listener, callers });
    } catch (error) {
      listener?.close();
      await engine.close();
      throw error;
    }
  }

  /** What an earlier process left is in the queue. */
  async start(): Promise<void> {}

  /** Only a worker takes orders, and only for a session that it has loaded itself. */
  async #checkReachable(sessionId: string): Promise<"worker" | null> {
    const holder = await this.#store.leases.holderOf(sessionId);
    if (holder === null) return null;
    const isChild = (await this.#store.find(sessionId))[0]?.parentId != null;
    const isLodged = !isChild || (await this.#store.documents.get("lodging", sessionId)) !== null;
    if (holder === "worker" && isLodged) return holder;
    throw new LawfulError(
      "session_owned",
      `${sessionId} is open elsewhere; wait for that run to end, or stop it`,
    );
  }

  /** The message waits for a worker, however long there is none. */
  async post(sessionId: string, message: { id: string; text: string }): Promise<void> {
    await this.#checkReachable(sessionId);
    const row = { key: message.id, text: this.#secrets.hide(message.text), startsTurn: true };
    await this.#store.post(sessionId, row, (query) => this.#queue.offer(query, sessionId));
  }

  #nextLook(id: string): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, LOOK_EVERY_MS);
      this.#callers.set(id, () => {
        clearTimeout(timer);
        resolve();
      });
    });
  }

  async #outcomeOf(id: string): Promise<Outcome> {
    for (const deadline = performance.now() + REPLY_MS; ; ) {
      const woken = this.#nextLook(id);
      const { outcome, begun, lapsed } = await this.#orders.stateOf(id);
      if (outcome !== null) return outcome;
      if (lapsed && !begun) {
        const message = `no worker took the order within ${PICK_UP_MS / 1000} s, and nothing was done; start one with "lawful worker"`;
        return { code: "session_closed", message };
      }
      if (this.#isStopping || performance.now() > deadline)
        return {
          code: "session_closed",
          message: "the order has had no reply; read the session's events to see whether it was carried out",
        };
      await woken;
    }
  }

  async order<Given extends Order>(sessionId: string, order: Given): Promise<Reply<Given>> {
    const holder = await this.#checkReachable(sessionId);
    if (holder === null && order.kind === "unload") return { unloaded: true } as Reply<Given>;
    const id = randomUUID();
    const hidden = JSON.parse(
      JSON.stringify(order, (_, value) => (typeof value === "string" ? this.#secrets.hide(value) : value)),
    );
    try {
      await this.#orders.place(id, sessionId, hidden, (query) => this.#queue.offer(query, sessionId));
      const outcome = await this.#outcomeOf(id);
      if ("code" in outcome) throw new LawfulError(outcome.code, outcome.message);
      return outcome.value as Reply<Given>;
    } finally {
      this.#callers.get(id)?.();
      this.#callers.delete(id);
      await this.#orders.remove(id);
    }
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    this.#store.database.bePatient(false);
    for (const wake of this.#callers.values()) wake();
    this.#listener.close();
    await this.#queue.close();
  }
}
