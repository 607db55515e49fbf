// A full-text search of the conversation, over an index that is first brought up to date.
import { messageOf } from "../../base/errors.ts";
import { historyIndexFile, removeHistoryIndex } from "../../base/home.ts";
import type { Found, Match, Search } from "./history.ts";
import { callsIn, describe, passageOf } from "./passage.ts";
import { committedIn, eventAt, pause, recordHolding, recordsAfter, type Source } from "./source.ts";
import { type Batch, type Mark, TermIndex } from "./term-index.ts";
import { phrasesOf, snippetOf, termsOf } from "./terms.ts";

/** So many characters of records and passages are read between two commits. */
const BATCH_LENGTH = 256 * 1024;

/** Every record goes in, whatever a rewind has cut, since another rewind may bring it back. */
async function catchUp(source: Source, index: TermIndex): Promise<void> {
  let mark: Mark | undefined = index.prepare();
  if (mark !== undefined && (await recordHolding(source, mark.sequence))?.hash !== mark.hash)
    throw new Error("the index is of another journal");

  let batch: Batch = { passages: [], calls: [] };
  let length = 0;
  for await (const sealed of recordsAfter(source, mark?.sequence ?? 0)) {
    for (const event of await committedIn(source, sealed)) {
      const text = passageOf(event);
      if (text !== "") batch.passages.push({ sequence: event.sequence, terms: termsOf(text).join(" ") });
      batch.calls.push(...callsIn(event));
      length += text.length;
    }
    mark = sealed;
    length += sealed.body.length;
    if (length < BATCH_LENGTH) continue;
    index.add(batch, mark);
    [batch, length] = [{ passages: [], calls: [] }, 0];
    await pause(source);
  }
  if (mark !== undefined && length > 0) index.add(batch, mark);
}

async function searchIn(source: Source, file: string, { query, ...page }: Search): Promise<Found> {
  const phrases = phrasesOf(query);
  if (phrases.length === 0) return { matches: [], total: 0 };
  source.throwIfStopped();
  const index = new TermIndex(file);
  try {
    await catchUp(source, index);
    const { rows, total } = index.rank(phrases, source.isMember, page);
    const matches: Match[] = [];
    for (const { sequence, hasAll } of rows) {
      await pause(source);
      const event = await eventAt(source, sequence);
      if (event === undefined) throw new Error("the index names an event that the journal lacks");
      matches.push({
        sequence,
        label: describe(event, (id) => index.labelOfCall(id)),
        snippet: snippetOf(passageOf(event), phrases),
        hasAllWords: hasAll === 1,
      });
    }
    return { matches, total };
  } finally {
    index.close();
  }
}

export async function searchHistory(source: Source, folder: string, search: Search): Promise<Found> {
  const file = historyIndexFile(folder);
  try {
    return await searchIn(source, file, search);
  } catch {
    // Whatever is wrong with the index, a new one mends it.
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
