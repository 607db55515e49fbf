// An open session: its loop, wired to its effects, views and watchers.
import type { SessionState } from "../../model/session/state.ts";
import { isOpen } from "../../model/turn.ts";
import { LawfulError } from "../errors.ts";
import { artifactFolder, sessionFolder } from "../home.ts";
import type { Happening } from "../journal/record.ts";
import type { Ownership, Store } from "../journal/store.ts";
import { Board } from "../loop/board.ts";
import { type Clock, LONGEST_TIMER_MS } from "../loop/clock.ts";
import { Effects } from "../loop/effects.ts";
import { Loop, type Standpoint } from "../loop/loop.ts";
import { secretsOf } from "../mcp/plan.ts";
import { McpServer } from "../mcp/server.ts";
import { Shell } from "../process/shell.ts";
import { Paths } from "../tools/paths.ts";
import type { Workplace } from "../tools/tool.ts";
import type { SessionEvent } from "../views/events.ts";
import type { Views } from "../views/views.ts";
import { Audience } from "./audience.ts";
import { Inbox } from "./inbox.ts";
import type { Plan } from "./plan.ts";

/** What every session of an engine shares. */
export interface Host {
  home: string;
  env: NodeJS.ProcessEnv;
  clock: Clock;
  listener?: (event: SessionEvent) => void;
  /** Works after the engine has closed too, for a watcher that is still reading. */
  happeningsAfter(sessionId: string, sequence: number): Promise<Happening[]>;
}

export interface RuntimeParts {
  id: string;
  name: string | null;
  host: Host;
  store: Store;
  ownership: Ownership;
  plan: Plan;
  views: Views;
  from: Standpoint;
}

interface Waiter {
  isOver(state: SessionState, happenings: readonly Happening[]): boolean;
  resolve(happenings: readonly Happening[]): void;
  reject(error: unknown): void;
}

function workplaceOf(
  { id, host: { home }, plan, views }: RuntimeParts,
  shell: Shell,
  sources: Workplace["sources"],
): Workplace {
  const { cwd } = plan.setup;
  const paths = new Paths({
    cwd,
    writable: plan.settings.writableFolders,
    home,
    artifacts: artifactFolder(home, id),
    isInherited: (file) => views.files.artifacts.has(file),
  });
  const network = [plan.settings.network].flat();
  return { cwd, shell, paths, network, sources, lastSeen: (file) => views.files.hashes.get(file) };
}

export class Runtime {
  readonly parts: RuntimeParts;
  readonly loop: Loop;
  readonly inbox: Inbox;
  /** Resolves once the session has let go of everything, whether it was closed or it broke. */
  readonly released: Promise<void>;
  readonly #audience: Audience;
  readonly #board: Board;
  readonly #shell: Shell;
  readonly #servers: ReadonlyMap<string, McpServer>;
  readonly #effects: Effects;
  readonly #waiters = new Set<Waiter>();
  #halted: { error: unknown } | null = null;
  #lastRequest: Promise<unknown> = Promise.resolve();
  #closing: Promise<void> | undefined;
  #onReleased = (): void => {};

  constructor(parts: RuntimeParts) {
    const { id, name, host, store, ownership, plan, views, from } = parts;
    const { home, env, clock, listener } = host;
    const { cwd } = plan.setup;
    const folder = sessionFolder(home, id);
    const secrets = secretsOf(plan.mcp.servers, env);
    const happeningsAfter = (sequence: number): Promise<Happening[]> => host.happeningsAfter(id, sequence);

    this.parts = parts;
    this.released = new Promise((resolve) => {
      this.#onReleased = resolve;
    });
    this.#audience = new Audience({
      sessionId: id,
      sequence: from.head.sequence,
      clock,
      listener,
      happeningsAfter,
    });
    this.#board = new Board((update) => this.#audience.tellLive("tool.progress", update), secrets.hide);
    this.#shell = new Shell({ cwd, env: secrets.withheldFrom(env), folder });
    this.#servers = new Map(
      plan.mcp.servers.map((server) => [server.name, new McpServer(server, secrets.keys)]),
    );
    this.#effects = new Effects({
      provider: plan.provider,
      views,
      reader: plan,
      board: this.#board,
      place: workplaceOf(parts, this.#shell, this.#servers),
      artifacts: { folder: artifactFolder(home, id), maxBytes: plan.settings.artifactMaxBytes },
      keys: secrets.keys,
      // If the loop has halted, whoever waits on the session has been told why.
      observe: (observation) => void this.loop.submit(observation).catch(() => {}),
      onDelta: ({ kind, text }, turn_id) => {
        const type = kind === "text" ? "output.message.delta" : "reason.thinking.delta";
        this.#audience.tellLive(type, { turn_id, delta: secrets.hide(text) });
      },
    });
    this.loop = new Loop({
      session: { id, name, cwd, epoch: ownership.epoch },
      from,
      store,
      clock,
      hideSecrets: secrets.hide,
      surroundings: {
        react: (happenings, state) => this.#react(happenings, state),
        reportOf: (work, put) => this.#effects.reportOf(work, put),
        halt: (error) => void this.#release(error),
      },
    });
    this.inbox = new Inbox(id, store, this.loop);
  }

  #react(happenings: readonly Happening[], state: SessionState): void {
    // Progress that came before these events is shown before them.
    this.#board.flush();
    for (const happening of happenings) {
      this.parts.views.see(happening);
      this.#audience.tellJournaled(happening);
    }
    for (const happening of happenings) this.#effects.start(happening, state);
    for (const waiter of this.#waiters) {
      if (waiter.isOver(state, happenings) && this.#waiters.delete(waiter)) waiter.resolve(happenings);
    }
  }

  /** Resolves with the events of the first record after which `isOver`, or at once if it is so already. */
  until(isOver: Waiter["isOver"]): Promise<readonly Happening[]> {
    if (isOver(this.loop.state, [])) return Promise.resolve([]);
    if (this.#halted !== null) return Promise.reject(this.#halted.error);
    return new Promise((resolve, reject) => this.#waiters.add({ isOver, resolve, reject }));
  }

  /** Runs a caller's request once those made before it have been recorded. */
  inOrder<Result>(request: () => Promise<Result>): Promise<Result> {
    this.assertOpen();
    const result = this.#lastRequest.then(request);
    this.#lastRequest = result.catch(() => {});
    return result;
  }

  watch(): AsyncIterableIterator<SessionEvent> {
    const watcher = this.#audience.watch(this.#board.snapshot());
    if (this.#halted !== null) watcher.end();
    return watcher;
  }

  assertOpen(): void {
    if (this.#halted !== null) throw this.#halted.error;
    if (this.#closing !== undefined) throw this.#closedError();
  }

  #closedError(): LawfulError {
    return new LawfulError("session_closed", `${this.parts.id} is closed; open it again with openSession`);
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    if (this.#halted !== null) return this.released;
    const graceMs = Math.min(this.parts.plan.settings.killGraceMs, LONGEST_TIMER_MS);
    const leftoversEnded = this.#shell.endLeftovers(AbortSignal.timeout(graceMs));
    try {
      await this.inOrder(() => this.loop.submit(() => ({ type: "close" })));
      await this.until((state) => !isOpen(state.phase) && Object.keys(state.jobs).length === 0);
    } finally {
      // Servers go last, so that their calls end as cancelled and not as failed.
      await Promise.all([leftoversEnded, this.#closeServers(AbortSignal.timeout(graceMs))]);
      this.loop.halt(this.#closedError());
      await this.released;
    }
  }

  async #closeServers(force: AbortSignal): Promise<void> {
    await Promise.all([...this.#servers.values()].map((server) => server.close(force)));
  }

  async #release(error: unknown): Promise<void> {
    this.#halted = { error };
    this.#effects.abandon();
    this.parts.plan.provider.close();
    await Promise.all([
      this.#shell.endLeftovers(AbortSignal.abort()),
      this.#closeServers(AbortSignal.abort()),
    ]);
    await this.parts.ownership.release();
    this.#audience.dismiss();
    for (const waiter of this.#waiters) waiter.reject(error);
    this.#waiters.clear();
    this.#onReleased();
  }
}
