// Tells those who follow a session what has just happened in it. The journal is the record; this is only the news.
import type { SessionEvent } from "../../views/events.ts";
import { Drafts, isDelta } from "./drafts.ts";

/** An event, or word that the journal has reached a sequence. */
export type BusMessage = SessionEvent | { type: "reached"; session_id: string; sequence: number };

function unwrapped(news: BusMessage): BusMessage {
  return news.type === "child.event" ? unwrapped(news.data.event) : news;
}

export class EventBus {
  readonly #listeners = new Map<string, Set<(news: BusMessage) => void>>();
  readonly #drafts = new Drafts((delta) => this.#tell(delta));

  #tell(news: BusMessage): void {
    for (const listener of this.#listeners.get(news.session_id) ?? []) listener(news);
  }

  /** Deltas come out merged, as `Delta`s. A child's followers get its events as its own, and they alone its deltas. */
  readonly publish = (news: BusMessage): void => {
    if (news.type === "reached") this.#drafts.advanceTo(news.session_id, news.sequence);
    else this.#drafts.onEvent(news);
    if (!isDelta(unwrapped(news))) this.#tell(news);
    if (news.type === "child.event") this.publish(news.data.event);
  };

  /** Returns what ends it. */
  subscribe(sessionId: string, listener: (news: BusMessage) => void): () => void {
    const listeners = this.#listeners.get(sessionId) ?? new Set();
    this.#listeners.set(sessionId, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(sessionId);
    };
  }
}
