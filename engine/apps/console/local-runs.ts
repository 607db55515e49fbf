// Continues sessions in the process of `lawful ui`, as `lawful resume` would: each is closed when its turn ends.
import { badInput, messageOf } from "../../base/errors.ts";
import type { LocalEngine } from "../../session/engine.ts";
import type { Session } from "../../session/session.ts";
import type { CommandReply, SessionCommand, SessionControl } from "../hosting/control.ts";
import { Overloaded } from "../hosting/session-pool.ts";

const MAX_RUNNING = 64;

export class LocalRuns implements SessionControl {
  readonly #engine: LocalEngine;
  readonly #warn: (message: string) => void;
  #running = 0;

  constructor(engine: LocalEngine, warn: (message: string) => void) {
    this.#engine = engine;
    this.#warn = warn;
  }

  /** Resolves once the session is open, which takes its provider's key. */
  async #start(id: string, turn: (session: Session) => Promise<unknown>): Promise<void> {
    if (this.#running >= MAX_RUNNING)
      throw new Overloaded(`the console runs ${MAX_RUNNING} sessions already; use "lawful resume ${id}"`);
    const session = await this.#engine.openSession(id);
    this.#running += 1;
    turn(session)
      .finally(() => session.close())
      .catch((error) => this.#warn(`${id} stopped: ${messageOf(error)}`))
      .finally(() => (this.#running -= 1));
  }

  post(id: string, { text }: { text: string }): Promise<void> {
    return this.#start(id, (session) => session.run(text));
  }

  async execute<Given extends SessionCommand>(id: string, { kind }: Given): Promise<CommandReply<Given>> {
    // A server finds the answers to its own questions.
    if (kind === "wake") return null as CommandReply<Given>;
    if (kind !== "resume") throw badInput(`the console cannot ${kind} a session; use the command line`);
    await this.#start(id, (session) => session.resume());
    return { resumed: true } as CommandReply<Given>;
  }
}
