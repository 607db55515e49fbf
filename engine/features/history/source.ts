// Reads the journal of an open session, whose chain has been checked, a record at a time.
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import {
  type CommittedEvent,
  committedEventsOf,
  type JournalRecord,
  type SealedRecord,
} from "../../core/record.ts";
import type { Store } from "../../core/store.ts";
import { hashesIn } from "../../core/texts.ts";

export interface HistorySource {
  sessionId: string;
  store: Store;
  isMember(sequence: number): boolean;
  throwIfStopped(): void;
}

/** Lets timers, streams and a cancel run. Awaiting the store does not, since it answers synchronously. */
export async function yieldAndCheckStop(source: HistorySource): Promise<void> {
  await yieldToEventLoop();
  source.throwIfStopped();
}

export async function eventsOfRecord(
  { store, sessionId }: HistorySource,
  sealed: SealedRecord,
): Promise<CommittedEvent[]> {
  const record = JSON.parse(sealed.body) as JournalRecord;
  const hashes = hashesIn(record.events.map((event) => event.data));
  const texts = hashes.size === 0 ? new Map() : await store.texts(sessionId, hashes);
  return committedEventsOf(record, sealed.sequence - record.events.length, texts);
}

export async function recordHolding(
  source: HistorySource,
  sequence: number,
): Promise<SealedRecord | undefined> {
  return (await source.store.records(source.sessionId, sequence - 1))[0];
}

export async function eventAt(source: HistorySource, sequence: number): Promise<CommittedEvent | undefined> {
  const sealed = await recordHolding(source, sequence);
  return sealed && (await eventsOfRecord(source, sealed)).find((each) => each.sequence === sequence);
}

/** The records that hold events after `sequence`, with a pause before each page. */
export async function* recordsAfter(source: HistorySource, sequence: number): AsyncGenerator<SealedRecord> {
  for (let after: number | undefined = sequence; after !== undefined; ) {
    await yieldAndCheckStop(source);
    const page = await source.store.records(source.sessionId, after);
    yield* page;
    after = page.at(-1)?.sequence;
  }
}
