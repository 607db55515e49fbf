// One session's stay on a worker: from taking its job to finishing that, or offering it to another.
import { mayCarryOut } from "../../model/ownership.ts";
import { isOpen } from "../../model/turn.ts";
import { directoryProblem } from "../directory.ts";
import type { LocalEngine } from "../engine.ts";
import { badInput, LawfulError, messageOf } from "../errors.ts";
import type { Lodging } from "../hosting/control.ts";
import { Lodger } from "../hosting/lodger.ts";
import { REPEATABLE } from "../journal/postgres/database.ts";
import type { PostgresStore } from "../journal/postgres/store.ts";
import { failureOf, type Orders, type WaitingOrder } from "./orders.ts";
import type { Queue, Ticket } from "./queue.ts";

/** Another worker may see what this one cannot, so orders fail only after so many have said no. */
const REFUSALS_BEFORE_FAILING = 3;
const LONGEST_PAUSE_SECONDS = 10;

export interface Premises {
  engine: LocalEngine;
  store: PostgresStore;
  queue: Queue;
  orders: Orders;
  warn(message: string): void;
}

/** When the session is to be offered again, if it is. */
type Next = { afterSeconds: number; refusals?: number } | null;

export class Tenancy {
  readonly ticket: Ticket;
  /** Resolves when the job is finished. If that fails, the queue offers it again by itself. */
  readonly over: Promise<void>;
  readonly #premises: Premises;
  readonly #id: string;
  readonly #ordersAtWork = new Map<string, Promise<void>>();
  #lodger: Lodger | null = null;
  #attending: Promise<void> = Promise.resolve();
  #isCalled = false;
  #isClosing = false;
  #deadline: AbortSignal | null = null;

  constructor(premises: Premises, ticket: Ticket) {
    this.#premises = premises;
    this.ticket = ticket;
    this.#id = ticket.sessionId;
    this.over = this.#stay()
      .then((next) => this.#finish(next))
      .catch((error) => this.#warn(error));
  }

  #warn(error: unknown): void {
    this.#premises.warn(`${this.#id}: ${messageOf(error)}`);
  }

  /** Null unless it is loaded and idle. */
  get idleMs(): number | null {
    return this.#isClosing ? null : (this.#lodger?.idleMs ?? null);
  }

  async #note(body: Lodging): Promise<void> {
    const { store, engine } = this.#premises;
    await store.documents.put("lodging", { id: this.#id, name: null, body }, engine.host.clock.wall());
  }

  async #refuse(error: unknown, earlier: Lodging | undefined): Promise<Next> {
    const { orders } = this.#premises;
    const [problem, refusals] = [messageOf(error), this.ticket.refusals + 1];
    if (problem !== earlier?.problem) await this.#note({ socket: null, problem });
    if (refusals <= REFUSALS_BEFORE_FAILING || problem !== earlier?.problem)
      this.#warn(`it cannot run here: ${problem}`);
    if (refusals >= REFUSALS_BEFORE_FAILING)
      for (const { id } of await orders.waitingFor(this.#id)) await orders.reply(id, failureOf(error));
    return { refusals, afterSeconds: Math.min(refusals, LONGEST_PAUSE_SECONDS) };
  }

  async #stay(): Promise<Next> {
    const { engine, store, queue, orders } = this.#premises;
    await queue.awaitOffers(store.database.read, this.#id);
    const [row] = await store.find(this.#id);
    if (row === undefined) return null;
    const lodging = await store.documents.get<Lodging>("lodging", this.#id);
    if (lodging === null && !isOpen(row.phase) && (await orders.awaited([this.#id])).length === 0)
      return null;
    if (await store.isOwned(this.#id)) return { afterSeconds: 1 };

    let lodger: Lodger;
    try {
      const problem = directoryProblem(row.cwd);
      if (problem !== null)
        throw badInput(`${problem} on this worker; share that folder with every worker, at the same path`);
      // The note comes first, since opening may start a turn.
      await this.#note({ socket: null });
      lodger = new Lodger(await engine.openRuntime(this.#id));
    } catch (error) {
      const isOwned = error instanceof LawfulError && error.code === "session_owned";
      return isOwned ? { afterSeconds: 1 } : this.#refuse(error, lodging?.body);
    }
    return this.#host(lodger);
  }

  async #host(lodger: Lodger): Promise<Next> {
    this.#lodger = lodger;
    if (this.#deadline === null) this.attend();
    else void lodger.handOver(this.#deadline).catch((error) => this.#warn(error));
    await lodger.runtime.released;
    await this.#attending;
    await Promise.all(this.#ordersAtWork.values());
    if (!this.#isClosing || isOpen(lodger.runtime.loop.state.phase))
      return this.#deadline === null ? this.#afterBreak(await lodger.ended) : { afterSeconds: 0 };
    await this.#premises.store.documents.remove("lodging", this.#id);
    return null;
  }

  /** Each try may pay for a request, so a session that keeps breaking off is left for a caller to resume. */
  async #afterBreak(error: unknown): Promise<Next> {
    this.#warn(`it broke off: ${messageOf(error)}`);
    if (error instanceof LawfulError && error.code === "session_owned") return { afterSeconds: 1 };
    const refusals = this.ticket.refusals + 1;
    if (refusals < REFUSALS_BEFORE_FAILING) return { refusals, afterSeconds: refusals };
    await this.#note({ socket: null, problem: messageOf(error) });
    return null;
  }

  #finish(next: Next): Promise<void> {
    const { store, queue } = this.#premises;
    return store.database.transaction(async (query) => {
      await queue.finish(query, this.ticket);
      if (next !== null) await queue.offer(query, this.#id, next);
    }, REPEATABLE);
  }

  /** Looks for messages and orders. Calls that come during one look share the next. */
  attend(): void {
    const lodger = this.#lodger;
    if (lodger === null || this.#isCalled) return;
    this.#isCalled = true;
    this.#attending = this.#attending
      .then(() => {
        this.#isCalled = false;
        return this.#isClosing || this.#deadline !== null ? undefined : this.#look(lodger);
      })
      .catch((error) => void (this.#isClosing || this.#deadline !== null || this.#warn(error)));
  }

  /** A message that was sent before a cancel is read before it, and a cancel comes before a resume of its own accord. */
  async #look(lodger: Lodger): Promise<void> {
    const { orders } = this.#premises;
    const waiting = (await orders.waitingFor(this.#id)).filter(({ id }) => !this.#ordersAtWork.has(id));
    if (waiting.length > 0) await lodger.runtime.inbox.read();
    for (const each of waiting) {
      if (this.#isClosing || !(await orders.begin(each))) continue;
      const atWork = this.#answer(lodger, each).catch((error) => this.#warn(error));
      this.#ordersAtWork.set(
        each.id,
        atWork.finally(() => this.#ordersAtWork.delete(each.id)),
      );
    }
    if (!this.#isClosing) await lodger.obey({ kind: "wake" });
  }

  async #answer(lodger: Lodger, { id, order, wasBegun }: WaitingOrder): Promise<void> {
    const { orders } = this.#premises;
    const repeatable = order.kind !== "command";
    try {
      if (!mayCarryOut({ wasBegun, repeatable }))
        throw new LawfulError(
          "session_closed",
          "the worker stopped during this command, which may have partly run",
        );
      const value =
        order.kind === "unload" ? await this.#unloadOnOrder(order.force) : await lodger.obey(order);
      await orders.reply(id, { value });
    } catch (error) {
      const isForNextOwner = repeatable && error instanceof LawfulError && error.code !== "bad_input";
      if (!isForNextOwner) await orders.reply(id, failureOf(error));
    }
  }

  async #unloadOnOrder(force: boolean): Promise<{ unloaded: boolean }> {
    const unloaded = force || this.idleMs !== null;
    if (unloaded) await this.close();
    return { unloaded };
  }

  async close(): Promise<void> {
    this.#isClosing = true;
    await this.#lodger?.runtime.close().catch((error) => this.#warn(error));
  }

  /** Its job has gone to another worker. If the session has too, whatever still runs here is killed at once. */
  async checkOwnership(): Promise<void> {
    await this.#premises.store.leases
      .confirm(this.#id)
      .catch((error) => this.#lodger?.runtime.loop.halt(error));
  }

  async handOver(deadline: AbortSignal): Promise<void> {
    const isIdle = this.idleMs !== null;
    this.#deadline = deadline;
    await (isIdle ? this.close() : this.#lodger?.handOver(deadline));
    await this.over;
  }
}
