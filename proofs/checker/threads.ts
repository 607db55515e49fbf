// Runs the checker's threads, and watches that none of them hangs.
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { type Assignment, PULSE, sharedInts } from "./shared.ts";
import type { ThreadMessage } from "./thread.ts";

/** Each holds a world's graph, which takes a few hundred megabytes. */
const MOST_THREADS = 8;

/** A thread that gets no further for so long is in code that never returns. */
export const HANG_MS = 20_000;

/** A thread has hung or died, in the code of the law with this index, or of none (-1). */
export interface Failure {
  law: number;
  reason: string;
}

export interface Finished {
  results: ThreadMessage[];
  failure: Failure | null;
}

export interface ThreadOptions extends Pick<Assignment, "laws" | "policies" | "worlds" | "stopsAtFirst"> {
  threads?: number | undefined;
  hangMs?: number | undefined;
}

/** The threads have started when this returns, so they work even while the caller keeps this thread busy. */
export function runThreads(
  script: string,
  { threads, hangMs = HANG_MS, ...given }: ThreadOptions,
): Promise<Finished> {
  const shared = { ...given, taken: sharedInts(1, 0), shortest: sharedInts(given.laws.length, 2 ** 31 - 1) };
  const count = Math.min(threads ?? availableParallelism(), MOST_THREADS, given.worlds.length);
  const results: ThreadMessage[] = [];
  const running = Array.from({ length: count }, () => {
    const pulse = sharedInts(2, -1);
    const workerData: Assignment = { ...shared, pulse };
    // A search makes much garbage that dies young.
    const resourceLimits = { maxYoungGenerationSizeMb: 96, maxOldGenerationSizeMb: 2048 };
    return {
      pulse,
      worker: new Worker(script, { eval: true, execArgv: [], workerData, resourceLimits }),
      seen: Number.NaN,
    };
  });

  return new Promise((resolve) => {
    const finish = (failure: Failure | null): void => {
      clearInterval(watch);
      void Promise.all(running.map(({ worker }) => worker.removeAllListeners("exit").terminate())).then(() =>
        resolve({ results, failure }),
      );
    };
    const watch = setInterval(() => {
      for (const thread of running) {
        const beats = Atomics.load(thread.pulse, PULSE.count);
        if (beats === thread.seen && thread.worker.threadId !== -1)
          finish({
            law: Atomics.load(thread.pulse, PULSE.law),
            reason: `it ran for ${hangMs / 1000} s without returning`,
          });
        thread.seen = beats;
      }
    }, hangMs);

    for (const { worker, pulse } of running) {
      const fail = (reason: string): void => finish({ law: Atomics.load(pulse, PULSE.law), reason });
      worker.on("message", (result: ThreadMessage) => {
        results.push(result);
        const hasFailed = result.verdicts.some(({ kind }) => kind === "refuted" || kind === "undecided");
        if (results.length === given.worlds.length || (given.stopsAtFirst && hasFailed)) finish(null);
      });
      worker.on("error", (error) =>
        fail(`its search failed: ${error instanceof Error ? error.message : error}`),
      );
      worker.on("exit", () => {
        if (running.every((it) => it.worker.threadId === -1)) fail("its search ended before its verdict");
      });
    }
  });
}
