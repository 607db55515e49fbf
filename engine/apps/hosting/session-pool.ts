// Runs a server's sessions in its own process: loads one when it is asked for, unloads it when it has been idle,
// and after a restart goes on with those that were loaded.
import { setMaxListeners } from "node:events";
import { resumesAfterCrashes } from "../../../model/hosting/hosting.ts";
import { LawfulError, messageOf } from "../../base/errors.ts";
import type { Store } from "../../core/store.ts";
import type { LocalEngine } from "../../session/engine.ts";
import type { CommandReply, SessionCommand, SessionControl } from "./control.ts";
import { HostedSession } from "./hosted-session.ts";
import { LoadMarkers } from "./load-markers.ts";

const LOOK_EVERY_MS = 1000;
/** How often a session that could not go on is tried again. */
const RETRY_EVERY_MS = 10_000;

interface PoolDeps {
  engine: LocalEngine;
  store: Store;
  socket: string | null;
  idleMs: number;
  maxSessions: number;
  warn(message: string): void;
}

/** So many sessions are at work that no other can be loaded. */
export class Overloaded extends Error {}

export class SessionPool implements SessionControl {
  readonly #parts: PoolDeps;
  /** Each is loading, loaded or being unloaded. */
  readonly #lodgers = new Map<string, Promise<HostedSession>>();
  readonly #loaded = new Map<string, HostedSession>();
  readonly #unloading = new Map<string, Promise<void>>();
  readonly #timers: NodeJS.Timeout[] = [];
  /** How often each has broken off since it was last unloaded. */
  readonly #breaks = new Map<string, number>();
  readonly #lodgings: LoadMarkers;
  #isResuming = false;
  #isStopping = false;

  constructor(parts: PoolDeps) {
    this.#parts = parts;
    this.#lodgings = new LoadMarkers(parts.store, parts.engine.host.clock, parts.socket);
  }

  get sessionsLoaded(): number {
    return this.#loaded.size;
  }

  /** Resolves once every session that was left loaded has been tried. */
  async start(): Promise<void> {
    this.#timers.push(
      setInterval(() => this.#look(), Math.min(LOOK_EVERY_MS, this.#parts.idleMs || LOOK_EVERY_MS)),
      setInterval(() => void this.#resumeLeft(), RETRY_EVERY_MS),
    );
    await this.#resumeLeft();
  }

  async #resumeLeft(): Promise<void> {
    const { store, warn } = this.#parts;
    if (this.#isResuming) return;
    this.#isResuming = true;
    try {
      for (const id of await this.#lodgings.all()) {
        const isSettled =
          this.#lodgers.has(id) || this.#unloading.has(id) || !resumesAfterCrashes(this.#breaks.get(id) ?? 0);
        if (this.#isStopping || isSettled || (await store.isOwned(id))) continue;
        const problem = await this.execute(id, { kind: "wake" }).then(() => null, messageOf);
        if (problem !== null && !this.#isStopping && (await this.#lodgings.putProblem(id, problem)))
          warn(`${id} cannot go on: ${problem}`);
      }
    } catch (error) {
      if (!this.#isStopping) warn(messageOf(error));
    } finally {
      this.#isResuming = false;
    }
  }

  #look(): void {
    const complain = (error: unknown): void => this.#parts.warn(messageOf(error));
    for (const [id, lodger] of this.#loaded) {
      // A caller had it loaded, for some other order, before its turn to be resumed came.
      if (lodger.needsWake && lodger.idleMs !== null) lodger.execute({ kind: "wake" }).catch(complain);
      else if ((lodger.idleMs ?? -1) >= this.#parts.idleMs) this.#unload(id, lodger).catch(complain);
      // Another process may have left it a message.
      else void lodger.runtime.inbox.read();
    }
  }

  async #load(id: string): Promise<HostedSession> {
    const { engine, warn } = this.#parts;
    const lodger = await this.#lodgings.whileOpening(
      id,
      async (wasLeft) => new HostedSession(await engine.openRuntime(id), wasLeft),
    );
    await this.#lodgings.put(id).catch((error) => warn(messageOf(error)));
    this.#loaded.set(id, lodger);
    void lodger.ended.then((error) => this.#ended(id, lodger, error));
    return lodger;
  }

  #ended(id: string, lodger: HostedSession, error: unknown): void {
    if (this.#loaded.get(id) !== lodger) return;
    this.#forget(id, lodger);
    if (this.#isStopping) return;
    const breaks = (this.#breaks.get(id) ?? 0) + 1;
    this.#breaks.set(id, breaks);
    const next = resumesAfterCrashes(breaks)
      ? "it will be resumed"
      : "it now waits for a caller to resume it";
    this.#parts.warn(`${id} broke off, and ${next}: ${messageOf(error)}`);
  }

  #forget(id: string, lodger: HostedSession): void {
    if (this.#loaded.get(id) !== lodger) return;
    this.#loaded.delete(id);
    this.#lodgers.delete(id);
  }

  #unload(id: string, lodger: HostedSession): Promise<void> {
    this.#forget(id, lodger);
    this.#breaks.delete(id);
    const unloading = lodger.runtime
      .close()
      .then(() => this.#lodgings.remove(id))
      .finally(() => this.#unloading.delete(id));
    this.#unloading.set(id, unloading);
    return unloading;
  }

  #makeRoom(): void {
    const { maxSessions, warn } = this.#parts;
    if (this.#lodgers.size < maxSessions) return;
    const idle = [...this.#loaded].find(([, lodger]) => lodger.idleMs !== null && !lodger.needsWake);
    if (idle === undefined)
      throw new Overloaded(`${maxSessions} sessions are at work; try again when one has ended`);
    this.#unload(...idle).catch((error) => warn(messageOf(error)));
  }

  async #with<Result>(id: string, use: (lodger: HostedSession) => Promise<Result>): Promise<Result> {
    // It is tried again only if it was unloaded in the instant between its loading and its use.
    for (;;) {
      while (this.#unloading.has(id)) await this.#unloading.get(id)?.catch(() => {});
      if (this.#isStopping) throw new LawfulError("session_closed", "the server is stopping; try again");
      if (!this.#lodgers.has(id)) {
        this.#makeRoom();
        const loading = this.#load(id);
        this.#lodgers.set(id, loading);
        loading.catch(() => this.#lodgers.delete(id));
      }
      const lodger = await this.#lodgers.get(id);
      if (lodger !== undefined && !this.#unloading.has(id)) return lodger.whileServing(() => use(lodger));
    }
  }

  /** It is loaded first, so that a session which cannot run takes no message. */
  async post(id: string, message: { id: string; text: string }): Promise<void> {
    const { store } = this.#parts;
    await this.#with(id, async (lodger) => {
      const text = lodger.runtime.secrets.refreshed().hide(message.text);
      await store.post(id, { key: message.id, text, startsTurn: true });
      // The message is safe whatever happens now, and an error would make its sender send it twice.
      await lodger.execute({ kind: "wake" }).catch(() => {});
    });
  }

  async #unloadOnOrder(id: string, force: boolean): Promise<{ unloaded: boolean }> {
    const lodger = await this.#lodgers.get(id)?.catch(() => undefined);
    if (lodger !== undefined && !force && lodger.idleMs === null) return { unloaded: false };
    await (this.#unloading.get(id) ?? (lodger && this.#unload(id, lodger)));
    return { unloaded: true };
  }

  async execute<Given extends SessionCommand>(id: string, given: Given): Promise<CommandReply<Given>> {
    const order: SessionCommand = given;
    const reply =
      order.kind === "unload"
        ? this.#unloadOnOrder(id, order.force)
        : this.#with(id, (lodger) => lodger.execute(order));
    return (await reply) as CommandReply<Given>;
  }

  /** Leaves every session for the next start to go on with. Work that could be lost has until `deadline`. */
  async stop(deadline: AbortSignal): Promise<void> {
    this.#isStopping = true;
    for (const timer of this.#timers) clearInterval(timer);
    setMaxListeners(0, deadline);
    const leaving = [...this.#lodgers].map(async ([id, loading]) => {
      const lodger = await loading;
      const isDone = lodger.idleMs !== null && !lodger.needsWake;
      await (isDone ? this.#unload(id, lodger) : lodger.handOver(deadline));
    });
    await Promise.allSettled([...leaving, ...this.#unloading.values()]);
  }
}
