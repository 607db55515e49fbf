import { expect } from "vitest";
import { auditJournal } from "../../engine/audit/replay.ts";
import { storedSource } from "../../engine/core/source.ts";
import type { LocalEngine } from "../../engine/session/engine.ts";

/** The whole audit: the chain, each decision, the session laws, the pasts and the requests. */
export async function expectSound(engine: LocalEngine, session: string) {
  const { store, row } = await engine.find(session);
  expect(await auditJournal(storedSource(store, row))).toMatchObject({
    findings: [],
    events: row.head.sequence,
  });
}
