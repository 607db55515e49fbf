// Seeds faults in a journal's records, to show that a monitor can fail.
import type { Decided } from "../../laws/session/monitor.ts";
import { Trace } from "../../laws/session/trace.ts";
import type { Event } from "../../model/session/schema/events.ts";

export function brokenBy(records: readonly Omit<Decided, "before">[]): string[] {
  const trace = new Trace();
  return records.flatMap((record) => trace.see(record)).map(({ law }) => law);
}

export type Forgery = (record: Decided) => Omit<Decided, "before">;

export const dropping =
  (type: Event["type"]): Forgery =>
  ({ input, events }) => ({ input, events: events.filter((event) => event.type !== type) });

export const doubling =
  (type: Event["type"]): Forgery =>
  ({ input, events }) => ({
    input,
    events: events.flatMap((event) => (event.type === type ? [event, event] : event)),
  });
