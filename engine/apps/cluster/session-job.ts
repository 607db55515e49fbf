// One session's stay on a worker: from taking its job to finishing that, or offering it to another.
import { resumesAfterCrashes } from "../../../model/hosting/hosting.ts";
import { isOpen } from "../../../model/turn/turn.ts";
import { REPEATABLE } from "../../adapters/postgres/database.ts";
import type { PostgresStore } from "../../adapters/postgres/store.ts";
import { directoryProblem } from "../../base/directory.ts";
import { badInput, LawfulError, messageOf } from "../../base/errors.ts";
import type { SessionRow } from "../../core/store.ts";
import type { LocalEngine } from "../../session/engine.ts";
import type { LoadMarker } from "../hosting/control.ts";
import { HostedSession } from "../hosting/hosted-session.ts";
import { CommandPoller } from "./command-poller.ts";
import { type CommandTable, failureOf } from "./commands.ts";
import type { EnqueueOptions, Queue, QueueJob } from "./queue.ts";

/** Another worker may see what this one cannot, so orders fail only after so many refusals. */
const REFUSALS_BEFORE_FAILING = 3;
const LONGEST_PAUSE_SECONDS = 8;
const WHEN_FREE: EnqueueOptions = { afterSeconds: 1 };

export interface WorkerDeps {
  engine: LocalEngine;
  store: PostgresStore;
  queue: Queue;
  orders: CommandTable;
  warn(message: string): void;
}

/** The terms on which the session is offered again. Otherwise it was "closed" here, or is left "as it is". */
type Next = EnqueueOptions | "closed" | "as it is";

function isOwnedElsewhere(error: unknown): boolean {
  return error instanceof LawfulError && error.code === "session_owned";
}

export class SessionJob {
  ticket: QueueJob;
  /** Resolves when the job is finished. If that fails, the queue offers it again by itself. */
  readonly finished: Promise<void>;
  readonly #premises: WorkerDeps;
  readonly #id: string;
  #lodger: HostedSession | null = null;
  #attendant: CommandPoller | null = null;
  #deadline: AbortSignal | null = null;
  #hasAdopted = false;
  #isFinishing = false;

  constructor(premises: WorkerDeps, ticket: QueueJob) {
    this.#premises = premises;
    this.ticket = ticket;
    this.#id = ticket.sessionId;
    this.finished = this.#stay()
      .then((next) => this.#finish(next))
      .catch(this.#warn);
  }

  readonly #warn = (error: unknown): void => this.#premises.warn(`${this.#id}: ${messageOf(error)}`);

  async #note(problem?: string): Promise<void> {
    const { store, engine } = this.#premises;
    const body: LoadMarker = { socket: null, ...(problem !== undefined && { problem }) };
    await store.documents.put("lodging", { id: this.#id, name: null, body }, engine.host.clock.wall());
  }

  async #stay(): Promise<Next> {
    const { store, queue, orders } = this.#premises;
    await queue.awaitEnqueues(store.database.read, this.#id);
    const [[row], note, isOwned] = await Promise.all([
      store.find(this.#id),
      store.documents.get<LoadMarker>("lodging", this.#id),
      store.isOwned(this.#id),
    ]);
    const left = note?.body;
    if (row === undefined) return "as it is";
    if (left === undefined && (await orders.sessionsWithWork([this.#id])).length === 0) return "as it is";
    if (isOwned) return WHEN_FREE;

    let lodger: HostedSession;
    try {
      lodger = await this.#open(row, left);
    } catch (error) {
      return isOwnedElsewhere(error) ? WHEN_FREE : this.#refuse(error, left);
    }
    return this.#host(lodger);
  }

  async #open({ cwd }: SessionRow, left: LoadMarker | undefined): Promise<HostedSession> {
    const problem = directoryProblem(cwd);
    if (problem !== null)
      throw badInput(`${problem} on this worker; share that folder with every worker, at the same path`);
    const { engine } = this.#premises;
    // The note comes first, since opening may start a turn.
    if (left === undefined || left.problem !== undefined) await this.#note();
    return new HostedSession(await engine.openRuntime(this.#id), true);
  }

  async #refuse(error: unknown, left: LoadMarker | undefined): Promise<Next> {
    const { store, orders } = this.#premises;
    const [problem, refusals] = [messageOf(error), this.ticket.refusals + 1];
    // A note has it tried for ever, which an order alone does not call for.
    if (left !== undefined || (await store.inbox(this.#id)).length > 0) await this.#note(problem);
    else await store.documents.remove("lodging", this.#id);
    if (refusals <= REFUSALS_BEFORE_FAILING) this.#warn(`it cannot run here: ${problem}`);
    if (refusals >= REFUSALS_BEFORE_FAILING)
      for (const { id } of await orders.pendingFor(this.#id)) await orders.reply(id, failureOf(error));
    return { refusals, afterSeconds: Math.min(refusals - 1, LONGEST_PAUSE_SECONDS) };
  }

  async #host(lodger: HostedSession): Promise<Next> {
    const { store, orders } = this.#premises;
    const attendant = new CommandPoller({ lodger, orders, leases: store.leases, warn: this.#warn });
    this.#lodger = lodger;
    this.#attendant = attendant;
    if (this.#deadline === null) attendant.poll();
    else void attendant.handOver(this.#deadline);
    await attendant.ended();
    if (attendant.isClosing && !isOpen(lodger.runtime.loop.state.phase)) return "closed";
    return this.#deadline === null ? this.#afterBreak(await lodger.ended) : {};
  }

  async #afterBreak(error: unknown): Promise<Next> {
    this.#warn(`it broke off: ${messageOf(error)}`);
    if (isOwnedElsewhere(error)) return WHEN_FREE;
    const breaks = this.ticket.breaks + 1;
    if (resumesAfterCrashes(breaks)) return { breaks, afterSeconds: breaks };
    await this.#note(messageOf(error));
    return "as it is";
  }

  #finish(next: Next): Promise<void> {
    const { store, queue } = this.#premises;
    this.#isFinishing = true;
    return store.database.transaction(async (query) => {
      const wasOurs = await queue.finish(query, this.ticket);
      if (typeof next === "object") await queue.enqueue(query, this.#id, next);
      // An adopted job may stand for a message that came too late to be read here.
      else if (this.#hasAdopted) await queue.enqueue(query, this.#id);
      // Without the job, the note may be the next owner's.
      else if (next === "closed" && wasOurs)
        await query("DELETE FROM lawful.documents WHERE kind = 'lodging' AND id = $1", [this.#id]);
    }, REPEATABLE);
  }

  /** After an outage, the queue takes back the jobs of workers that still have their sessions. False if too late. */
  adopt(ticket: QueueJob): boolean {
    if (this.#isFinishing) return false;
    this.ticket = ticket;
    this.#hasAdopted = true;
    return true;
  }

  poll(): void {
    this.#attendant?.poll();
  }

  closeIfIdleFor(ms: number): void {
    if ((this.#attendant?.idleMs ?? -1) >= ms) void this.#attendant?.closeIfIdle();
  }

  /** The queue has taken its job back. If the session has gone too, whatever still runs here is killed at once. */
  async checkOwnership(): Promise<void> {
    await this.#premises.store.leases
      .confirm(this.#id)
      .catch((error) => this.#lodger?.runtime.loop.halt(error));
  }

  async handOver(deadline: AbortSignal): Promise<void> {
    this.#deadline = deadline;
    await this.#attendant?.handOver(deadline);
    await this.finished;
  }
}
