// A journal to read, whether it is in a store or in an exported file.
import type { Decode } from "./chain.ts";
import { type Link, readJournal } from "./read.ts";
import type { SessionRow, Store } from "./store.ts";

export interface JournalSource {
  sessionId: string;
  name: string | null;
  /** Whether its texts were left out. Its links then have none. */
  redacted: boolean;
  /** From the start, each time. It throws JournalDamage at the first broken link. */
  links(decode?: Decode): AsyncIterable<Link>;
}

export function storedSource(store: Store, row: SessionRow): JournalSource {
  return {
    sessionId: row.id,
    name: row.name,
    redacted: false,
    links: (decode) => readJournal(store, row, decode),
  };
}

/** Where a journal is, so that another thread can open it. */
export type JournalPlace = { file: string } | { home: string; row: SessionRow };
