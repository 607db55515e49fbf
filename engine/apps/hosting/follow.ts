// Follows a session, whoever runs it. Every journaled event comes once and in order. A slow reader holds up
// nothing and is not kept in memory: it misses live events, and reads the journaled ones from the store.
import { positionOfEvent } from "../../base/ids.ts";
import { committedAfter } from "../../core/read.ts";
import type { Store } from "../../core/store.ts";
import { journaledEvent, type SessionEvent } from "../../views/events.ts";
import { isDelta, type MergedDelta, mergeDeltas } from "./drafts.ts";
import type { BusMessage, EventBus } from "./event-bus.ts";

const MAX_QUEUED_EVENTS = 64;
/** How often it polls for events that the bus did not deliver, such as another process's. */
const POLL_EVERY_MS = 1000;

interface FollowOptions {
  store: Store;
  bus: EventBus;
  sessionId: string;
  /** The last journaled event that the reader has. */
  after: number;
  signal: AbortSignal;
}

/** The journaled event that must come just before it. */
function predecessorOf(event: SessionEvent): number {
  if (event.sequence !== undefined) return event.sequence - 1;
  return positionOfEvent(event.session_id, event.id)?.sequence ?? 0;
}

/** A delta holds all the text so far, so it replaces one that is still waiting. */
function enqueue(queue: SessionEvent[], event: SessionEvent): void {
  const isSuperseded = (waiting: SessionEvent): boolean =>
    waiting.type === event.type && predecessorOf(waiting) === predecessorOf(event);
  const at = isDelta(event) ? queue.findIndex(isSuperseded) : -1;
  if (at >= 0) queue[at] = mergeDeltas(queue[at] as MergedDelta, event as MergedDelta);
  else if (queue.length < MAX_QUEUED_EVENTS) queue.push(event);
}

/** It ends when `signal` aborts or the session is deleted. */
export async function* followJournal({
  store,
  bus,
  sessionId,
  after,
  signal,
}: FollowOptions): AsyncGenerator<SessionEvent> {
  const queue: SessionEvent[] = [];
  let [cursor, latest] = [after, after];
  let wake = (): void => {};
  const onMessage = (message: BusMessage): void => {
    latest = Math.max(latest, message.sequence ?? 0);
    if (message.type !== "reached") enqueue(queue, message);
    wake();
  };
  /** False on a timeout. */
  const nextMessage = (): Promise<boolean> =>
    new Promise((resolve) => {
      const timer = setTimeout(() => resolve(false), POLL_EVERY_MS);
      wake = () => {
        clearTimeout(timer);
        resolve(true);
      };
    });
  const onAbort = (): void => wake();
  const unsubscribe = bus.subscribe(sessionId, onMessage);
  signal.addEventListener("abort", onAbort);

  try {
    for (let mustPoll = true; !signal.aborted; ) {
      if (mustPoll) {
        const [row] = await store.find(sessionId);
        if (row === undefined) return;
        latest = Math.max(latest, row.head.sequence);
        mustPoll = false;
      }
      const [next] = queue;
      const wanted = next === undefined ? latest : predecessorOf(next);
      if (cursor < wanted) {
        const page = await committedAfter(store, sessionId, cursor);
        if (page.length === 0) return;
        for (const committed of page.filter(({ sequence }) => sequence <= wanted)) {
          cursor = committed.sequence;
          yield journaledEvent(sessionId, committed);
        }
      } else if (next !== undefined) {
        queue.shift();
        if (cursor > wanted) continue;
        cursor = next.sequence ?? cursor;
        yield next;
      } else if (!signal.aborted) {
        mustPoll = !(await nextMessage());
      }
    }
  } finally {
    unsubscribe();
    signal.removeEventListener("abort", onAbort);
  }
}
