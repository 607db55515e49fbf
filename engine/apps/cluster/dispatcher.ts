// Sends a server's messages and commands to the workers. It is stateless, so any server can serve any session.
import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import type { PostgresStore } from "../../adapters/postgres/store.ts";
import { LawfulError } from "../../base/errors.ts";
import { Secrets } from "../../base/secrets/secrets.ts";
import type { LocalEngine } from "../../session/engine.ts";
import type { CommandReply, PostedMessage, SessionCommand, SessionControl } from "../hosting/control.ts";
import type { EventBus } from "../hosting/event-bus.ts";
import { type CommandOutcome, CommandTable, PICKUP_MS, REPLIES_CHANNEL } from "./commands.ts";
import { type Listener, listenToDatabase } from "./listener.ts";
import { batchReader, EVENTS_CHANNEL } from "./notify-publisher.ts";
import { openQueue, type Queue } from "./queue.ts";
import { sharedStore } from "./shared-store.ts";
import { databaseErrorLog } from "./throttled-log.ts";

const POLL_EVERY_MS = 1000;
/** How long a command that a worker has begun may take. It may wait out a blocking budget and a subagent's merge. */
const REPLY_MS = 120_000;
/** How long a sender waits for its message to be read, so that its next request sees the new turn. */
const RECEIPT_MS = 2000;

export interface DispatcherDeps {
  engine: LocalEngine;
  bus: EventBus;
  warn(message: string): void;
}

interface Connections {
  store: PostgresStore;
  queue: Queue;
  listener: Listener;
  /** Emits "reply ID" when a command has had its reply. */
  replies: EventEmitter;
}

function unanswered(message: string): CommandOutcome {
  return { code: "session_closed", message };
}

export class Dispatcher implements SessionControl {
  readonly sessionsLoaded = 0;
  readonly #connections: Connections;
  readonly #store: PostgresStore;
  readonly #bus: EventBus;
  readonly #env: NodeJS.ProcessEnv;
  readonly #commands: CommandTable;
  /** Bounded by the server's limit on connections. */
  readonly #requests = new Set<Promise<unknown>>();
  #deadline: AbortSignal | null = null;

  private constructor({ engine, bus }: DispatcherDeps, connections: Connections) {
    this.#connections = connections;
    this.#store = connections.store;
    this.#bus = bus;
    this.#env = engine.host.env;
    this.#commands = new CommandTable(connections.store.database);
  }

  /** If it fails, it closes the engine. */
  static async open(deps: DispatcherDeps): Promise<Dispatcher> {
    const { engine, bus, warn } = deps;
    const replies = new EventEmitter().setMaxListeners(0);
    let listener: Listener | undefined;
    try {
      const store = await sharedStore(engine);
      listener = await listenToDatabase(store.database, engine.host.env, {
        [EVENTS_CHANNEL]: batchReader(bus.publish),
        [REPLIES_CHANNEL]: (id) => replies.emit(`reply ${id}`),
      });
      const queue = await openQueue(store.database, false, databaseErrorLog(warn));
      return new Dispatcher(deps, { store, queue, listener, replies });
    } catch (error) {
      listener?.close();
      await engine.close();
      throw error;
    }
  }

  /** There is nothing to resume here: unfinished sessions are in the queue. */
  async start(): Promise<void> {}

  async #track<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#deadline !== null) throw new LawfulError("session_closed", "the server is stopping; try again");
    const request = work();
    this.#requests.add(request);
    return request.finally(() => this.#requests.delete(request));
  }

  /** Throws if the owner takes no commands: it is not a worker, or it runs this subagent under its parent. */
  async #isOnWorker(sessionId: string): Promise<boolean> {
    const holder = await this.#store.leases.holderOf(sessionId);
    if (holder === null) return false;
    const isChild = (await this.#store.find(sessionId))[0]?.parentId != null;
    const isHosted = !isChild || (await this.#store.documents.get("lodging", sessionId)) !== null;
    if (holder === "worker" && isHosted) return true;
    throw new LawfulError(
      "session_owned",
      `${sessionId} is open elsewhere; wait for that run to end, or stop it`,
    );
  }

  /** The message waits for a worker, however long that takes. */
  post(sessionId: string, message: PostedMessage): Promise<void> {
    return this.#track(async () => {
      await this.#isOnWorker(sessionId);
      const row = {
        key: message.id,
        text: (await this.#secretsOf(sessionId)).hide(message.text),
        images: message.images,
        startsTurn: true,
      };
      await this.#store.post(sessionId, row, (query) => this.#connections.queue.enqueue(query, sessionId));
      // The message is safe whatever happens now, and an error would make its sender send it twice.
      await this.#awaitReceipt(sessionId, message.id).catch(() => {});
    });
  }

  async #awaitReceipt(sessionId: string, key: string): Promise<void> {
    const signal = AbortSignal.timeout(RECEIPT_MS);
    const journal = new EventEmitter();
    const unsubscribe = this.#bus.subscribe(sessionId, ({ sequence }) => sequence && journal.emit("moved"));
    try {
      while (!signal.aborted) {
        const moved = once(journal, "moved", { signal }).catch(() => {});
        if (!(await this.#store.inbox(sessionId)).some((row) => row.key === key)) return;
        await moved;
      }
    } finally {
      unsubscribe();
    }
  }

  async #outcomeOf(id: string): Promise<CommandOutcome> {
    for (const giveUpAt = performance.now() + REPLY_MS; ; ) {
      const signal = AbortSignal.timeout(POLL_EVERY_MS);
      const replied = once(this.#connections.replies, `reply ${id}`, { signal }).catch(() => {});
      const { outcome, hasExpired } = await this.#commands.stateOf(id);
      if (outcome !== null) return outcome;
      if (hasExpired && (await this.#commands.withdraw(id)))
        return unanswered(
          `no worker took the command within ${PICKUP_MS / 1000} s, and nothing was done; start one with "lawful worker"`,
        );
      if (this.#deadline !== null && (await this.#commands.withdraw(id)))
        return unanswered("the server is stopping, and nothing was done; try again");
      if (this.#deadline?.aborted || performance.now() > giveUpAt)
        return unanswered(
          "the command has had no reply; read the session's events to see whether it was executed",
        );
      await replied;
    }
  }

  async #secretsOf(sessionId: string): Promise<Secrets> {
    const [row] = await this.#store.find(sessionId);
    const secrets = new Secrets(this.#env);
    return row === undefined ? secrets : secrets.watch(row.cwd);
  }

  #masked(execute: SessionCommand, secrets: Secrets): SessionCommand {
    const hide = (_key: string, value: unknown) => (typeof value === "string" ? secrets.hide(value) : value);
    return JSON.parse(JSON.stringify(execute, hide));
  }

  async #replyTo(sessionId: string, command: SessionCommand): Promise<unknown> {
    const isOnWorker = await this.#isOnWorker(sessionId);
    if (command.kind === "unload" && !isOnWorker) return { unloaded: true };
    const [id, { queue }] = [randomUUID(), this.#connections];
    try {
      await this.#commands.insert(
        id,
        sessionId,
        this.#masked(command, await this.#secretsOf(sessionId)),
        (query) => queue.enqueue(query, sessionId),
      );
      const outcome = await this.#outcomeOf(id);
      if ("code" in outcome) throw new LawfulError(outcome.code, outcome.message);
      return outcome.value;
    } finally {
      await this.#commands.remove(id);
    }
  }

  execute<Given extends SessionCommand>(sessionId: string, command: Given): Promise<CommandReply<Given>> {
    return this.#track(() => this.#replyTo(sessionId, command)) as Promise<CommandReply<Given>>;
  }

  /** Commands that a worker has begun have until `deadline` for their replies. */
  async stop(deadline: AbortSignal): Promise<void> {
    this.#deadline = deadline;
    this.#store.database.setWaitsForOutages(false);
    await Promise.allSettled(this.#requests);
    this.#connections.listener.close();
    await this.#connections.queue.close();
  }
}
