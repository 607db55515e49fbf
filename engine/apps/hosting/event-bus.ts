// Delivers sessions' events to subscribers in this process. Delivery is best effort: the journal is the record.
import type { SessionEvent } from "../../views/events.ts";
import { Drafts, isDelta } from "./drafts.ts";

/** An event, or a notice that the journal has reached a sequence. */
export type BusMessage = SessionEvent | { type: "reached"; session_id: string; sequence: number };

function unwrapped(message: BusMessage): BusMessage {
  return message.type === "child.event" ? unwrapped(message.data.event) : message;
}

export class EventBus {
  readonly #listeners = new Map<string, Set<(message: BusMessage) => void>>();
  readonly #drafts = new Drafts((delta) => this.#emit(delta));

  #emit(message: BusMessage): void {
    for (const listener of this.#listeners.get(message.session_id) ?? []) listener(message);
  }

  /** Deltas are merged. A subagent's events also go to its own subscribers, and its deltas only to them. */
  readonly publish = (message: BusMessage): void => {
    if (message.type === "reached") this.#drafts.advanceTo(message.session_id, message.sequence);
    else this.#drafts.onEvent(message);
    if (!isDelta(unwrapped(message))) this.#emit(message);
    if (message.type === "child.event") this.publish(message.data.event);
  };

  /** Returns a function that unsubscribes. */
  subscribe(sessionId: string, listener: (message: BusMessage) => void): () => void {
    const listeners = this.#listeners.get(sessionId) ?? new Set();
    this.#listeners.set(sessionId, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(sessionId);
    };
  }
}
