// The result of a stored session, read without opening it.
import { readCommitted, readJournal } from "../core/read.ts";
import type { CommittedEvent } from "../core/record.ts";
import type { SessionRow, Store } from "../core/store.ts";
import { foldStored, inBatches } from "./fold.ts";
import { conversationAt, type Lineage, lineageAfter } from "./lineage.ts";
import { foldLatestTurn, NO_TURN, type RunResult, turnResult } from "./result.ts";

/** Of the latest turn that had ended by the event `at`. */
export async function latestResult(
  store: Store,
  row: SessionRow,
  at = row.head.sequence,
): Promise<RunResult | null> {
  let lineage: Lineage = [];
  let turn = NO_TURN;
  async function* eventsThrough(last: number): AsyncGenerator<CommittedEvent> {
    for await (const event of readCommitted(store, row)) {
      if (event.sequence > last) return;
      yield event;
    }
  }
  for await (const events of inBatches(eventsThrough(at))) {
    for (const event of events) lineage = lineageAfter(lineage, event, event.sequence);
    turn = foldLatestTurn(turn, events);
  }
  if (lineage.length > 0) {
    const kept = conversationAt(readJournal(store, row), lineage, Math.min(at, row.head.sequence));
    turn = await foldStored(foldLatestTurn, NO_TURN, kept);
  }
  return turnResult(turn, row.id, row.head.hash ?? "");
}
