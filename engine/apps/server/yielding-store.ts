// Lets a request read a long journal without holding up the sessions that share its thread.
import { setImmediate as nextTick } from "node:timers/promises";
import type { Store } from "../../core/store.ts";

const WORK_MS = 5;

/** The store, but it yields to the event loop between pages of records, and stops there once `signal` aborts. */
export function yieldingStore(
  store: Store,
  signal: AbortSignal,
  pageRecords = Number.POSITIVE_INFINITY,
): Store {
  let yieldedAt = performance.now();
  const records: Store["records"] = async (sessionId, sequence) => {
    if (performance.now() - yieldedAt >= WORK_MS) {
      await nextTick();
      yieldedAt = performance.now();
    }
    signal.throwIfAborted();
    return (await store.records(sessionId, sequence)).slice(0, pageRecords);
  };
  return new Proxy(store, {
    get(_, key: keyof Store) {
      const member = store[key];
      if (key === "records") return records;
      return typeof member === "function" ? member.bind(store) : member;
    },
  });
}
