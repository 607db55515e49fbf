// Runs a server's sessions in its own process: loads one when it is asked for, unloads it when it has been idle,
// and after a restart goes on with those that were loaded.
import { setMaxListeners } from "node:events";
import type { LocalEngine } from "../engine.ts";
import { LawfulError, messageOf } from "../errors.ts";
import type { Store } from "../journal/store.ts";
import { Secrets } from "../secrets.ts";
import type { Control, Lodging, Order, Reply } from "./control.ts";
import { Lodger } from "./lodger.ts";

const LOOK_EVERY_MS = 1000;
/** How often a session that could not go on is tried again. */
const RETRY_EVERY_MS = 10_000;

export interface KeeperParts {
  engine: LocalEngine;
  store: Store;
  socket: string | null;
  idleMs: number;
  maxSessions: number;
  warn(message: string): void;
}

/** So many sessions are at work that no other can be loaded. */
export class Overloaded extends Error {}

export class Keeper implements Control {
  readonly #parts: KeeperParts;
  /** Each is loading, loaded or being unloaded. */
  readonly #lodgers = new Map<string, Promise<Lodger>>();
  readonly #loaded = new Map<string, Lodger>();
  readonly #unloading = new Map<string, Promise<void>>();
  readonly #timers: NodeJS.Timeout[] = [];
  #isStopping = false;

  constructor(parts: KeeperParts) {
    this.#parts = parts;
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

  async #note(id: string, problem?: string): Promise<void> {
    const { store, socket, engine } = this.#parts;
    const body: Lodging = { socket, ...(problem !== undefined && { problem }) };
    await store.documents.put("lodging", { id, name: null, body }, engine.host.clock.wall());
  }

  async #resumeLeft(): Promise<void> {
    const { store, warn } = this.#parts;
    try {
      for (const { id, body } of await store.documents.list<Lodging>("lodging")) {
        if (this.#isStopping || this.#lodgers.has(id) || (await store.isOwned(id))) continue;
        const problem = await this.order(id, { kind: "wake" }).then(() => null, messageOf);
        if (problem === null || problem === body.problem || this.#isStopping) continue;
        warn(`${id} cannot go on: ${problem}`);
        await this.#note(id, problem);
      }
    } catch (error) {
      warn(messageOf(error));
    }
  }

  #look(): void {
    for (const [id, lodger] of this.#loaded) {
      if ((lodger.idleMs ?? -1) >= this.#parts.idleMs)
        this.#unload(id, lodger).catch((error) => this.#parts.warn(messageOf(error)));
      // Another process may have left it a message.
      else void lodger.runtime.inbox.read();
    }
  }

  /** The note comes first, since opening may start a turn. */
  async #load(id: string): Promise<Lodger> {
    const { engine, store } = this.#parts;
    const earlier = await store.documents.get<Lodging>("lodging", id);
    if (earlier === null && !(await store.isOwned(id))) await this.#note(id);
    try {
      const lodger = new Lodger(await engine.openRuntime(id));
      this.#loaded.set(id, lodger);
      void lodger.runtime.released.then(() => this.#forget(id, lodger));
      if (earlier !== null) await this.#note(id);
      return lodger;
    } catch (error) {
      if (earlier === null && !this.#loaded.has(id)) await store.documents.remove("lodging", id);
      throw error;
    }
  }

  #forget(id: string, lodger: Lodger): void {
    if (this.#loaded.get(id) !== lodger) return;
    this.#loaded.delete(id);
    this.#lodgers.delete(id);
  }

  #unload(id: string, lodger: Lodger): Promise<void> {
    this.#forget(id, lodger);
    const unloading = lodger.runtime
      .close()
      .then(() => this.#parts.store.documents.remove("lodging", id))
      .finally(() => this.#unloading.delete(id));
    this.#unloading.set(id, unloading);
    return unloading;
  }

  #makeRoom(): void {
    const { maxSessions, warn } = this.#parts;
    if (this.#lodgers.size < maxSessions) return;
    const idle = [...this.#loaded].find(([, lodger]) => lodger.idleMs !== null);
    if (idle === undefined)
      throw new Overloaded(`${maxSessions} sessions are at work; try again when one has ended`);
    this.#unload(...idle).catch((error) => warn(messageOf(error)));
  }

  async #with<Result>(id: string, use: (lodger: Lodger) => Promise<Result>): Promise<Result> {
    // It is tried again only if it was unloaded in the instant between its loading and its use.
    for (;;) {
      while (this.#unloading.has(id)) await this.#unloading.get(id)?.catch(() => {});
      if (this.#isStopping) throw new LawfulError("session_closed", "the server is stopping; try again");
      if (!this.#lodgers.has(id)) {
        this.#makeRoom();
        const loading = this.#load(id);
        this.#lodgers.set(id, loading);
        loading.catch(() => this.#loaded.has(id) || this.#lodgers.delete(id));
      }
      const lodger = await this.#lodgers.get(id);
      if (lodger !== undefined && !this.#unloading.has(id)) return lodger.serving(() => use(lodger));
    }
  }

  /** It is loaded first, so that a session which cannot run takes no message. */
  async post(id: string, message: { id: string; text: string }): Promise<void> {
    const { store, engine } = this.#parts;
    const text = new Secrets(engine.host.env).hide(message.text);
    await this.#with(id, async (lodger) => {
      await store.post(id, { key: message.id, text, startsTurn: true });
      await lodger.obey({ kind: "wake" });
    });
  }

  async #unloadOnOrder(id: string, force: boolean): Promise<{ unloaded: boolean }> {
    const lodger = await this.#lodgers.get(id)?.catch(() => undefined);
    if (lodger !== undefined && !force && lodger.idleMs === null) return { unloaded: false };
    await (this.#unloading.get(id) ?? (lodger && this.#unload(id, lodger)));
    return { unloaded: true };
  }

  async order<Given extends Order>(id: string, given: Given): Promise<Reply<Given>> {
    const order: Order = given;
    const reply =
      order.kind === "unload"
        ? this.#unloadOnOrder(id, order.force)
        : this.#with(id, (lodger) => lodger.obey(order));
    return (await reply) as Reply<Given>;
  }

  /** Leaves every session for the next start to go on with. Work that could be lost has until `deadline`. */
  async stop(deadline: AbortSignal): Promise<void> {
    this.#isStopping = true;
    for (const timer of this.#timers) clearInterval(timer);
    setMaxListeners(0, deadline);
    const leaving = [...this.#lodgers].map(async ([id, loading]) => {
      const lodger = await loading;
      await (lodger.idleMs === null ? lodger.handOver(deadline) : this.#unload(id, lodger));
    });
    await Promise.allSettled([...leaving, ...this.#unloading.values()]);
  }
}
