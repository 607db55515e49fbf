// A journal to read, whether it is in a store or in an exported file.

import type { ChainLink } from "./chain.ts";
import { readJournal } from "./read.ts";
import type { SessionRow, Store } from "./store.ts";

export interface JournalSource {
  sessionId: string;
  name: string | null;
  /** Whether its texts were left out. Its links then have none. */
  redacted: boolean;
  /** Whether it was recorded in this store, so that the code of its policies may be run. */
  isOwn?: boolean;
  /** From the start, each time. It throws JournalDamage at the first broken link. */
  links(): AsyncIterable<ChainLink>;
  /** The artifacts in an export, known once its links have been read. */
  artifacts?: ReadonlySet<string>;
  /** Its subagents' journals. Absent if the source holds only one journal. */
  children?(): Promise<JournalSource[]>;
}

export function storedSource(store: Store, row: SessionRow): JournalSource {
  return {
    sessionId: row.id,
    name: row.name,
    redacted: false,
    isOwn: !row.isImported,
    links: () => readJournal(store, row),
    children: async () => (await store.children(row.id)).map((child) => storedSource(store, child)),
  };
}

/** Where a journal is, so that another thread can open it. */
export type JournalLocation = { file: string } | (StoreLocation & { row: SessionRow });

/** The subagents that this record spawned. A fork inherits such records, but not the subagents. */
export function spawnedIn({ sessionId }: Pick<JournalSource, "sessionId">, { record }: ChainLink): string[] {
  if (record.session !== sessionId) return [];
  return record.events.flatMap(({ type, data }) => (type === "child.spawned" ? [data.child_id] : []));
}

export async function childrenById(source: JournalSource): Promise<Map<string, JournalSource>> {
  return new Map(((await source.children?.()) ?? []).map((child) => [child.sessionId, child]));
}

export interface StoreLocation {
  home: string;
  /** A PostgreSQL URL. */
  database: string | null;
  /** Nothing will be written, so the home may be read-only or on a full disk. */
  readsOnly?: boolean | undefined;
}
