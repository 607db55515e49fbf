// The engine: a home, its store, and the sessions that are open on them.

import { randomUUID } from "node:crypto";
import { isOpen, type Phase } from "../../model/turn/turn.ts";
import { markHomeAsUsed } from "../adapters/postgres/homes.ts";
import { keepReserve, usingReserve } from "../adapters/sqlite/reserve.ts";
import { findSession } from "../adapters/store/find.ts";
import { openStore, resolveDatabase, storeExists } from "../adapters/store/open.ts";
import { systemClock } from "../base/clock.ts";
import { badInput, LawfulError } from "../base/errors.ts";
import { resolveHome } from "../base/home.ts";
import { newId } from "../base/ids.ts";
import { checkOptionNames } from "../base/options.ts";
import { maskedMessage } from "../base/secrets/secrets.ts";
import { committedAfter } from "../core/read.ts";
import type { CommittedEvent } from "../core/record.ts";
import type { StoreLocation } from "../core/source.ts";
import type { SessionRow, Store } from "../core/store.ts";
import type { Approvals } from "../features/approvals/types.ts";
import { type Budgets, HomeBudgets } from "../features/budgets/budgets.ts";
import { checkModelsPriced, sessionBudgetChanges } from "../features/budgets/open.ts";
import { HomeMemories, type Memories } from "../features/memories/memories.ts";
import type { Tracer } from "../features/tracing/index.ts";
import type { Cost } from "../views/cost.ts";
import type { Undone, UndoOptions } from "./changes/undo.ts";
import { deleteTree } from "./delete.ts";
import type { Host, RuntimeDeps } from "./deps.ts";
import { checkFilter, rowsMatching, type SessionFilter, treeCosts } from "./listing.ts";
import { createRuntime, type Opener, openRuntime } from "./open.ts";
import {
  type CreateOptions,
  checkCreateOptions,
  checkOpenOptions,
  type OpenOptions,
  type ServedOptions,
} from "./options.ts";
import { planNew } from "./planner.ts";
import { policyWarnings } from "./policies.ts";
import { freeCheckpoints } from "./prune/checkpoints.ts";
import type { PruneOptions, PruneReport } from "./prune/report.ts";
import type { Runtime } from "./runtime.ts";
import type { SearchOptions, SearchResult } from "./search/search.ts";
import { checkedImages, checkedMessage, type MessageOptions, OpenSession, type Session } from "./session.ts";
import { startRuntime } from "./start.ts";

export interface EngineOptions {
  /** Where state is kept. By default LAWFUL_HOME, or else ~/.lawful. */
  home?: string;
  /** A PostgreSQL URL, to keep the journals there. By default LAWFUL_DATABASE_URL, or else SQLite in the home. */
  database?: string;
  /** Where keys and base URLs are read, and what commands inherit. By default process.env. */
  env?: NodeJS.ProcessEnv;
}

const STATUSES = [
  "idle",
  "running",
  "interrupted",
  "waiting",
  "answered",
  "failed",
  "limit",
  "cancelled",
] as const;

/** Its cost is that of all its turns. */
export interface SessionInfo extends Cost {
  id: string;
  name: string | null;
  /** For a subagent, the session that spawned it. */
  parent_id?: string;
  status: (typeof STATUSES)[number];
  /** The start of its first message. */
  task: string | null;
  model: string;
  cwd: string;
  created_at: string;
  updated_at: string;
  events: number;
  journal_head: string | null;
}

/** A `session` is an id, a unique start of one, or a name. */
export interface SessionEngine {
  readonly budgets: Budgets;
  readonly memories: Memories;
  readonly approvals: Approvals;
  createSession(options: CreateOptions): Promise<Session>;
  /** Takes ownership of a stored session, and recovers from any crash. */
  openSession(session: string, options?: OpenOptions): Promise<Session>;
  /** Newest first. */
  sessions(filter?: SessionFilter): Promise<SessionInfo[]>;
  /** Finds a text in any case, in what was said, called, returned or changed. */
  search(text: string, options?: SearchOptions): Promise<SearchResult>;
  /** Leaves a message for a session, whoever has it open. A repeat of the same `key` is ignored. */
  send(session: string, text: string, options?: MessageOptions & { key?: string }): Promise<void>;
  /** Takes back a session's changes to files. It needs no key. */
  undo(session: string, options?: UndoOptions): Promise<Undone>;
  /** Removes a session's journal, artifacts, secrets, own budgets and subagents for good. */
  deleteSession(session: string): Promise<void>;
  /** Removes old trees of sessions, or only their artifacts, and says what it freed and what it left. */
  prune(options: PruneOptions): Promise<PruneReport>;
  /** Closes its open sessions too. */
  close(): Promise<void>;
}

function namesCollector(env: NodeJS.ProcessEnv): boolean {
  const endpoint = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT?.trim() || env.OTEL_EXPORTER_OTLP_ENDPOINT?.trim();
  const isOff = /^\s*true\s*$/i.test(env.OTEL_SDK_DISABLED ?? "");
  return Boolean(endpoint) && !isOff && /otlp/i.test(env.OTEL_TRACES_EXPORTER || "otlp");
}

export class LocalEngine implements SessionEngine {
  readonly host: Host;
  readonly storeLocation: StoreLocation;
  readonly budgets: Budgets;
  readonly memories: Memories;
  readonly approvals: Approvals;
  readonly #open = new Set<Runtime>();
  readonly #warn: ((message: string) => void) | undefined;
  readonly #notify: ((message: string) => void) | undefined;
  readonly #warnedOf = new Set<string>();
  #store: Promise<Store> | undefined;
  #tracer: Promise<Tracer | null> | undefined;
  #closing: Promise<void> | undefined;

  constructor(
    options: EngineOptions &
      Pick<StoreLocation, "readsOnly"> &
      Partial<Pick<Host, "clock" | "listener" | "closesAfterTurn" | "hasClients" | "policyFiles">> & {
        warn?(message: string): void;
        notify?: ((message: string) => void) | undefined;
      } = {},
  ) {
    const { env: given = process.env, clock = systemClock, listener, closesAfterTurn, hasClients } = options;
    const database = resolveDatabase(options.database, given);
    // Put in the environment, the URL is treated as a secret: withheld from commands, and masked in the journal.
    const env = options.database ? { ...given, LAWFUL_DATABASE_URL: options.database } : given;
    const committedAfter = (id: string, sequence: number) => this.#committedAfter(id, sequence);
    this.host = {
      home: resolveHome(options.home, env),
      env,
      clock,
      listener,
      closesAfterTurn,
      hasClients,
      policyFiles: options.policyFiles,
      committedAfter,
      ...(namesCollector(env) && {
        traceOf: async (id: string) => (await this.#openTracer())?.ofSession(id),
      }),
      warnOnce: (message) => this.#warnOnce(message),
    };
    this.#warn = options.warn;
    this.#notify = options.notify;
    this.storeLocation = { home: this.host.home, database, readsOnly: options.readsOnly };
    const stores = {
      existingStore: () => this.existingStore(),
      writableStore: () => this.writableStore(),
      now: () => clock.wall(),
    };
    this.budgets = new HomeBudgets(stores);
    this.memories = new HomeMemories(stores);
    const inbox = async (): Promise<Approvals> => {
      const { ApprovalInbox } = await import("../features/approvals/inbox.ts");
      return new ApprovalInbox({ store: stores.existingStore, now: stores.now, env });
    };
    this.approvals = {
      list: async (session) => (await inbox()).list(session),
      get: async (id) => (await inbox()).get(id),
      approve: async (id, answer) => (await inbox()).approve(id, answer),
      deny: async (id, answer) => (await inbox()).deny(id, answer),
    };
  }

  #openTracer(): Promise<Tracer | null> {
    this.#tracer ??= import("../features/tracing/index.ts").then(({ openTracer }) =>
      openTracer(this.host.env, this.#warn ?? ((message) => process.emitWarning(message))),
    );
    return this.#tracer;
  }

  #assertOpen(): void {
    if (this.#closing !== undefined)
      throw new LawfulError("session_closed", "the engine is closed; open another with openEngine");
  }

  /** The home is created only when there is something to store. */
  writableStore(): Promise<Store> {
    this.#assertOpen();
    this.#store ??= openStore(this.storeLocation).catch((error: unknown) => {
      this.#store = undefined;
      throw error;
    });
    return this.#store;
  }

  async existingStore(): Promise<Store | null> {
    this.#assertOpen();
    return storeExists(this.storeLocation) ? this.writableStore() : null;
  }

  async find(session: string): Promise<{ store: Store; row: SessionRow }> {
    const row = await findSession(await this.existingStore(), session);
    return { store: await this.writableStore(), row };
  }

  async #committedAfter(sessionId: string, sequence: number): Promise<CommittedEvent[]> {
    if (this.#closing === undefined && this.storeLocation.database !== null)
      return committedAfter(await this.writableStore(), sessionId, sequence);
    const store = await openStore(this.storeLocation);
    return committedAfter(store, sessionId, sequence).finally(() => store.close());
  }

  #warnOnce(message: string): void {
    if (this.#warnedOf.has(message)) return;
    this.#warnedOf.add(message);
    this.#warn?.(message);
  }

  /** Warns of each name once, however many sessions the engine opens. */
  #warnOfWithheld(withheld: readonly string[]): void {
    const names = withheld.filter((name) => !this.#warnedOf.has(name));
    for (const name of names) this.#warnedOf.add(name);
    if (names.length > 0)
      this.#warn?.(
        `withheld from commands: ${names.join(", ")}. To pass one, list it in the passEnv setting.`,
      );
  }

  #opener(store: Store, { onApproval }: OpenOptions): Opener {
    const start = (deps: RuntimeDeps): Runtime => {
      this.#assertOpen();
      const runtime = startRuntime({ ...deps, onApproval });
      this.#open.add(runtime);
      this.#warnOfWithheld(runtime.services.withheldVariables);
      for (const warning of [...(deps.plan.warnings ?? []), ...policyWarnings(deps.plan)])
        this.#warn?.(warning);
      if (deps.plan.unusedServers) this.#warnOnce(deps.plan.unusedServers);
      for (const notice of deps.plan.notices ?? []) this.#notify?.(notice);
      void runtime.released.then(() => this.#open.delete(runtime));
      return runtime;
    };
    return { host: this.host, store, start };
  }

  /** Readies the home for a new session. */
  async opener(options: OpenOptions = {}): Promise<Opener> {
    const store = await this.writableStore();
    if (this.storeLocation.database === null) keepReserve(this.host.home);
    else await markHomeAsUsed(store.documents, this.host.home);
    return this.#opener(store, options);
  }

  #toSession(runtime: Runtime, { onApproval, tools, blueprints, laws }: OpenOptions): OpenSession {
    return new OpenSession(runtime, (id) => this.openSession(id, { onApproval, tools, blueprints, laws }));
  }

  /** A `prompt` is stored with the session in one commit, and `resume` then starts its turn. */
  async createSession(
    options: ServedOptions,
    prompt?: string,
    attached?: MessageOptions,
  ): Promise<OpenSession> {
    const { home, env, clock } = this.host;
    checkCreateOptions(options);
    const plan = await planNew(options ?? {}, home, env, this.memories, this.host.policyFiles);
    const images = await checkedImages(attached?.images, plan.settings);
    const id = options.id ?? newId("session");
    const budgets = sessionBudgetChanges(id, plan.settings.budget);
    await checkModelsPriced(await this.existingStore(), id, budgets, plan, clock.wall());

    const opener = await this.opener(options);
    const runtime = await createRuntime(opener, {
      id,
      name: options.name ?? null,
      plan,
      prompt,
      images,
    });
    try {
      // No turn starts before this returns. After a crash here, opening makes the rows from the setting.
      await opener.store.putBudgets(budgets, clock.wall());
    } catch (error) {
      runtime.loop.halt(error);
      await runtime.released;
      throw error;
    }
    return this.#toSession(runtime, options);
  }

  async openRuntime(session: string, options: OpenOptions = {}): Promise<Runtime> {
    const { store, row } = await this.find(session);
    return openRuntime(this.#opener(store, options), row.id, options);
  }

  async openSession(session: string, options: OpenOptions = {}): Promise<OpenSession> {
    checkOpenOptions(options);
    return this.#toSession(await this.openRuntime(session, options), options);
  }

  async statusOf(store: Store, row: SessionRow): Promise<SessionInfo["status"]> {
    if (!isOpen(row.phase)) return row.phase as Extract<Phase, SessionInfo["status"]>;
    return (await store.isOwned(row.id)) ? "running" : "interrupted";
  }

  /** All the stored sessions, and those of them that the filter selects. */
  async select(
    filter: SessionFilter,
  ): Promise<{ store: Store | null; rows: SessionRow[]; wanted: SessionRow[] }> {
    checkFilter(filter, STATUSES);
    const store = await this.existingStore();
    if (store === null) return { store, rows: [], wanted: [] };
    const rows = await store.sessions();
    const wanted: SessionRow[] = [];
    for (const row of rowsMatching(rows, filter))
      if (filter.status?.includes(await this.statusOf(store, row)) ?? true) wanted.push(row);
    return { store, rows, wanted };
  }

  async search(text: string, options: SearchOptions = {}): Promise<SearchResult> {
    const { checkSearch, searchSessions } = await import("./search/search.ts");
    checkSearch(text, options);
    const { status, since, cwd, model } = options;
    const { store, ...sessions } = await this.select({ status, since, cwd, model });
    if (store === null) return { matches: [], more: false, damaged: [] };
    return searchSessions({ store, location: this.storeLocation, ...sessions }, text, options);
  }

  async sessions(filter: SessionFilter = {}): Promise<SessionInfo[]> {
    const { store, rows, wanted } = await this.select(filter);
    if (store === null) return [];
    const costOf = treeCosts(rows);
    const listed: SessionInfo[] = [];
    for (const row of wanted) {
      const status = await this.statusOf(store, row);
      const { id, name, model, cwd, head, parentId } = row;
      listed.push({
        id,
        name,
        ...(parentId !== null && { parent_id: parentId }),
        status,
        task: row.gist?.task ?? null,
        model,
        cwd,
        ...costOf(row),
        created_at: row.createdAt,
        updated_at: row.updatedAt,
        events: head.sequence,
        journal_head: head.hash,
      });
    }
    return listed;
  }

  async send(session: string, text: string, options: MessageOptions & { key?: string } = {}): Promise<void> {
    checkOptionNames("send", options, ["key", "images"]);
    const { key = randomUUID() } = options;
    if (typeof key !== "string") throw badInput("a message's key must be a string");
    const { store, row } = await this.find(session);
    await store.post(row.id, {
      key,
      text: maskedMessage(checkedMessage(text), row.cwd, this.host.env),
      images: await checkedImages(options.images),
    });
    await [...this.#open].find((runtime) => runtime.deps.id === row.id)?.inbox.read();
  }

  async undo(session: string, options: UndoOptions = {}): Promise<Undone> {
    const { store, row } = await this.find(session);
    const { undoOpen, undoStored } = await import("./changes/library.ts");
    const runtime = [...this.#open].find(({ deps }) => deps.id === row.id);
    return runtime?.inOrder(() => undoOpen(runtime, options)) ?? undoStored(this.host, store, row, options);
  }

  deleteSession(session: string): Promise<void> {
    return usingReserve(this.host.home, () => this.#deleteSession(session));
  }

  async #deleteSession(session: string): Promise<void> {
    const { store, row } = await this.find(session);
    if (row.parentId !== null && (await store.find(row.parentId)).length > 0)
      throw badInput(
        `${row.id} is a subagent, and part of the record of ${row.parentId}; delete that, and this goes with it`,
      );
    await deleteTree(store, this.host.home, row.id);
    // The session is gone either way. If this fails, `prune` tries again and says why.
    await freeCheckpoints(store, this.host.home).catch(() => {});
  }

  async prune(options: PruneOptions): Promise<PruneReport> {
    const { prune } = await import("./prune/prune.ts");
    return prune(await this.existingStore(), this.storeLocation, options, this.host.clock.wall());
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    const closings = await Promise.allSettled([...this.#open].map((runtime) => runtime.close()));
    await (await this.#tracer)?.close();
    // If the store failed to open, the caller that needed it already got the error.
    await (await this.#store?.catch(() => undefined))?.close();
    for (const closing of closings) if (closing.status === "rejected") throw closing.reason;
  }
}
