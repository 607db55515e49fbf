// Records the messages and the cancel that others have left for an open session.

import { hasRoomForMail } from "../../model/calls/mail.ts";
import type { UserMessage } from "../../model/session/schema/turns.ts";
import { newId } from "../base/ids.ts";
import type { Loop } from "../core/loop.ts";
import type { Observation } from "../core/observation.ts";
import type { Store } from "../core/store.ts";
import type { PutText } from "../core/texts.ts";
import type { ToolImage } from "../core/tool.ts";

/** How often an open turn looks for messages from other processes. */
const CHECK_EVERY_MS = 250;

/** `seen` is the last event that its sender saw, so that it cannot cancel a later turn. */
export interface CancelRequest {
  seen: number;
}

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

  /** One read at a time, so that no row is recorded twice. A failure halts the loop. */
  read(): Promise<void> {
    this.#reading = this.#reading
      .then(() => this.#record())
      .catch((error: unknown) => this.#loop.halt(error));
    return this.#reading;
  }

  async #record(): Promise<void> {
    for (const { key, text, images, startsTurn = false } of await this.#store.inbox(this.#sessionId)) {
      const observe = observeMessage(
        text,
        startsTurn,
        /^message_[0-9a-f]{32}$/.test(key) ? key : undefined,
        images,
      );
      // A parent's model writes to its subagent under the id of a job.
      const isFromParent = /^job_[0-9a-f]{32}$/.test(key);
      const mustWait = (): boolean => {
        const { mail, phase } = this.#loop.state;
        // A turn that is stopping would end without having read it.
        return !hasRoomForMail(Object.keys(mail).length) || (startsTurn && phase === "stopping");
      };
      const events = await this.#loop.submit(
        (put, reuse, putAsWritten) =>
          mustWait() ? null : observe(isFromParent ? putAsWritten : put, reuse, putAsWritten),
        key,
      );
      if (events.length === 0) return;
    }
  }

  /** For the turn that began, or was resumed, at the event `since`. */
  async keepReadingUntil(over: Promise<unknown>, since: number): Promise<void> {
    let mayCancel = true;
    const takeCancel = async (): Promise<void> => {
      const request = await this.#store.documents.get<CancelRequest>("cancel_request", this.#sessionId);
      if (!mayCancel || request === null || request.body.seen < since) return;
      mayCancel = false;
      await this.#loop.submit(() => ({ type: "cancel" }));
    };
    // A store that fails here fails the next read too, which halts the loop.
    const check = setInterval(
      () =>
        this.read()
          .then(takeCancel)
          .catch(() => {}),
      CHECK_EVERY_MS,
    ).unref();
    await over.finally(() => {
      mayCancel = false;
      clearInterval(check);
    });
  }
}

/** They are not masked, since a chance match in their base64 would damage them. */
export function storedImages(
  images: readonly ToolImage[] | undefined,
  putAsWritten: PutText,
): Pick<UserMessage, "images"> {
  if (!images?.length) return {};
  return { images: images.map((image) => ({ ...image, base64: putAsWritten(image.base64) })) };
}

/** With `startsTurn`, the message starts a turn unless one is open. */
export function observeMessage(
  text: string,
  startsTurn: boolean,
  id = newId("message"),
  images?: readonly ToolImage[],
): Observation {
  return (put, _reuse, putAsWritten) => ({
    type: "message",
    message: { id, text: put(text), ...storedImages(images, putAsWritten) },
    turnId: startsTurn ? newId("turn") : null,
  });
}
