// A home and its sessions.
import { randomUUID } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { NEW_SESSION } from "../model/session/evolve.ts";
import { configOf } from "../model/session/lookup.ts";
import { isOpen, type Phase } from "../model/turn.ts";
import { type Budgets, HomeBudgets } from "./budgets/budgets.ts";
import { checkPriced, ownChanges, reopening } from "./budgets/opening.ts";
import { OwnSpending } from "./budgets/own-spending.ts";
import { badInput, LawfulError } from "./errors.ts";
import { clearSessionFolder, resolveHome, sessionFolder } from "./home.ts";
import { newId } from "./ids.ts";
import { findSession } from "./journal/find.ts";
import { happeningsAfter, readJournal } from "./journal/read.ts";
import { EMPTY_HEAD, type Happening } from "./journal/record.ts";
import { openSqliteStore } from "./journal/sqlite.ts";
import { databaseFile } from "./journal/sqlite-open.ts";
import type { SessionRow, Store } from "./journal/store.ts";
import { systemClock } from "./loop/clock.ts";
import { restore } from "./loop/restore.ts";
import { readVault, saveVault } from "./mcp/vault.ts";
import { Secrets } from "./secrets.ts";
import {
  type CreateOptions,
  type OpenOptions,
  observeSetup,
  type Plan,
  planAgain,
  planNew,
  setupFrom,
} from "./session/plan.ts";
import { type Host, Runtime, type RuntimeParts } from "./session/runtime.ts";
import { checkedMessage, OpenSession, type Session } from "./session/session.ts";
import { Views } from "./views/views.ts";

export interface EngineOptions {
  /** Where state is kept. By default LAWFUL_HOME, or else ~/.lawful. */
  home?: string;
  /** Where keys and base URLs are read, and what commands inherit. By default process.env. */
  env?: NodeJS.ProcessEnv;
}

export interface SessionInfo {
  id: string;
  name: string | null;
  status: "idle" | "running" | "interrupted" | "answered" | "failed" | "limit" | "cancelled";
  model: string;
  cwd: string;
  created_at: string;
  updated_at: string;
  events: number;
  journal_head: string | null;
}

/** A `session` is an id, a unique start of one, or a name. */
export interface Engine {
  readonly budgets: Budgets;
  createSession(options: CreateOptions): Promise<Session>;
  /** Takes ownership of a stored session, and settles whatever a crash left open. */
  openSession(session: string, options?: OpenOptions): Promise<Session>;
  /** Newest first. */
  sessions(): Promise<SessionInfo[]>;
  /** Leaves a message for a session, whoever has it open. A repeat of the same `key` is ignored. */
  send(session: string, text: string, options?: { key?: string }): Promise<void>;
  /** Removes a session's journal, artifacts, secrets and own budgets for good. */
  deleteSession(session: string): Promise<void>;
  /** Closes its open sessions too. */
  close(): Promise<void>;
}

export class LocalEngine implements Engine {
  readonly host: Host;
  readonly budgets: Budgets;
  readonly #open = new Set<Runtime>();
  #store: Promise<Store> | undefined;
  #closing: Promise<void> | undefined;

  constructor(options: EngineOptions & Partial<Pick<Host, "clock" | "listener">> = {}) {
    const { env = process.env, clock = systemClock, listener } = options;
    const happeningsAfter = (id: string, sequence: number) => this.#happeningsAfter(id, sequence);
    this.host = { home: resolveHome(options.home, env), env, clock, listener, happeningsAfter };
    this.budgets = new HomeBudgets({
      existingStore: () => this.#existingStore(),
      writableStore: () => this.writableStore(),
      now: () => clock.wall(),
    });
  }

  #assertOpen(): void {
    if (this.#closing !== undefined)
      throw new LawfulError("session_closed", "the engine is closed; open another with openEngine");
  }

  /** The home is created only when there is something to store. */
  writableStore(): Promise<Store> {
    this.#assertOpen();
    this.#store ??= openSqliteStore(this.host.home).catch((error: unknown) => {
      this.#store = undefined;
      throw error;
    });
    return this.#store;
  }

  async #existingStore(): Promise<Store | null> {
    this.#assertOpen();
    return existsSync(databaseFile(this.host.home)) ? this.writableStore() : null;
  }

  async find(session: string): Promise<{ store: Store; row: SessionRow }> {
    const row = await findSession(await this.#existingStore(), session);
    return { store: await this.writableStore(), row };
  }

  async #happeningsAfter(sessionId: string, sequence: number): Promise<Happening[]> {
    const store = await openSqliteStore(this.host.home);
    return happeningsAfter(store, sessionId, sequence).finally(() => store.close());
  }

  #start(parts: Omit<RuntimeParts, "host">): Runtime {
    this.#assertOpen();
    const runtime = new Runtime({ ...parts, host: this.host });
    this.#open.add(runtime);
    void runtime.released.then(() => this.#open.delete(runtime));
    return runtime;
  }

  #offer(runtime: Runtime, { tools }: OpenOptions): OpenSession {
    return new OpenSession(runtime, (id) => this.openSession(id, { tools }));
  }

  /** A `prompt` is stored with the session in one commit, and `resume` then starts its turn. */
  async createSession(options: CreateOptions, prompt?: string): Promise<OpenSession> {
    const { home, env, clock } = this.host;
    const plan = await planNew(options ?? {}, home, env);
    const id = newId("session");
    const budgets = ownChanges(id, plan.settings.budget);
    await checkPriced(await this.#existingStore(), id, budgets, plan, clock.wall());

    const runtime = await this.#create(id, options.name ?? null, plan, prompt);
    try {
      // No turn starts before this returns. After a crash here, opening makes the rows from the setting.
      await runtime.parts.store.putBudgets(budgets, clock.wall());
    } catch (error) {
      runtime.loop.halt(error);
      await runtime.released;
      throw error;
    }
    return this.#offer(runtime, options);
  }

  async #create(id: string, name: string | null, plan: Plan, prompt?: string): Promise<Runtime> {
    const { home } = this.host;
    const store = await this.writableStore();
    const ownership = await store.own(id);
    try {
      saveVault(home, id, plan.mcp.vault);
      const from = { state: NEW_SESSION, head: EMPTY_HEAD, now: 0, texts: new Map() };
      const runtime = this.#start({ id, name, store, ownership, plan, from, views: new Views() });
      await runtime.loop.submit((put) => ({
        type: "create",
        name,
        setup: setupFrom(plan.setup, put),
        config: plan.config,
        message: prompt === undefined ? null : { id: newId("message"), text: put(prompt) },
      }));
      return runtime;
    } catch (error) {
      await ownership.release();
      rmSync(sessionFolder(home, id), { recursive: true, force: true });
      throw error;
    }
  }

  async openSession(session: string, options: OpenOptions = {}): Promise<OpenSession> {
    const { store, row } = await this.find(session);
    const { id, name } = row;
    const ownership = await store.own(id);
    try {
      const [views, spending] = [new Views(), new OwnSpending()];
      // Looked up again, since the last owner may have written more before it let go.
      const owned = await findSession(store, id);
      const from = await restore(store, owned, (happening) => {
        views.see(happening);
        spending.see(happening);
      });
      await views.applyCuts(readJournal(store, owned), owned.head.sequence);
      const { model, cwd, system, tools, settings } = views.prompt.setup;
      const earlier = { setup: { model, cwd, system, tools, settings }, config: configOf(from.state) };
      const { home, env, clock } = this.host;
      const own = await reopening(store, id, { stored: settings, given: options.settings, spending });
      const plan = await planAgain(earlier, { ...options, settings: own.settings }, env, readVault(home, id));
      await checkPriced(store, id, own.changes, plan, clock.wall());
      saveVault(home, id, plan.mcp.vault);
      await store.putBudgets(own.changes, clock.wall());

      const runtime = this.#start({ id, name, store, ownership, plan, from, views });
      await runtime.loop.submit(() => ({ type: "open" }));
      if (!isDeepStrictEqual(earlier, { setup: plan.setup, config: plan.config })) {
        await runtime.loop.submit(observeSetup(plan, runtime.loop.state, from.texts));
      }
      await runtime.inbox.read();
      return this.#offer(runtime, options);
    } catch (error) {
      await ownership.release();
      throw error;
    }
  }

  async describe(store: Store, row: SessionRow): Promise<SessionInfo> {
    const { id, name, model, cwd, head } = row;
    const resting = row.phase as Extract<Phase, SessionInfo["status"]>;
    const status = isOpen(row.phase) ? ((await store.isOwned(id)) ? "running" : "interrupted") : resting;
    const times = { created_at: row.createdAt, updated_at: row.updatedAt };
    return { id, name, status, model, cwd, ...times, events: head.sequence, journal_head: head.hash };
  }

  async sessions(): Promise<SessionInfo[]> {
    const store = await this.#existingStore();
    return store === null
      ? []
      : Promise.all((await store.sessions()).map((row) => this.describe(store, row)));
  }

  async send(session: string, text: string, { key = randomUUID() }: { key?: string } = {}): Promise<void> {
    if (typeof key !== "string") throw badInput("a message's key must be a string");
    const { store, row } = await this.find(session);
    await store.post(row.id, { key, text: new Secrets(this.host.env).hide(checkedMessage(text)) });
    await [...this.#open].find((runtime) => runtime.parts.id === row.id)?.inbox.read();
  }

  async deleteSession(session: string): Promise<void> {
    const { store, row } = await this.find(session);
    const ownership = await store.own(row.id);
    try {
      for (const { sessionId, artifacts } of await store.delete(row.id)) {
        // A deleted session's id may have come back with an import.
        if ((await store.find(sessionId)).length === 0)
          clearSessionFolder(this.host.home, sessionId, artifacts);
      }
    } finally {
      await ownership.release();
    }
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    const closings = await Promise.allSettled([...this.#open].map((runtime) => runtime.close()));
    // Whoever asked for a store that did not open has been told why.
    await (await this.#store?.catch(() => undefined))?.close();
    for (const closing of closings) if (closing.status === "rejected") throw closing.reason;
  }
}

export async function openEngine({ home, env }: EngineOptions = {}): Promise<Engine> {
  return new LocalEngine({ home, env });
}
