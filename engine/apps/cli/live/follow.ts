// What `show --follow` reads: each event after those that were stored, as it comes.
import { isOpen } from "../../../../model/turn/turn.ts";
import { committedAfter } from "../../../core/read.ts";
import type { CommittedEvent } from "../../../core/record.ts";
import type { SessionRow, Store } from "../../../core/store.ts";
import { journaledEvent, type SessionEvent } from "../../../views/events.ts";
import type { TreeEvent } from "../../../views/tree-events.ts";
import { EventBus } from "../../hosting/event-bus.ts";
import { followJournal } from "../../hosting/follow.ts";
import { printEvent } from "../output.ts";
import { servedSession } from "./owner.ts";

const POLL_EVERY_MS = 200;

/** A server keeps a session loaded after its turn, while any other owner releases it. */
async function pollStatus(
  store: Store,
  id: string,
  isServed: boolean,
): Promise<{ head: number; isOver: boolean }> {
  const isOwned = await store.isOwned(id);
  const [row] = await store.find(id);
  if (row === undefined) return { head: 0, isOver: true };
  const hasStopped = !isOpen(row.phase) && row.phase !== "interrupted";
  return { head: row.head.sequence, isOver: !isOwned || (isServed && hasStopped) };
}

/** Ends when the session stops running. With `json`, it prints a server's live events itself. */
export async function* followSession(store: Store, row: SessionRow, json = false): AsyncGenerator<TreeEvent> {
  const { id: sessionId } = row;
  let [cursor, last] = [row.head.sequence, Number.POSITIVE_INFINITY];
  const [bus, over] = [new EventBus(), new AbortController()];
  const served = await servedSession(store, sessionId);
  const stream = await served?.watch(cursor);
  over.signal.addEventListener("abort", () => stream?.close());
  async function* events(): AsyncGenerator<SessionEvent> {
    if (stream !== undefined) yield* stream.events;
    // Then the journal, which also has what a stopped server did not send.
    yield* followJournal({ store, bus, sessionId, after: cursor, signal: over.signal });
  }
  const poll = async (): Promise<void> => {
    const { head, isOver } = await pollStatus(store, sessionId, served !== null);
    bus.publish({ type: "reached", session_id: sessionId, sequence: head });
    if (isOver) last = Math.min(last, head);
    if (cursor >= last) over.abort(null);
  };
  const timer = setInterval(() => poll().catch((error) => over.abort(error)), POLL_EVERY_MS);

  try {
    await poll();
    let page: CommittedEvent[] = [];
    for await (const event of events()) {
      if (event.sequence === undefined) {
        if (json) printEvent(event);
        else if (event.type === "child.event") yield { event, own: null };
        continue;
      }
      // A transcript is made from the journal's own form of an event.
      if (page.length === 0) page = await committedAfter(store, sessionId, cursor);
      for (const own of page.splice(0, 1)) yield { event: journaledEvent(sessionId, own), own };
      cursor = event.sequence;
      if (cursor >= last) return;
    }
    if (over.signal.reason) throw over.signal.reason;
  } finally {
    clearInterval(timer);
    stream?.close();
  }
}
