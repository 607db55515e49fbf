import { evolve, NEW_SESSION } from "../../model/session/evolve.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { readJournal } from "./read.ts";
import { type CommittedEvent, checkMayContinue, committedEventsOf, type Head } from "./record.ts";
import type { SessionRow, Store } from "./store.ts";
import type { Texts } from "./texts.ts";
import { hashesIn } from "./texts.ts";

/** Folds a journal. It never decides the past again, so it works whatever older rules wrote it. */
export async function restore(
  store: Store,
  session: SessionRow,
  onEvent: (event: CommittedEvent) => void,
): Promise<RestoredState> {
  let state = NEW_SESSION;
  let now = 0;
  for await (const { record, after, texts } of readJournal(store, session)) {
    checkMayContinue(record);
    state = record.events.reduce(evolve, state);
    now = record.input.now;
    for (const event of committedEventsOf(record, after.sequence, texts)) onEvent(event);
  }
  return { state, now, head: session.head, texts: await store.texts(session.id, hashesIn(state)) };
}

/** Where a journal left a session. */
export interface RestoredState {
  state: SessionState;
  head: Head;
  /** The session's clock, which stands still while no process has it open. */
  now: number;
  /** The texts that `state` refers to. */
  texts: Texts;
}
