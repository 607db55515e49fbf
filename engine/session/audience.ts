// Hands a session's events to whoever is watching.
import { eventId } from "../ids.ts";
import type { Happening } from "../journal/record.ts";
import type { Clock } from "../loop/clock.ts";
import { Watcher } from "../loop/watcher.ts";
import { journaledEvent, type LiveData, type SessionEvent } from "../views/events.ts";

interface AudienceParts {
  sessionId: string;
  sequence: number;
  clock: Clock;
  /** Gets every event at once, from the first. The command line prints with it. */
  listener: ((event: SessionEvent) => void) | undefined;
  happeningsAfter(sequence: number): Promise<Happening[]>;
}

export class Audience {
  readonly #parts: AudienceParts;
  readonly #watchers = new Set<Watcher>();
  #sequence: number;
  #liveSinceJournaled = 0;

  constructor(parts: AudienceParts) {
    this.#parts = parts;
    this.#sequence = parts.sequence;
  }

  get #isEmpty(): boolean {
    return this.#watchers.size === 0 && this.#parts.listener === undefined;
  }

  #publish(event: SessionEvent): void {
    this.#parts.listener?.(event);
    for (const watcher of this.#watchers) watcher.offer(event);
  }

  #liveEvent<Type extends keyof LiveData>(type: Type, data: LiveData[Type]): SessionEvent {
    const { sessionId, clock } = this.#parts;
    const id = eventId(sessionId, this.#sequence, ++this.#liveSinceJournaled);
    return { id, type, ts: clock.wall().toISOString(), session_id: sessionId, data } as SessionEvent;
  }

  tellJournaled(happening: Happening): void {
    this.#sequence = happening.sequence;
    this.#liveSinceJournaled = 0;
    if (!this.#isEmpty) this.#publish(journaledEvent(this.#parts.sessionId, happening));
  }

  tellLive<Type extends keyof LiveData>(type: Type, data: LiveData[Type]): void {
    if (!this.#isEmpty) this.#publish(this.#liveEvent(type, data));
  }

  watch(calls: LiveData["session.snapshot"]["calls"]): Watcher {
    const { sessionId, happeningsAfter } = this.#parts;
    const source = {
      journaled: async (sequence: number) =>
        (await happeningsAfter(sequence)).map((happening) => journaledEvent(sessionId, happening)),
      leave: (watcher: Watcher) => void this.#watchers.delete(watcher),
    };
    const snapshot = this.#liveEvent("session.snapshot", { sequence: this.#sequence, calls });
    const watcher = new Watcher(source, snapshot, this.#sequence);
    this.#watchers.add(watcher);
    return watcher;
  }

  dismiss(): void {
    for (const watcher of this.#watchers) watcher.end();
    this.#watchers.clear();
  }
}
