// Keeps long file operations from blocking the other sessions on the event loop.
import { setImmediate as yieldToEventLoop } from "node:timers/promises";

const YIELD_EVERY_MS = 5;
/** Enough to keep Node's four file threads busy, and few enough that others' calls do not queue for long. */
const CONCURRENCY = 8;

/** Awaited between small synchronous steps. It throws once the work is aborted. */
export type Pause = () => Promise<void>;

export function createPause(signal: AbortSignal): Pause {
  let yieldedAt = performance.now();
  return async () => {
    if (performance.now() - yieldedAt >= YIELD_EVERY_MS) {
      await yieldToEventLoop();
      yieldedAt = performance.now();
    }
    signal.throwIfAborted();
  };
}

/** After a failure it starts no more, and throws only once nothing is running. */
export async function inParallel<Item>(items: Item[], work: (item: Item) => Promise<void>): Promise<void> {
  const waiting = items.values();
  const failures: unknown[] = [];
  const worker = async (): Promise<void> => {
    for (const item of waiting) {
      await work(item).catch((error) => failures.push(error));
      if (failures.length > 0) return;
    }
  };
  await Promise.all(Array.from({ length: CONCURRENCY }, worker));
  if (failures.length > 0) throw failures[0];
}
