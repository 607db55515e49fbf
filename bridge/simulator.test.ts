import { expect, test } from "vitest";
import type { JournalRecord } from "../engine/core/record.ts";
import type { Append, Store } from "../engine/core/store.ts";
import { sha256 } from "../engine/core/texts.ts";
import { withCommit } from "./rig/store.ts";
import { simulate } from "./simulator/simulate.ts";

test("it catches a store that says a commit is done before it is, and names the seed", async () => {
  const hasty = (store: Store) =>
    withCommit(store, async (appends) => void setImmediate(() => store.commit(appends).catch(() => {})));
  await expect(simulate(2, hasty)).rejects.toThrow(
    /^seed 2,.*started before its commit.*\n.*npm run simulate -- 2$/,
  );
});

/** A store that changes each record on its way in, and chains it so that the journal still reads. */
function rewriting(edit: (body: string) => string) {
  return (store: Store) =>
    withCommit(store, async (appends) => {
      const [append] = appends as [Append];
      const [session] = await store.find(append.sessionId);
      const record: JournalRecord = JSON.parse(edit(append.record.body));
      const body = JSON.stringify({ ...record, previous: session?.head.hash ?? null });
      await store.commit([{ ...append, record: { ...append.record, body, hash: sha256(body) } }]);
    });
}

test("it catches an unsafe call that runs twice, which only a crash brings out", async () => {
  const allSafe = rewriting((body) => body.replaceAll('"replay":"unsafe"', '"replay":"safe"'));
  await expect(simulate(3, allSafe)).rejects.toThrow(
    /crashing at point \d+.*an unsafe call \(\w+\) ran twice/,
  );
});

test("it catches a journal that breaks a law, and that replay does not give again", async () => {
  const mailless = rewriting((body) => body.replace(/"delivered":\[[\d,]+\]/, '"delivered":[]'));
  await expect(simulate(3, mailless)).rejects.toThrow(
    /mail_is_never_lost broke at event (\d+).*replay differs at event \1:/,
  );
});
