// Publishes a session's events to its listener and its watchers.

import type { Clock } from "../base/clock.ts";
import { eventId } from "../base/ids.ts";
import type { CommittedEvent } from "../core/record.ts";
import { journaledEvent, type LiveData, type SessionEvent } from "../views/events.ts";
import { Watcher } from "./watcher.ts";

interface PublisherDeps {
  sessionId: string;
  sequence: number;
  clock: Clock;
  /** Gets every event at once, from the first. The command line prints with it. */
  listener: ((event: SessionEvent) => void) | undefined;
  committedAfter(sequence: number): Promise<CommittedEvent[]>;
}

export class EventPublisher {
  readonly #deps: PublisherDeps;
  readonly #watchers = new Set<Watcher>();
  #sequence: number;
  #liveSinceJournaled = 0;

  constructor(deps: PublisherDeps) {
    this.#deps = deps;
    this.#sequence = deps.sequence;
  }

  get #isEmpty(): boolean {
    return this.#watchers.size === 0 && this.#deps.listener === undefined;
  }

  #publish(event: SessionEvent): void {
    this.#deps.listener?.(event);
    for (const watcher of this.#watchers) watcher.offer(event);
  }

  #liveEvent<Type extends keyof LiveData>(type: Type, data: LiveData[Type]): SessionEvent {
    const { sessionId, clock } = this.#deps;
    const id = eventId(sessionId, this.#sequence, ++this.#liveSinceJournaled);
    return { id, type, ts: clock.wall().toISOString(), session_id: sessionId, data } as SessionEvent;
  }

  publishJournaled(committed: CommittedEvent): void {
    this.#sequence = committed.sequence;
    this.#liveSinceJournaled = 0;
    if (!this.#isEmpty) this.#publish(journaledEvent(this.#deps.sessionId, committed));
  }

  publishLive<Type extends keyof LiveData>(type: Type, data: LiveData[Type]): void {
    if (!this.#isEmpty) this.#publish(this.#liveEvent(type, data));
  }

  watch(calls: LiveData["session.snapshot"]["calls"]): Watcher {
    const { sessionId, committedAfter } = this.#deps;
    const source = {
      journaled: async (sequence: number) =>
        (await committedAfter(sequence)).map((committed) => journaledEvent(sessionId, committed)),
      leave: (watcher: Watcher) => void this.#watchers.delete(watcher),
    };
    const snapshot = this.#liveEvent("session.snapshot", { sequence: this.#sequence, calls });
    const watcher = new Watcher(source, snapshot, this.#sequence);
    this.#watchers.add(watcher);
    return watcher;
  }

  close(): void {
    for (const watcher of this.#watchers) watcher.end();
    this.#watchers.clear();
  }
}
