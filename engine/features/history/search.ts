// A full-text search of the conversation, over an index that is first brought up to date.
import { messageOf } from "../../base/errors.ts";
import { historyIndexFile, removeHistoryIndex } from "../../base/home.ts";
import { callsIn, labelOfEvent, searchableText } from "./event-text.ts";
import type { HistoryMatch, HistoryQuery, HistoryResults } from "./history.ts";
import {
  eventAt,
  eventsOfRecord,
  type HistorySource,
  recordHolding,
  recordsAfter,
  yieldAndCheckStop,
} from "./source.ts";
import { type IndexBatch, type IndexPosition, TermIndex } from "./term-index.ts";
import { phrasesOf, snippetOf, termsOf } from "./terms.ts";

/** The index commits after about this many characters. */
const BATCH_LENGTH = 256 * 1024;

/** Indexes every record, even those that a rewind dropped, since another rewind may bring them back. */
async function updateIndex(source: HistorySource, index: TermIndex): Promise<void> {
  let position: IndexPosition | undefined = index.prepare();
  if (position !== undefined && (await recordHolding(source, position.sequence))?.hash !== position.hash)
    throw new Error("the index is of another journal");

  let batch: IndexBatch = { passages: [], calls: [] };
  let length = 0;
  for await (const sealed of recordsAfter(source, position?.sequence ?? 0)) {
    for (const event of await eventsOfRecord(source, sealed)) {
      const text = searchableText(event);
      if (text !== "") batch.passages.push({ sequence: event.sequence, terms: termsOf(text).join(" ") });
      batch.calls.push(...callsIn(event));
      length += text.length;
    }
    position = sealed;
    length += sealed.body.length;
    if (length < BATCH_LENGTH) continue;
    index.add(batch, position);
    [batch, length] = [{ passages: [], calls: [] }, 0];
    await yieldAndCheckStop(source);
  }
  if (position !== undefined && length > 0) index.add(batch, position);
}

async function searchIn(
  source: HistorySource,
  file: string,
  { query, ...page }: HistoryQuery,
): Promise<HistoryResults> {
  const phrases = phrasesOf(query);
  if (phrases.length === 0) return { matches: [], total: 0 };
  source.throwIfStopped();
  const index = new TermIndex(file);
  try {
    await updateIndex(source, index);
    const { rows, total } = index.rank(phrases, source.isMember, page);
    const matches: HistoryMatch[] = [];
    for (const { sequence, hasAll } of rows) {
      await yieldAndCheckStop(source);
      const event = await eventAt(source, sequence);
      if (event === undefined) throw new Error("the index names an event that the journal lacks");
      matches.push({
        sequence,
        label: labelOfEvent(event, (id) => index.labelOfCall(id)),
        snippet: snippetOf(searchableText(event), phrases),
        hasAllWords: hasAll === 1,
      });
    }
    return { matches, total };
  } finally {
    index.close();
  }
}

export async function searchHistory(
  source: HistorySource,
  folder: string,
  search: HistoryQuery,
): Promise<HistoryResults> {
  const file = historyIndexFile(folder);
  try {
    return await searchIn(source, file, search);
  } catch {
    // The index is only a cache, so on any error it is rebuilt.
    source.throwIfStopped();
  }
  try {
    removeHistoryIndex(folder);
    return await searchIn(source, file, search);
  } catch (error) {
    source.throwIfStopped();
    throw new Error(
      `The search failed (${messageOf(error)}). A query such as "#123" needs no index, and may still work.`,
    );
  }
}
