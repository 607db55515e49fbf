// One session on a worker: from taking its job off the queue to finishing that job, or putting it back.

import { openRetry, pickupVerdict, releaseVerdict } from "../../../model/hosting/requeue.ts";
import { idleAction } from "../../../model/hosting/unloading.ts";
import { isOpen } from "../../../model/turn/turn.ts";
import { IDEMPOTENT } from "../../adapters/postgres/database.ts";
import type { PostgresStore } from "../../adapters/postgres/store.ts";
import { directoryProblem } from "../../base/directory.ts";
import { badInput, LawfulError, messageOf } from "../../base/errors.ts";
import type { SessionRow } from "../../core/store.ts";
import type { LocalEngine } from "../../session/engine.ts";
import type { LoadMarker } from "../hosting/control.ts";
import { HostedSession } from "../hosting/hosted-session.ts";
import { LoadMarkers } from "../hosting/load-markers.ts";
import { CommandPoller } from "./command-poller.ts";
import { type CommandTable, failureOf } from "./commands.ts";
import type { EnqueueOptions, Queue, QueueJob } from "./queue.ts";

const WHEN_FREE: EnqueueOptions = { afterSeconds: 1 };

export interface WorkerDeps {
  engine: LocalEngine;
  store: PostgresStore;
  queue: Queue;
  commands: CommandTable;
  warn(message: string): void;
}

/** Options put the job back in the queue. "closed" also removes the session's load marker, and "dropped" keeps it. */
type Next = EnqueueOptions | "closed" | "dropped";

function isOwnedElsewhere(error: unknown): boolean {
  return error instanceof LawfulError && error.code === "session_owned";
}

export class SessionJob {
  queueJob: QueueJob;
  /** Resolves when the job is finished. If that fails, the queue retries it by itself. */
  readonly finished: Promise<void>;
  readonly #deps: WorkerDeps;
  readonly #id: string;
  readonly #markers: LoadMarkers;
  #hosted: HostedSession | null = null;
  #poller: CommandPoller | null = null;
  #deadline: AbortSignal | null = null;
  #hasAdopted = false;
  #isFinishing = false;

  constructor(deps: WorkerDeps, queueJob: QueueJob) {
    this.#deps = deps;
    this.queueJob = queueJob;
    this.#id = queueJob.sessionId;
    this.#markers = new LoadMarkers(deps.store, deps.engine.host.clock, null);
    this.finished = this.#run()
      .then((next) => this.#finish(next))
      .catch(this.#warn);
  }

  readonly #warn = (error: unknown): void => this.#deps.warn(`${this.#id}: ${messageOf(error)}`);

  async #run(): Promise<Next> {
    const { store, queue, commands } = this.#deps;
    await queue.awaitEnqueues(store.database.read, this.#id);
    const [[row], marker, isOwned] = await Promise.all([
      store.find(this.#id),
      this.#markers.get(this.#id),
      store.isOwned(this.#id),
    ]);
    const wasLeftLoaded = marker !== undefined;
    const hasWork = (await commands.sessionsWithWork([this.#id])).length > 0;
    const verdict = pickupVerdict({ exists: row !== undefined, wasLeftLoaded, hasWork, isOwned });
    if (verdict === "drop" || row === undefined) return "dropped";
    if (verdict === "wait") return WHEN_FREE;

    let hosted: HostedSession;
    try {
      hosted = await this.#open(row, marker);
    } catch (error) {
      return isOwnedElsewhere(error) ? WHEN_FREE : this.#afterFailedOpen(error, wasLeftLoaded);
    }
    return this.#host(hosted);
  }

  async #open({ cwd }: SessionRow, marker: LoadMarker | undefined): Promise<HostedSession> {
    const problem = directoryProblem(cwd);
    if (problem !== null)
      throw badInput(`${problem} on this worker; share that folder with every worker, at the same path`);
    const { engine } = this.#deps;
    // The marker comes first, since opening may start a turn.
    if (marker === undefined || marker.problem !== undefined) await this.#markers.put(this.#id);
    return new HostedSession(await engine.openRuntime(this.#id), true);
  }

  async #afterFailedOpen(error: unknown, wasLeftLoaded: boolean): Promise<Next> {
    const { store, commands } = this.#deps;
    const failures = this.queueJob.refusals + 1;
    const hasMessages = (await store.inbox(this.#id)).length > 0;
    const retry = openRetry({ failures, wasLeftLoaded, hasMessages });
    await (retry.persists ? this.#markers.put(this.#id, messageOf(error)) : this.#markers.remove(this.#id));
    if (retry.logs) this.#warn(`it cannot run here: ${messageOf(error)}`);
    if (retry.failsCommands)
      for (const { id } of await commands.pendingFor(this.#id)) await commands.reply(id, failureOf(error));
    return { refusals: failures, afterSeconds: retry.afterSeconds };
  }

  async #host(hosted: HostedSession): Promise<Next> {
    const { store, commands } = this.#deps;
    const poller = new CommandPoller({ hosted, commands, leases: store.leases, warn: this.#warn });
    this.#hosted = hosted;
    this.#poller = poller;
    if (this.#deadline === null) poller.poll();
    else void poller.handOver(this.#deadline);
    await poller.ended();
    return this.#afterRelease(hosted, poller.isClosing);
  }

  async #afterRelease(hosted: HostedSession, wasClosed: boolean): Promise<Next> {
    const error = await hosted.ended;
    const crashes = this.queueJob.breaks + 1;
    const verdict = releaseVerdict({
      wasClosed,
      turnIsOpen: isOpen(hosted.runtime.loop.state.phase),
      isDraining: this.#deadline !== null,
      wasTakenOver: isOwnedElsewhere(error),
      crashes,
    });
    if (verdict === "done") return "closed";
    if (verdict === "hand_over") return {};
    this.#warn(`it crashed: ${messageOf(error)}`);
    if (verdict === "wait") return WHEN_FREE;
    if (verdict === "retry") return { breaks: crashes, afterSeconds: crashes };
    await this.#markers.put(this.#id, messageOf(error));
    return "dropped";
  }

  #finish(next: Next): Promise<void> {
    const { store, queue } = this.#deps;
    this.#isFinishing = true;
    return store.database.transaction(async (query) => {
      const wasOurs = await queue.finish(query, this.queueJob);
      if (typeof next === "object") await queue.enqueue(query, this.#id, next);
      // An adopted job may stand for a message that came too late to be read here.
      else if (this.#hasAdopted) await queue.enqueue(query, this.#id);
      // If the queue took the job back, the marker may be the next owner's.
      else if (next === "closed" && wasOurs)
        await query("DELETE FROM lawful.documents WHERE kind = 'lodging' AND id = $1", [this.#id]);
    }, IDEMPOTENT);
  }

  /** After an outage, the queue takes back the jobs of workers that still have their sessions. False if too late. */
  adopt(queueJob: QueueJob): boolean {
    if (this.#isFinishing) return false;
    this.queueJob = queueJob;
    this.#hasAdopted = true;
    return true;
  }

  poll(): void {
    this.#poller?.poll();
  }

  closeIfIdleFor(ms: number): void {
    if (this.#hosted !== null && idleAction(this.#hosted.idleState, ms) === "unload")
      void this.#poller?.closeIfIdle();
  }

  /** The queue has taken its job back. If the session has gone too, whatever still runs here is killed at once. */
  async checkOwnership(): Promise<void> {
    await this.#deps.store.leases.confirm(this.#id).catch((error) => this.#hosted?.runtime.loop.halt(error));
  }

  async handOver(deadline: AbortSignal): Promise<void> {
    this.#deadline = deadline;
    await this.#poller?.handOver(deadline);
    await this.finished;
  }
}
