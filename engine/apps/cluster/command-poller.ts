// Brings a loaded session the messages and orders that servers have left for it.
import { mayExecute } from "../../../model/hosting/ownership.ts";
import type { Leases } from "../../adapters/postgres/leases.ts";
import { LawfulError } from "../../base/errors.ts";
import type { SessionCommand } from "../hosting/control.ts";
import type { HostedSession } from "../hosting/hosted-session.ts";
import { type CommandTable, failureOf, type PendingCommand } from "./commands.ts";

/** The only orders that are taken during a drain, which they can only shorten. */
const STOP_COMMANDS: SessionCommand["kind"][] = ["cancel", "stop_job"];

export interface PollerDeps {
  lodger: HostedSession;
  orders: CommandTable;
  leases: Leases;
  warn(error: unknown): void;
}

export class CommandPoller {
  /** Whether the session is being closed on purpose. */
  isClosing = false;
  readonly #parts: PollerDeps;
  readonly #id: string;
  readonly #ordersAtWork = new Map<string, Promise<void>>();
  #looking: Promise<void> = Promise.resolve();
  #closingIfIdle: Promise<void> | undefined;
  #isCalled = false;
  #isDraining = false;

  constructor(parts: PollerDeps) {
    this.#parts = parts;
    this.#id = parts.lodger.runtime.deps.id;
  }

  /** Null unless it is idle. One that has not been woken may only seem so, with a turn that a crash cut short. */
  get idleMs(): number | null {
    const { lodger } = this.#parts;
    return this.isClosing || lodger.needsWake ? null : lodger.idleMs;
  }

  /** Calls that come during one look share the next. A session that cannot be looked after breaks off. */
  poll(): void {
    if (this.#isCalled) return;
    this.#isCalled = true;
    this.#looking = this.#looking
      .then(() => {
        this.#isCalled = false;
        return this.#look();
      })
      .catch((error) => {
        if (!this.isClosing) this.#parts.lodger.runtime.loop.halt(error);
      });
  }

  /** A message that was sent before a cancel is read before it, and a cancel comes before an unasked resume. */
  async #look(): Promise<void> {
    const { lodger, orders, leases } = this.#parts;
    const isNew = ({ id, order }: PendingCommand): boolean =>
      !this.#ordersAtWork.has(id) && (!this.#isDraining || STOP_COMMANDS.includes(order.kind));
    const waiting = (await orders.pendingFor(this.#id)).filter(isNew);
    // After a freeze, it must not answer for a session that has gone on elsewhere.
    await leases.confirm(this.#id);
    if (waiting.length > 0 && !this.isClosing) await lodger.whileServing(() => lodger.runtime.inbox.read());
    for (const each of waiting) {
      // Once it has broken off or is closing, the order is for the next owner.
      lodger.runtime.assertOpen();
      if (!(await orders.begin(each))) continue;
      const atWork = this.#answer(each)
        .catch(this.#parts.warn)
        .finally(() => this.#ordersAtWork.delete(each.id));
      this.#ordersAtWork.set(each.id, atWork);
      // A wake would make the session seem busy to it.
      if (each.order.kind === "unload") await atWork;
    }
    if (!this.isClosing && !this.#isDraining) await lodger.execute({ kind: "wake" });
  }

  async #answer({ id, order, wasBegun }: PendingCommand): Promise<void> {
    const { lodger, orders } = this.#parts;
    const repeatable = order.kind !== "command";
    if (!mayExecute({ wasBegun, repeatable })) {
      const message = "the worker stopped during this command, which may have partly run";
      return orders.reply(id, { code: "session_closed", message });
    }
    try {
      const value = order.kind === "unload" ? await this.#unload(order.force) : await lodger.execute(order);
      await orders.reply(id, { value });
    } catch (error) {
      const isForNextOwner = repeatable && error instanceof LawfulError && error.code !== "bad_input";
      if (!isForNextOwner) await orders.reply(id, failureOf(error));
    }
  }

  async #unload(force: boolean): Promise<{ unloaded: boolean }> {
    const { lodger, warn } = this.#parts;
    if (force) {
      this.isClosing = true;
      await lodger.runtime.close().catch(warn);
      return { unloaded: true };
    }
    if (lodger.needsWake) await lodger.execute({ kind: "wake" });
    await this.closeIfIdle();
    return { unloaded: this.isClosing };
  }

  closeIfIdle(): Promise<void> {
    this.#closingIfIdle ??= this.#closeIfIdle().finally(() => {
      this.#closingIfIdle = undefined;
    });
    return this.#closingIfIdle;
  }

  /** The inbox is read first: closing would cancel the turn of a message that is just being recorded. */
  async #closeIfIdle(): Promise<void> {
    const { lodger, warn } = this.#parts;
    if (this.idleMs !== null) await lodger.runtime.inbox.read();
    this.isClosing ||= this.idleMs !== null;
    if (this.isClosing) await lodger.runtime.close().catch(warn);
  }

  async handOver(deadline: AbortSignal): Promise<void> {
    this.#isDraining = true;
    await this.#looking;
    await this.closeIfIdle();
    if (!this.isClosing) await this.#parts.lodger.handOver(deadline).catch(this.#parts.warn);
  }

  /** Resolves once the session has let go, and every order that it began has had its reply. */
  async ended(): Promise<void> {
    await this.#parts.lodger.runtime.released;
    await this.#looking;
    await Promise.all(this.#ordersAtWork.values());
  }
}
