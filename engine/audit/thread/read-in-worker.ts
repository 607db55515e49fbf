// Reads a long journal on another thread, while this one derives its decisions.
import { on } from "node:events";
import { Worker } from "node:worker_threads";
import { packageUrl } from "../../base/package.ts";
import { EMPTY_HEAD, type JournalRecord } from "../../core/record.ts";
import type { JournalLocation } from "../../core/source.ts";
import type { Texts } from "../../core/texts.ts";
import type { CheckedLink, ReadCounts } from "../read.ts";
import { limitHeapGrowth } from "../small-heap.ts";
import { type RecordBatch, SEPARATOR } from "./messages.ts";

/** How far the reading may get ahead. */
const BATCHES_AHEAD = 16;
const NO_TEXTS: Texts = new Map();

/** The worker failed, usually at a damaged record. Reading the journal on this thread will say why. */
export class WorkerReadFailed extends Error {}

/** Like `readAndCheck` for an intact journal, except that the links have no texts. */
export async function* readInWorker(place: JournalLocation, counts: ReadCounts): AsyncGenerator<CheckedLink> {
  const thread = new Worker(packageUrl("dist/audit-thread.js"), { workerData: place, execArgv: [] });
  // Starting a worker resets one of V8's heap flags.
  thread.on("online", limitHeapGrowth);
  let after = EMPTY_HEAD;
  try {
    for (let asked = 0; asked < BATCHES_AHEAD; asked++) thread.postMessage("more");
    for await (const [batch] of on(thread, "message") as AsyncIterable<[RecordBatch]>) {
      thread.postMessage("more");
      Object.assign(counts, batch.counts);
      const pieces = batch.records.split(SEPARATOR);
      for (let at = 1; at < pieces.length; at += 2) {
        const [hash, body] = [pieces[at - 1] ?? "", pieces[at] ?? ""];
        // The other thread has checked its shape.
        const record = JSON.parse(body) as JournalRecord;
        const link = { record, body, hash, after, texts: NO_TEXTS };
        after = { position: record.position, sequence: after.sequence + record.events.length, hash };
        yield {
          link,
          findings: batch.findings.get(record.position) ?? [],
        };
      }
      if (batch.isLast) return;
    }
  } catch (cause) {
    throw new WorkerReadFailed("the reading thread stopped", { cause });
  } finally {
    await thread.terminate();
  }
}
