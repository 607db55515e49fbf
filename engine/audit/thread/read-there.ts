// Reads a long journal on another thread, while this one derives its decisions.
import { on } from "node:events";
import { Worker } from "node:worker_threads";
import { LawfulError } from "../../errors.ts";
import { JournalDamage } from "../../journal/read.ts";
import { EMPTY_HEAD, type JournalRecord } from "../../journal/record.ts";
import type { JournalPlace } from "../../journal/source.ts";
import type { Texts } from "../../journal/texts.ts";
import { packageUrl } from "../../package.ts";
import type { Read } from "../reading.ts";
import { type Batch, SEPARATOR } from "./messages.ts";

/** How far the reading may get ahead. */
const BATCHES_AHEAD = 16;
const NO_TEXTS: Texts = new Map();

/** As `readHere`, except that the links have no texts. */
export async function* readThere(sessionId: string, place: JournalPlace): AsyncGenerator<Read> {
  const thread = new Worker(packageUrl("dist/audit-thread.js"), { workerData: place, execArgv: [] });
  let after = EMPTY_HEAD;
  try {
    for (let asked = 0; asked < BATCHES_AHEAD; asked++) thread.postMessage("more");
    for await (const [{ records, findings, requestsRebuilt, ending }] of on(
      thread,
      "message",
    ) as AsyncIterable<[Batch]>) {
      thread.postMessage("more");
      const pieces = records.split(SEPARATOR);
      for (let at = 1; at < pieces.length; at += 2) {
        const [hash, body] = [pieces[at - 1] ?? "", pieces[at] ?? ""];
        const record = JSON.parse(body) as JournalRecord;
        const link = { record, body, hash, after, texts: NO_TEXTS };
        after = { position: record.position, sequence: after.sequence + record.events.length, hash };
        yield { link, findings: findings.get(record.position) ?? [], requestsRebuilt };
      }
      if (ending?.kind === "whole") return;
      if (ending?.kind === "error") throw new LawfulError(ending.code, ending.message);
      if (ending?.kind === "damage") {
        const { sequence, finding } = ending;
        throw Object.assign(new JournalDamage(sessionId, after, finding), { sequence, finding });
      }
    }
  } finally {
    await thread.terminate();
  }
}
