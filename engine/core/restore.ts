import { evolve, NEW_SESSION } from "../../model/session/evolve.ts";
import type { RestoredState } from "./loop.ts";
import { readJournal } from "./read.ts";
import { type CommittedEvent, checkMayContinue, committedEventsOf } from "./record.ts";
import type { SessionRow, Store } from "./store.ts";
import { hashesIn } from "./texts.ts";

/** Folds a journal. It never decides the past again, so it works whatever older rules wrote it. */
export async function restore(
  store: Store,
  session: SessionRow,
  see: (event: CommittedEvent) => void,
): Promise<RestoredState> {
  let state = NEW_SESSION;
  let now = 0;
  for await (const { record, after, texts } of readJournal(store, session)) {
    checkMayContinue(record);
    state = record.events.reduce(evolve, state);
    now = record.input.now;
    for (const event of committedEventsOf(record, after.sequence, texts)) see(event);
  }
  return { state, now, head: session.head, texts: await store.texts(session.id, hashesIn(state)) };
}
