// Runs a server's sessions in its own process: loads one when it is asked for, unloads it when it has been idle,
// and after a restart continues those that were loaded.

import { setMaxListeners } from "node:events";
import { resumesAfterCrashes } from "../../../model/hosting/hosting.ts";
import { idleAction, loadVerdict, mayUnload } from "../../../model/hosting/unloading.ts";
import { LawfulError, messageOf } from "../../base/errors.ts";
import type { Store } from "../../core/store.ts";
import type { LocalEngine } from "../../session/engine.ts";
import type { CommandReply, PostedMessage, SessionCommand, SessionControl } from "./control.ts";
import { HostedSession } from "./hosted-session.ts";
import { LoadMarkers } from "./load-markers.ts";

const POLL_EVERY_MS = 1000;
/** How often a session that could not continue is tried again. */
const RETRY_EVERY_MS = 10_000;

interface PoolDeps {
  engine: LocalEngine;
  store: Store;
  socket: string | null;
  idleMs: number;
  maxSessions: number;
  warn(message: string): void;
}

/** So many sessions are running that no other can be loaded. */
export class Overloaded extends Error {}

export class SessionPool implements SessionControl {
  readonly #deps: PoolDeps;
  /** Each is loading, loaded or being unloaded. */
  readonly #sessions = new Map<string, Promise<HostedSession>>();
  readonly #loaded = new Map<string, HostedSession>();
  readonly #unloading = new Map<string, Promise<void>>();
  readonly #timers: NodeJS.Timeout[] = [];
  /** How often each has crashed since it was last unloaded. */
  readonly #crashes = new Map<string, number>();
  /** When each session that could not continue after an answer was last tried. */
  readonly #triedAt = new Map<string, number>();
  readonly #markers: LoadMarkers;
  #isResuming = false;
  #isStopping = false;

  constructor(deps: PoolDeps) {
    this.#deps = deps;
    this.#markers = new LoadMarkers(deps.store, deps.engine.host.clock, deps.socket);
  }

  get sessionsLoaded(): number {
    return this.#loaded.size;
  }

  /** Resolves once every session that was left loaded has been tried. */
  async start(): Promise<void> {
    this.#timers.push(
      setInterval(() => this.#checkLoaded(), Math.min(POLL_EVERY_MS, this.#deps.idleMs || POLL_EVERY_MS)),
      setInterval(() => void this.#resumeLeftLoaded(), RETRY_EVERY_MS),
      setInterval(() => void this.#continueAnswered(), POLL_EVERY_MS),
    );
    await this.#resumeLeftLoaded();
  }

  async #resumeLeftLoaded(): Promise<void> {
    const { store, warn } = this.#deps;
    if (this.#isResuming) return;
    this.#isResuming = true;
    try {
      for (const id of await this.#markers.all()) {
        const isSettled =
          this.#sessions.has(id) ||
          this.#unloading.has(id) ||
          !resumesAfterCrashes(this.#crashes.get(id) ?? 0);
        if (this.#isStopping || isSettled || (await store.isOwned(id))) continue;
        const problem = await this.execute(id, { kind: "wake" }).then(() => null, messageOf);
        if (problem !== null && !this.#isStopping && (await this.#markers.putProblem(id, problem)))
          warn(`${id} cannot be resumed: ${problem}`);
      }
    } catch (error) {
      if (!this.#isStopping) warn(messageOf(error));
    } finally {
      this.#isResuming = false;
    }
  }

  /** Loads the suspended sessions whose questions have been answered, by any process, or have expired. */
  async #continueAnswered(): Promise<void> {
    const { store, engine, warn } = this.#deps;
    try {
      const due = await store.approvals.due(engine.host.clock.wall().getTime());
      for (const id of this.#triedAt.keys()) if (!due.includes(id)) this.#triedAt.delete(id);
      for (const id of due) {
        const triedAt = this.#triedAt.get(id);
        if (this.#sessions.has(id) || (triedAt !== undefined && performance.now() - triedAt < RETRY_EVERY_MS))
          continue;
        this.#triedAt.set(id, performance.now());
        const problem = await this.execute(id, { kind: "wake" }).then(() => null, messageOf);
        if (problem === null) this.#triedAt.delete(id);
        else if (triedAt === undefined && !this.#isStopping)
          warn(`${id} cannot continue after its answer: ${problem}`);
      }
    } catch (error) {
      if (!this.#isStopping) warn(messageOf(error));
    }
  }

  #checkLoaded(): void {
    const logError = (error: unknown): void => this.#deps.warn(messageOf(error));
    for (const [id, hosted] of this.#loaded) {
      const action = idleAction(hosted.idleState, this.#deps.idleMs);
      if (action === "wake") hosted.execute({ kind: "wake" }).catch(logError);
      else if (action === "unload") this.#unload(id, hosted).catch(logError);
      // Another process may have left it a message or an answer.
      else
        hosted.runtime.inbox
          .read()
          .then(() => hosted.runtime.answers.read())
          .catch(logError);
    }
  }

  async #load(id: string): Promise<HostedSession> {
    const { engine, warn } = this.#deps;
    const hosted = await this.#markers.whileOpening(
      id,
      async (wasLeft) => new HostedSession(await engine.openRuntime(id), wasLeft),
    );
    await this.#markers.put(id).catch((error) => warn(messageOf(error)));
    this.#loaded.set(id, hosted);
    void hosted.ended.then((error) => this.#ended(id, hosted, error));
    return hosted;
  }

  #ended(id: string, hosted: HostedSession, error: unknown): void {
    if (this.#loaded.get(id) !== hosted) return;
    this.#forget(id, hosted);
    if (this.#isStopping) return;
    const crashes = (this.#crashes.get(id) ?? 0) + 1;
    this.#crashes.set(id, crashes);
    const next = resumesAfterCrashes(crashes)
      ? "it will be resumed"
      : "it now waits for a caller to resume it";
    this.#deps.warn(`${id} crashed, and ${next}: ${messageOf(error)}`);
  }

  #forget(id: string, hosted: HostedSession): void {
    if (this.#loaded.get(id) !== hosted) return;
    this.#loaded.delete(id);
    this.#sessions.delete(id);
  }

  #unload(id: string, hosted: HostedSession): Promise<void> {
    this.#forget(id, hosted);
    this.#crashes.delete(id);
    const unloading = hosted.runtime
      .close()
      .then(() => this.#markers.remove(id))
      .finally(() => this.#unloading.delete(id));
    this.#unloading.set(id, unloading);
    return unloading;
  }

  #makeRoom(): void {
    const { maxSessions, warn } = this.#deps;
    const idle = [...this.#loaded].find(([, hosted]) => mayUnload(hosted.idleState));
    const verdict = loadVerdict({ loaded: this.#sessions.size, max: maxSessions }, idle !== undefined);
    if (verdict === "load") return;
    if (verdict === "refuse" || idle === undefined)
      throw new Overloaded(`${maxSessions} sessions are busy; try again when one has ended`);
    this.#unload(...idle).catch((error) => warn(messageOf(error)));
  }

  async #with<Result>(id: string, use: (hosted: HostedSession) => Promise<Result>): Promise<Result> {
    // It is tried again only if it was unloaded in the instant between its loading and its use.
    for (;;) {
      while (this.#unloading.has(id)) await this.#unloading.get(id)?.catch(() => {});
      if (this.#isStopping) throw new LawfulError("session_closed", "the server is stopping; try again");
      if (!this.#sessions.has(id)) {
        this.#makeRoom();
        const loading = this.#load(id);
        this.#sessions.set(id, loading);
        loading.catch(() => this.#sessions.delete(id));
      }
      const hosted = await this.#sessions.get(id);
      if (hosted !== undefined && !this.#unloading.has(id)) return hosted.whileServing(() => use(hosted));
    }
  }

  /** It is loaded first, so that a session which cannot run takes no message. */
  async post(id: string, message: PostedMessage): Promise<void> {
    const { store } = this.#deps;
    await this.#with(id, async (hosted) => {
      const text = hosted.runtime.secrets.refreshed().hide(message.text);
      await store.post(id, { key: message.id, text, images: message.images, startsTurn: true });
      // The message is safe whatever happens now, and an error would make its sender send it twice.
      await hosted.execute({ kind: "wake" }).catch(() => {});
    });
  }

  async #unloadOnRequest(id: string, force: boolean): Promise<{ unloaded: boolean }> {
    const hosted = await this.#sessions.get(id)?.catch(() => undefined);
    if (hosted !== undefined && !force && !hosted.isIdle) return { unloaded: false };
    await (this.#unloading.get(id) ?? (hosted && this.#unload(id, hosted)));
    return { unloaded: true };
  }

  async execute<Given extends SessionCommand>(id: string, given: Given): Promise<CommandReply<Given>> {
    const command: SessionCommand = given;
    const reply =
      command.kind === "unload"
        ? this.#unloadOnRequest(id, command.force)
        : this.#with(id, (hosted) => hosted.execute(command));
    return (await reply) as CommandReply<Given>;
  }

  /** Leaves every session for the next start to continue. Work that could be lost has until `deadline`. */
  async stop(deadline: AbortSignal): Promise<void> {
    this.#isStopping = true;
    for (const timer of this.#timers) clearInterval(timer);
    setMaxListeners(0, deadline);
    const leaving = [...this.#sessions].map(async ([id, loading]) => {
      const hosted = await loading;
      await (mayUnload(hosted.idleState) ? this.#unload(id, hosted) : hosted.handOver(deadline));
    });
    await Promise.allSettled([...leaving, ...this.#unloading.values()]);
  }
}
