// Searches a session's conversation.
import type { Store } from "../journal/store.ts";
import type { History } from "../tools/history.ts";
import type { Lineage } from "../views/lineage.ts";

export interface HistoryParts {
  sessionId: string;
  store: Store;
  lineage: Lineage;
  /** The session's private folder. */
  folder: string;
}

export function historyOf(_: HistoryParts): History {
  return { close() {} };
}
