// Seeds faults in a journal's records, to show that a session law can fail.

import { Trace } from "../../laws/session/trace.ts";
import type { SessionRecord } from "../../laws/session-law.ts";
import type { Event } from "../../model/session/schema/events.ts";

export function brokenBy(records: readonly Pick<SessionRecord, "input" | "events">[]): string[] {
  const trace = new Trace();
  return records.flatMap((record) => trace.see(record)).map(({ law }) => law);
}

export type Forgery = (record: SessionRecord) => Pick<SessionRecord, "input" | "events">;

export const dropping =
  (type: Event["type"]): Forgery =>
  ({ input, events }) => ({ input, events: events.filter((event) => event.type !== type) });

export const doubling =
  (type: Event["type"]): Forgery =>
  ({ input, events }) => ({
    input,
    events: events.flatMap((event) => (event.type === type ? [event, event] : event)),
  });
