// A long journal is read on a second thread. Whatever it holds, the audit must be the same as on one.
import path from "node:path";
import { expect, test } from "vitest";
import { openExport } from "../../engine/adapters/export/export-file.ts";
import { ReadCounts } from "../../engine/audit/read.ts";
import { auditJournal } from "../../engine/audit/replay.ts";
import { readInWorker } from "../../engine/audit/thread/read-in-worker.ts";
import { storedSource } from "../../engine/core/source.ts";
import { forge, withDatabase } from "../support/journal.ts";
import { library, tool } from "../support/library.ts";
import { ROOT } from "../support/project.ts";
import { call, say } from "../support/strict-provider.ts";

const ROUNDS = 40;

const CHANGES = {
  nothing: [undefined, () => {}],
  "a decision": [
    "diverged",
    (home) => forge(home, (records) => (records[72].events.at(1).data.success = false)),
  ],
  "a request's hash": [
    "diverged",
    (home) =>
      forge(home, ({ 71: { input, events } }) => {
        input.request.bytes += 1;
        events[0].data.request.bytes += 1;
      }),
  ],
  "a record's shape": ["tampered", (home) => forge(home, (records) => (records[71].input.stray = 1))],
  "a text": [
    "tampered",
    (home) => withDatabase(home, (db) => db.exec("UPDATE texts SET body = 'x' WHERE body = 'echo 30'")),
  ],
};

test.each(Object.keys(CHANGES))("both ways of reading agree when %s is changed", async (what) => {
  const { create, engine, home } = await library((_, round) => (round <= ROUNDS ? call("echo") : say("ok")));
  let calls = 0;
  const session = await create({ tools: [tool("echo", () => `echo ${++calls}`)] });
  await session.run("go");
  await session.close();
  const [kind, change] = CHANGES[what];
  change(home);

  const { store, row } = await engine.find("main");
  const onOne = await auditJournal(storedSource(store, row));
  expect(onOne.findings[0]?.kind).toBe(kind);
  expect(await auditJournal(storedSource(store, row), { readFrom: { home, row } })).toEqual(onOne);
});

test("a whole export is read to its end on the other thread", async () => {
  const file = path.join(ROOT, "test/frozen/0.1.0/chat.jsonl");
  const [here, there, counts] = [[], [], new ReadCounts()];
  for await (const { hash, after } of (await openExport(file)).links()) here.push({ hash, after });
  for await (const { link } of readInWorker({ file }, counts))
    there.push({ hash: link.hash, after: link.after });
  expect(there).toEqual(here);
  expect(there.length).toBe(27);
  expect(counts.requestsRebuilt).toBeGreaterThan(0);
});
