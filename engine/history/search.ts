// A full-text search of the conversation, over an index that is first brought up to date.
import { messageOf } from "../errors.ts";
import { historyIndexFile, removeHistoryIndex } from "../home.ts";
import type { Found, Match, Search } from "../tools/history.ts";
import { callsIn, describe, passageOf } from "./passage.ts";
import { happeningAt, happeningsIn, pause, recordHolding, recordsAfter, type Source } from "./source.ts";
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
    for (const happening of await happeningsIn(source, sealed)) {
      const text = passageOf(happening);
      if (text !== "") batch.passages.push({ sequence: happening.sequence, terms: termsOf(text).join(" ") });
      batch.calls.push(...callsIn(happening));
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
      const happening = await happeningAt(source, sequence);
      if (happening === undefined) throw new Error("the index names an event that the journal lacks");
      matches.push({
        sequence,
        label: describe(happening, (id) => index.labelOfCall(id)),
        snippet: snippetOf(passageOf(happening), phrases),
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
