// Delivers the messages and commands that servers have stored for a session that this worker has loaded.

import { mayExecute } from "../../../model/hosting/ownership.ts";
import { mayUnload } from "../../../model/hosting/unloading.ts";
import type { Leases } from "../../adapters/postgres/leases.ts";
import { LawfulError } from "../../base/errors.ts";
import type { SessionCommand } from "../hosting/control.ts";
import type { HostedSession } from "../hosting/hosted-session.ts";
import { type CommandTable, failureOf, type PendingCommand } from "./commands.ts";

/** The only commands that are accepted during a drain, since they can only shorten it. */
const STOP_COMMANDS: SessionCommand["kind"][] = ["cancel", "stop_job"];

export interface PollerDeps {
  hosted: HostedSession;
  commands: CommandTable;
  leases: Leases;
  warn(error: unknown): void;
}

export class CommandPoller {
  /** Whether the session is being closed on purpose. */
  isClosing = false;
  readonly #deps: PollerDeps;
  readonly #id: string;
  readonly #running = new Map<string, Promise<void>>();
  #polling: Promise<void> = Promise.resolve();
  #closingIfIdle: Promise<void> | undefined;
  #isPollQueued = false;
  #isDraining = false;

  constructor(deps: PollerDeps) {
    this.#deps = deps;
    this.#id = deps.hosted.runtime.deps.id;
  }

  get #mayClose(): boolean {
    return !this.isClosing && mayUnload(this.#deps.hosted.idleState);
  }

  /** Calls made during one poll share the next one. If a poll fails, the session crashes. */
  poll(): void {
    if (this.#isPollQueued) return;
    this.#isPollQueued = true;
    this.#polling = this.#polling
      .then(() => {
        this.#isPollQueued = false;
        return this.#pollOnce();
      })
      .catch((error) => {
        if (!this.isClosing) this.#deps.hosted.runtime.loop.halt(error);
      });
  }

  /** A message that was sent before a cancel is read before it, and a cancel comes before an automatic resume. */
  async #pollOnce(): Promise<void> {
    const { hosted, commands, leases } = this.#deps;
    const isNew = ({ id, command }: PendingCommand): boolean =>
      !this.#running.has(id) && (!this.#isDraining || STOP_COMMANDS.includes(command.kind));
    const waiting = (await commands.pendingFor(this.#id)).filter(isNew);
    // If this process was frozen, another worker may own the session by now.
    await leases.confirm(this.#id);
    if (waiting.length > 0 && !this.isClosing) await hosted.whileServing(() => hosted.runtime.inbox.read());
    for (const each of waiting) {
      // If the session has crashed or is closing, the command is left for the next owner.
      hosted.runtime.assertOpen();
      if (!(await commands.begin(each))) continue;
      const execution = this.#answer(each)
        .catch(this.#deps.warn)
        .finally(() => this.#running.delete(each.id));
      this.#running.set(each.id, execution);
      // Wait, or the wake below would make the session look busy to the unload.
      if (each.command.kind === "unload") await execution;
    }
    if (!this.isClosing && !this.#isDraining) await hosted.execute({ kind: "wake" });
  }

  async #answer({ id, command, wasBegun }: PendingCommand): Promise<void> {
    const { hosted, commands } = this.#deps;
    const repeatable = command.kind !== "command";
    if (!mayExecute({ wasBegun, repeatable })) {
      const message = "the worker stopped during this command, which may have partly run";
      return commands.reply(id, { code: "session_closed", message });
    }
    try {
      const value =
        command.kind === "unload" ? await this.#unload(command.force) : await hosted.execute(command);
      await commands.reply(id, { value });
    } catch (error) {
      const isForNextOwner =
        repeatable && error instanceof LawfulError && !["bad_input", "conflict"].includes(error.code);
      if (!isForNextOwner) await commands.reply(id, failureOf(error));
    }
  }

  async #unload(force: boolean): Promise<{ unloaded: boolean }> {
    const { hosted, warn } = this.#deps;
    if (force) {
      this.isClosing = true;
      await hosted.runtime.close().catch(warn);
      return { unloaded: true };
    }
    if (hosted.needsWake) await hosted.execute({ kind: "wake" });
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
    const { hosted, warn } = this.#deps;
    if (this.#mayClose) await hosted.runtime.inbox.read();
    this.isClosing ||= this.#mayClose;
    if (this.isClosing) await hosted.runtime.close().catch(warn);
  }

  async handOver(deadline: AbortSignal): Promise<void> {
    this.#isDraining = true;
    await this.#polling;
    await this.closeIfIdle();
    if (!this.isClosing) await this.#deps.hosted.handOver(deadline).catch(this.#deps.warn);
  }

  /** Resolves once the session is released and every command that it began has a reply. */
  async ended(): Promise<void> {
    await this.#deps.hosted.runtime.released;
    await this.#polling;
    await Promise.all(this.#running.values());
  }
}
