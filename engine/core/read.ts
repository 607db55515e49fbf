// Reads a journal in order and checks each link of its chain. Nothing is ever skipped.
import { type ChainLink, JournalDamage } from "./chain.ts";
import {
  type CommittedEvent,
  committedEventsOf,
  type Head,
  type JournalRecord,
  type SealedRecord,
} from "./record.ts";
import type { SessionRow, Store } from "./store.ts";
import { hashesIn, refsInJson } from "./texts.ts";

/** One query serves many records, unless their texts are too large to hold together. */
const BATCH_TEXT_BYTES = 1024 * 1024;

/** Loaded on first use: its schemas take time to build, and a new run reads no journal. */
let chainModule: typeof import("./chain.ts") | undefined;

/** Splits a page into batches of records whose texts are fetched together. */
function* batchesOf(page: SealedRecord[]): Generator<{ records: SealedRecord[]; hashes: Set<string> }> {
  let batch = { records: [] as SealedRecord[], hashes: new Set<string>(), bytes: 0 };
  for (const sealed of page) {
    batch.records.push(sealed);
    for (const { $text, bytes } of refsInJson(sealed.body)) {
      if (!batch.hashes.has($text)) batch.bytes += bytes;
      batch.hashes.add($text);
    }
    if (batch.bytes < BATCH_TEXT_BYTES) continue;
    yield batch;
    batch = { records: [], hashes: new Set(), bytes: 0 };
  }
  if (batch.records.length > 0) yield batch;
}

/** Records past the head are damage, unless the owner has just appended them. So the head is read again, last. */
async function hasStrayRecords(store: Store, sessionId: string, head: Head): Promise<boolean> {
  if ((await store.records(sessionId, head.sequence)).length === 0) return false;
  const [session] = await store.find(sessionId);
  return session !== undefined && session.head.position <= head.position;
}

/** The records up to the head that `session` had when it was looked up. */
export async function* readJournal(store: Store, session: SessionRow): AsyncGenerator<ChainLink> {
  chainModule ??= await import("./chain.ts");
  const chain = new chainModule.Chain(session.id);
  const last = session.head;
  const agrees = (): boolean =>
    chain.writer === session.id && chain.head.hash === last.hash && chain.head.sequence === last.sequence;

  while (chain.head.position < last.position) {
    const page = await store.records(session.id, chain.head.sequence);
    if (page.length === 0) throw chain.damage(`it is missing, of ${last.position} that were written`);
    for (const { records, hashes } of batchesOf(page.slice(0, last.position - chain.head.position))) {
      const texts = await store.texts(session.id, hashes);
      for (const sealed of records) {
        const link = chain.next(sealed, texts);
        if (chain.head.position === last.position && !agrees())
          throw new JournalDamage(session.id, link.after, "it is not the last record that was written");
        yield link;
      }
    }
  }
  if (await hasStrayRecords(store, session.id, chain.head))
    throw chain.damage("it lies past the head that the session names");
}

export async function* readCommitted(store: Store, session: SessionRow): AsyncGenerator<CommittedEvent> {
  for await (const { record, after, texts } of readJournal(store, session)) {
    yield* committedEventsOf(record, after.sequence, texts);
  }
}

/** The next page of events after `sequence`, for an owner that has checked the chain already. */
export async function committedAfter(
  store: Store,
  sessionId: string,
  sequence: number,
): Promise<CommittedEvent[]> {
  const page = await store.records(sessionId, sequence);
  const events: CommittedEvent[] = [];
  for (const sealed of page.slice(0, 16)) {
    const record = JSON.parse(sealed.body) as JournalRecord;
    const texts = await store.texts(sessionId, hashesIn(record.events));
    events.push(...committedEventsOf(record, sealed.sequence - record.events.length, texts));
  }
  return events.filter((committed) => committed.sequence > sequence);
}
