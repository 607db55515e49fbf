// The reading thread of a long audit.
import { on } from "node:events";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { LawfulError } from "../../errors.ts";
import { JournalDamage } from "../../journal/read.ts";
import { type JournalPlace, type JournalSource, storedSource } from "../../journal/source.ts";
import { openSqliteStore } from "../../journal/sqlite.ts";
import { openExport } from "../../transfer/export-file.ts";
import { readHere } from "../reading.ts";
import { type Batch, type Ending, SEPARATOR } from "./messages.ts";

/** Short enough for V8 to collect it young. */
const BATCH_LENGTH = 100_000;

async function sourceAt(place: JournalPlace): Promise<JournalSource> {
  return "file" in place
    ? openExport(place.file)
    : storedSource(await openSqliteStore(place.home), place.row);
}

function endingOf(error: unknown): Ending {
  if (error instanceof JournalDamage)
    return { kind: "damage", sequence: error.sequence, finding: error.finding };
  if (error instanceof LawfulError) return { kind: "error", code: error.code, message: error.message };
  throw error;
}

async function* batchesAt(place: JournalPlace): AsyncGenerator<Batch> {
  let batch: Batch = { records: "", findings: new Map(), requestsRebuilt: 0, ending: null };
  try {
    for await (const { link, findings, requestsRebuilt } of readHere(await sourceAt(place))) {
      batch.records += link.hash + SEPARATOR + link.body + SEPARATOR;
      batch.requestsRebuilt = requestsRebuilt;
      if (findings.length > 0) batch.findings.set(link.record.position, findings);
      if (batch.records.length < BATCH_LENGTH) continue;
      yield batch;
      batch = { ...batch, records: "", findings: new Map() };
    }
    batch.ending = { kind: "whole" };
  } catch (error) {
    batch.ending = endingOf(error);
  }
  yield batch;
}

const port = parentPort as MessagePort;
const asked = on(port, "message");
for await (const batch of batchesAt(workerData as JournalPlace)) {
  await asked.next();
  port.postMessage(batch);
}
