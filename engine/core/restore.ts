// Rebuilds a session's state from its journal.

import { evolve, NEW_SESSION } from "../../model/session/evolve.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { readJournal } from "./read.ts";
import { type CommittedEvent, checkMayContinue, committedEventsOf, type Head } from "./record.ts";
import type { SessionRow, Store } from "./store.ts";
import { hashesIn, type Texts } from "./texts.ts";
import { NO_TOTALS, type SessionTotals, totalsAfter } from "./totals.ts";

/** Views fold many events at a time more cheaply than one by one. */
export const BATCH_EVENTS = 256;

/** Only `evolve` runs, never `decide`, so this also opens a journal that older rules wrote. */
export async function restore(
  store: Store,
  session: SessionRow,
  onEvents: (events: readonly CommittedEvent[]) => void,
): Promise<RestoredState> {
  let state = NEW_SESSION;
  let now = 0;
  let totals = NO_TOTALS;
  const batch: CommittedEvent[] = [];
  for await (const { record, after, texts } of readJournal(store, session)) {
    checkMayContinue(record);
    state = record.events.reduce(evolve, state);
    now = record.input.now;
    totals = totalsAfter(totals, record, texts);
    batch.push(...committedEventsOf(record, after.sequence, texts));
    if (batch.length >= BATCH_EVENTS) onEvents(batch.splice(0));
  }
  onEvents(batch);
  return { state, now, totals, head: session.head, texts: await store.texts(session.id, hashesIn(state)) };
}

/** Where a journal left a session. */
export interface RestoredState {
  state: SessionState;
  head: Head;
  /** The session's clock, which stands still while no process has it open. */
  now: number;
  /** The texts that `state` refers to. */
  texts: Texts;
  /** Absent in a new session. */
  totals?: SessionTotals;
}
