// Forges a journal as a careful forger would: it changes inputs, and lets the rules make events to match.
import { auditJournal } from "../../engine/audit/replay.ts";
import type { ChainLink } from "../../engine/core/chain.ts";
import type { JournalSource } from "../../engine/core/source.ts";
import { refTo } from "../../engine/core/texts.ts";
import { decide } from "../../model/session/decide.ts";
import { evolve, NEW_SESSION } from "../../model/session/evolve.ts";

/** Changes the record in place, and returns something if it was the one to change. `put` adds a text. */
export type Edit = (record, put: (text: string) => unknown, textOf: (ref) => string) => unknown;

/** The journal up to the first record that `edit` changes, with that record's events made anew. */
export async function forged(source: JournalSource, edit: Edit): Promise<JournalSource> {
  const links: ChainLink[] = [];
  const texts = new Map<string, string>();
  const put = (text: string) => texts.set(refTo(text).$text, text) && refTo(text);
  let state = NEW_SESSION;
  for await (const link of source.links()) {
    const record = structuredClone(link.record);
    for (const [hash, text] of link.texts) texts.set(hash, text);
    const isChanged = edit(record, put, (ref) => texts.get(ref.$text));
    if (isChanged) record.events = decide(state, record.input);
    state = record.events.reduce(evolve, state);
    links.push({ ...link, record, texts });
    if (isChanged) return { ...source, links: () => streamed(links) };
  }
  throw new Error("the edit changed no record");
}

async function* streamed(links: ChainLink[]) {
  yield* links;
}

export async function findingsAfter(source: JournalSource, edit: Edit) {
  const { findings } = await auditJournal(await forged(source, edit));
  return findings.map(({ path }) => path);
}

/** Changes the first input of this type for which `change` returns something. */
export const first =
  (type: string, change: (input, put: Parameters<Edit>[1], textOf: Parameters<Edit>[2]) => unknown): Edit =>
  ({ input }, put, textOf) =>
    input.type === type && change(input, put, textOf);

export const set = Object.assign;
