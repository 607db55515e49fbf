// Searches a session's conversation. Nothing is loaded or written until the first query.

import { type Feature, withServices } from "../../core/feature.ts";
import type { Store } from "../../core/store.ts";
import type { Tool } from "../../core/tool.ts";
import { keptAt, type Lineage } from "../../views/lineage.ts";
import type { History } from "./history.ts";
import { type HistoryServices, queryHistory } from "./query-history.ts";

interface HistoryDeps {
  sessionId: string;
  store: Store;
  lineage(): Lineage;
  /** The session's private folder. */
  folder: string;
}

function createHistory({ sessionId, store, lineage, folder }: HistoryDeps): History {
  let isClosed = false;
  /** Searches share one index file, so they run one at a time. The queue is bounded by the calls in a reply. */
  let lastSearch: Promise<unknown> = Promise.resolve();

  const sourceFor = (signal: AbortSignal) => ({
    sessionId,
    store,
    isMember: keptAt(lineage(), Number.MAX_SAFE_INTEGER),
    throwIfStopped(): void {
      signal.throwIfAborted();
      if (isClosed) throw new Error("The session has closed.");
    },
  });

  return {
    async recall(sequence, signal) {
      const { recallEvent } = await import("./recall.ts");
      return recallEvent(sourceFor(signal), sequence);
    },
    search(search, signal) {
      const found = lastSearch.then(async () => {
        const { searchHistory } = await import("./search.ts");
        return searchHistory(sourceFor(signal), folder, search);
      });
      lastSearch = found.catch(() => {});
      return found;
    },
    close() {
      isClosed = true;
    },
  };
}

export const HISTORY_TOOLS: readonly Tool<HistoryServices>[] = [queryHistory];

export function historyFeature(deps: HistoryDeps): Feature {
  const history = createHistory(deps);
  return { tools: withServices(HISTORY_TOOLS, { history }), abandon: () => history.close() };
}
