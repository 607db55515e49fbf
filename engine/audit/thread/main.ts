// The reading thread of a long audit. It throws at any damage, which ends the thread.
import { on } from "node:events";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { openExport } from "../../adapters/export/export-file.ts";
import { openStore } from "../../adapters/store/open.ts";
import { type JournalLocation, type JournalSource, storedSource } from "../../core/source.ts";
import { ReadCounts, readAndCheck } from "../read.ts";
import { type RecordBatch, SEPARATOR } from "./messages.ts";

/** Short enough for V8 to collect it young. */
const BATCH_LENGTH = 100_000;

async function sourceAt(place: JournalLocation): Promise<JournalSource> {
  return "file" in place ? openExport(place.file) : storedSource(await openStore(place), place.row);
}

async function* batchesAt(place: JournalLocation): AsyncGenerator<RecordBatch> {
  let batch: RecordBatch = {
    records: "",
    findings: new Map(),
    counts: new ReadCounts(),
    isLast: false,
  };
  for await (const { link, findings } of readAndCheck(await sourceAt(place), batch.counts)) {
    batch.records += link.hash + SEPARATOR + link.body + SEPARATOR;
    if (findings.length > 0) batch.findings.set(link.record.position, findings);
    if (batch.records.length < BATCH_LENGTH) continue;
    yield batch;
    batch = { ...batch, records: "", findings: new Map() };
  }
  yield { ...batch, isLast: true };
}

const port = parentPort as MessagePort;
const asked = on(port, "message");
for await (const batch of batchesAt(workerData as JournalLocation)) {
  await asked.next();
  port.postMessage(batch);
}
