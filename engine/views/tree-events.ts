// A stored session's events with those of its descendants, each wrapped as a live run gives it.
import { eventId } from "../base/ids.ts";
import { type CommittedEvent, committedEventsOf } from "../core/record.ts";
import type { JournalSource } from "../core/source.ts";
import { journaledEvent, type SessionEvent } from "./events.ts";
import { interleaved, type OnSubagentDamage } from "./interleave.ts";

export interface TreeEvent {
  event: SessionEvent;
  /** Null for a descendant's. */
  own: CommittedEvent | null;
}

export async function* treeEvents(
  source: JournalSource,
  onDamage: OnSubagentDamage,
): AsyncGenerator<TreeEvent> {
  const cursors = new Map<string, { sequence: number; wrapped: number }>();

  function wrapped(event: SessionEvent, parent: string): SessionEvent {
    const cursor = cursors.get(parent) ?? { sequence: 0, wrapped: 0 };
    const id = eventId(parent, cursor.sequence, ++cursor.wrapped);
    return {
      id,
      type: "child.event",
      ts: event.ts,
      session_id: parent,
      data: { child_id: event.session_id, event },
    };
  }

  for await (const { ancestry, link } of interleaved(source, onDamage)) {
    const writer = ancestry.at(-1) ?? source.sessionId;
    const ancestors = [source.sessionId, ...ancestry].slice(0, -1);
    for (const committed of committedEventsOf(link.record, link.after.sequence, link.texts)) {
      cursors.set(writer, { sequence: committed.sequence, wrapped: 0 });
      const event = ancestors.reduceRight(wrapped, journaledEvent(writer, committed));
      yield { event, own: ancestry.length === 0 ? committed : null };
    }
  }
}
