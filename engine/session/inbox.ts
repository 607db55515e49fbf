// Records the messages that others have left for an open session.
import { hasRoomForMail } from "../../model/mail.ts";
import type { Store } from "../journal/store.ts";
import type { Loop } from "../loop/loop.ts";
import { observeMessage } from "../loop/observations.ts";

/** How often an open turn looks for messages from other processes. */
const CHECK_EVERY_MS = 250;

export class Inbox {
  readonly #sessionId: string;
  readonly #store: Store;
  readonly #loop: Loop;
  #reading: Promise<void> = Promise.resolve();

  constructor(sessionId: string, store: Store, loop: Loop) {
    this.#sessionId = sessionId;
    this.#store = store;
    this.#loop = loop;
  }

  /** One reading at a time, so that no row is recorded twice. A failure halts the loop. */
  read(): Promise<void> {
    this.#reading = this.#reading
      .then(() => this.#record())
      .catch((error: unknown) => this.#loop.halt(error));
    return this.#reading;
  }

  async #record(): Promise<void> {
    for (const { key, text } of await this.#store.inbox(this.#sessionId)) {
      if (!hasRoomForMail(Object.keys(this.#loop.state.mail).length)) return;
      await this.#loop.submit(observeMessage(text, false), key);
    }
  }

  async keepReadingUntil(over: Promise<unknown>): Promise<void> {
    const check = setInterval(() => this.read(), CHECK_EVERY_MS).unref();
    await over.finally(() => clearInterval(check));
  }
}
