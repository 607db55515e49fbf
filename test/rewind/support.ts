import { expect } from "vitest";
import type { LocalEngine } from "../../engine/engine.ts";
import { readJournal } from "../../engine/journal/read.ts";
import { checkRecord, NEW_TRACE } from "../../laws/session/trace.ts";
import { decide } from "../../model/session/decide.ts";

/** The chain holds, the rules derive each record's events again, and no session law breaks. */
export async function expectSound(engine: LocalEngine, session: string) {
  const { store, row } = await engine.find(session);
  let trace = NEW_TRACE;
  for await (const { record } of readJournal(store, row)) {
    expect(decide(trace.state, record.input)).toEqual(record.events);
    trace = checkRecord(trace, record);
  }
  expect(trace.breaks).toEqual([]);
}
