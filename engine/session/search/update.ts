// Brings the search index up to date with the journals.
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { IndexedHead, IndexedPassages, SearchIndex } from "../../adapters/sqlite/search-index.ts";
import { JournalDamage } from "../../core/chain.ts";
import { readJournal } from "../../core/read.ts";
import { committedEventsOf } from "../../core/record.ts";
import type { SessionRow, Store } from "../../core/store.ts";
import { PassageReader } from "./passages.ts";

/** The index commits after about this many characters, which bounds the memory and the time that it is locked. */
const BATCH_LENGTH = 2_000_000;
const RECORD_LENGTH = 200;

export interface DamagedSession {
  session_id: string;
  message: string;
}

class IndexWriter {
  readonly #index: SearchIndex;
  #batches: IndexedPassages[] = [];
  #length = 0;

  constructor(index: SearchIndex) {
    this.#index = index;
  }

  async add(batch: IndexedPassages): Promise<void> {
    const last = this.#batches.at(-1);
    if (last?.sessionId === batch.sessionId && batch.passages.length === 0)
      Object.assign(last, { sequence: batch.sequence, hash: batch.hash });
    else this.#batches.push(batch);
    this.#length += batch.passages.reduce((sum, { text }) => sum + text.length, RECORD_LENGTH);
    if (this.#length < BATCH_LENGTH) return;
    this.flush();
    await yieldToEventLoop();
  }

  flush(): void {
    if (this.#batches.length > 0) this.#index.add(this.#batches);
    [this.#batches, this.#length] = [[], 0];
  }
}

/** Whether the journal still has the record at which the index stopped. An import may have reused the id. */
async function isStillThere(store: Store, id: string, { sequence, hash }: IndexedHead): Promise<boolean> {
  return (await store.records(id, sequence - 1))[0]?.hash === hash;
}

async function addSession(store: Store, row: SessionRow, after: number, writer: IndexWriter): Promise<void> {
  const reader = new PassageReader();
  for await (const link of readJournal(store, row)) {
    const events = committedEventsOf(link.record, link.after.sequence, link.texts);
    const passages = events.flatMap((event) => reader.read(event));
    const sequence = link.after.sequence + events.length;
    if (sequence > after) await writer.add({ sessionId: row.id, sequence, hash: link.hash, passages });
  }
}

/** `rows` are all the sessions, newest first. Only those in `wanted` are read. A damaged one is indexed up to the damage. */
export async function updateIndex(
  store: Store,
  index: SearchIndex,
  { rows, wanted }: { rows: SessionRow[]; wanted: SessionRow[] },
  onProgress?: (done: number, total: number) => void,
): Promise<DamagedSession[]> {
  const heads = index.heads();
  const stored = new Set(rows.map(({ id }) => id));
  index.remove([...heads.keys()].filter((id) => !stored.has(id)));

  const stale = wanted.filter(({ id, head }) => heads.get(id)?.hash !== head.hash).reverse();
  const writer = new IndexWriter(index);
  const damaged: DamagedSession[] = [];
  for (const [done, row] of stale.entries()) {
    onProgress?.(done, stale.length);
    const head = heads.get(row.id);
    const isKept = head !== undefined && (await isStillThere(store, row.id, head));
    if (head !== undefined && !isKept) index.remove([row.id]);
    try {
      await addSession(store, row, isKept ? head.sequence : 0, writer);
    } catch (error) {
      if (!(error instanceof JournalDamage)) throw error;
      // A session that was deleted meanwhile only looks damaged.
      if ((await store.find(row.id)).length > 0) damaged.push({ session_id: row.id, message: error.message });
    }
  }
  writer.flush();
  return damaged;
}
