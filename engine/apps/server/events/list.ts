// Lists a part of a session's events. The newest of a long journal are found without reading all of it.
import { committedAfter } from "../../../core/read.ts";
import type { CommittedEvent } from "../../../core/record.ts";
import type { SessionRow, Store } from "../../../core/store.ts";
import { journaledEvent } from "../../../views/events.ts";
import { ReplyList } from "../lists.ts";
import { type ApiEvent, ApiEventMapper } from "./api-event.ts";
import { cursorAt, type ListQuery, matches } from "./query.ts";

const USUAL_WINDOW = 50;
const FIRST_SPAN = 256;

/** The events after the sequence `after`, up to `last`. */
export async function* committedIn(
  store: Store,
  sessionId: string,
  after: number,
  last: number,
): AsyncGenerator<CommittedEvent> {
  for (let cursor = after; cursor < last; ) {
    const page = await committedAfter(store, sessionId, cursor);
    yield* page.filter(({ sequence }) => sequence <= last);
    cursor = page.at(-1)?.sequence ?? last;
  }
}

function rangeOf(row: SessionRow, query: ListQuery): { after: number; last: number } {
  const { since_id, after_sequence = 0, before_sequence, around, window = USUAL_WINDOW } = query;
  // The cursor's own event is read again, for the events derived from it.
  let after = Math.max(after_sequence, cursorAt(row, since_id).sequence - 1);
  let last = Math.min(row.head.sequence, (before_sequence ?? Number.POSITIVE_INFINITY) - 1);
  if (around !== undefined) {
    const centre = cursorAt(row, around).sequence;
    [after, last] = [Math.max(after, centre - window - 1), Math.min(last, centre + window)];
  }
  return { after, last };
}

export async function listEvents(
  store: Store,
  row: SessionRow,
  query: ListQuery,
): Promise<{ data: ApiEvent[]; has_more: boolean }> {
  const cursor = cursorAt(row, query.since_id);
  const range = rangeOf(row, query);

  async function listRange(
    after: number,
    last: number,
    keep: "first" | "last",
  ): Promise<ReplyList<ApiEvent>> {
    const list = new ReplyList<ApiEvent>(query.limit);
    const mapper = await ApiEventMapper.after(store, row.id, Math.min(after, last));
    for await (const committed of committedIn(store, row.id, after, last)) {
      const events = await mapper.eventsOf(journaledEvent(row.id, committed));
      for (const event of events.slice(committed.sequence === cursor.sequence ? cursor.delivered : 0))
        if (matches(event, query)) list.add(event, keep);
      if (keep === "first" && list.hasMore) break;
    }
    return list;
  }

  // Whoever pages forward must miss nothing.
  if (query.limit === undefined && (query.since_id ?? query.after_sequence) !== undefined) {
    const { items, hasMore } = await listRange(range.after, range.last, "first");
    return { data: query.order_desc ? items.reverse() : items, has_more: hasMore };
  }

  const newestFirst = new ReplyList<ApiEvent>(query.limit);
  for (
    let [last, span] = [range.last, FIRST_SPAN];
    last > range.after;
    [last, span] = [last - span, 2 * span]
  ) {
    const part = await listRange(Math.max(range.after, last - span), last, "last");
    for (const event of part.items.reverse()) newestFirst.add(event, "first");
    newestFirst.hasMore ||= part.hasMore;
    if (newestFirst.hasMore) break;
  }
  const { items, hasMore } = newestFirst;
  return { data: query.order_desc ? items : items.reverse(), has_more: hasMore };
}
