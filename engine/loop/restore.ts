import { evolve, NEW_SESSION } from "../../model/session/evolve.ts";
import { readJournal } from "../journal/read.ts";
import { checkMayContinue, type Happening, happeningsOf } from "../journal/record.ts";
import type { SessionRow, Store } from "../journal/store.ts";
import { hashesIn } from "../journal/texts.ts";
import type { Standpoint } from "./loop.ts";

/** Folds a journal. It never decides the past again, so it works whatever older rules wrote it. */
export async function restore(
  store: Store,
  session: SessionRow,
  see: (happening: Happening) => void,
): Promise<Standpoint> {
  let state = NEW_SESSION;
  let now = 0;
  for await (const { record, after, texts } of readJournal(store, session)) {
    checkMayContinue(record);
    state = record.events.reduce(evolve, state);
    now = record.input.now;
    for (const happening of happeningsOf(record, after.sequence, texts)) see(happening);
  }
  return { state, now, head: session.head, texts: await store.texts(session.id, hashesIn(state)) };
}
