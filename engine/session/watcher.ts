// One reader of a session's events. A slow reader holds up nothing and is not kept in memory: it misses
// live events, and reads the journaled ones that it missed from the journal.
import type { SessionEvent } from "../views/events.ts";

const MAX_QUEUED_EVENTS = 256;

interface WatcherSource {
  /** The journaled events after `sequence`, a page at a time. */
  journaled(sequence: number): Promise<SessionEvent[]>;
  leave(watcher: Watcher): void;
}

export class Watcher implements AsyncIterableIterator<SessionEvent> {
  readonly #source: WatcherSource;
  #queue: SessionEvent[];
  /** The last journaled event that has been queued, and the last one committed. */
  #queued: number;
  #latest: number;
  #ended = false;
  #wake: (() => void) | undefined;
  #reading: Promise<unknown> = Promise.resolve();

  constructor(source: WatcherSource, first: SessionEvent, sequence: number) {
    this.#source = source;
    this.#queue = [first];
    this.#queued = sequence;
    this.#latest = sequence;
  }

  offer(event: SessionEvent): void {
    const keepsUp = this.#queued === this.#latest && this.#queue.length < MAX_QUEUED_EVENTS;
    this.#latest = event.sequence ?? this.#latest;
    if (keepsUp) {
      this.#queue.push(event);
      this.#queued = this.#latest;
    }
    this.#wake?.();
  }

  /** Events up to now are still yielded. */
  end(): void {
    this.#ended = true;
    this.#wake?.();
  }

  async #take(): Promise<IteratorResult<SessionEvent, undefined>> {
    for (;;) {
      const value = this.#queue.shift();
      if (value !== undefined) return { done: false, value };
      if (this.#queued < this.#latest) await this.#catchUp();
      else if (this.#ended) return { done: true, value: undefined };
      else await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }

  async #catchUp(): Promise<void> {
    const missed = await this.#source.journaled(this.#queued);
    if (missed.length === 0) throw new Error("the session was deleted before this watcher had read it all");
    this.#queue = missed.filter((event) => (event.sequence ?? 0) <= this.#latest);
    this.#queued = this.#queue.at(-1)?.sequence ?? this.#latest;
  }

  next(): Promise<IteratorResult<SessionEvent, undefined>> {
    const result = this.#reading.then(() => this.#take());
    this.#reading = result.catch(() => {});
    return result;
  }

  async return(): Promise<IteratorResult<SessionEvent, undefined>> {
    this.#source.leave(this);
    this.#queue = [];
    this.#latest = this.#queued;
    this.end();
    return { done: true, value: undefined };
  }

  [Symbol.asyncIterator](): this {
    return this;
  }
}
