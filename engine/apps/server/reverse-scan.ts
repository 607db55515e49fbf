// Finds the latest event of some kind, reading no more of a journal than lies after it, and no texts.

import type { Config } from "../../../model/session/schema/config.ts";
import type { Event, EventOf } from "../../../model/session/schema/events.ts";
import { LawfulError } from "../../base/errors.ts";
import type { SettingsInput } from "../../base/settings/schema.ts";
import type { JournalRecord, SealedRecord } from "../../core/record.ts";
import type { SessionRow, Store } from "../../core/store.ts";

const STEP_EVENTS = 256;

/** The records that end after `start`, up to the one that holds the event `end`. */
async function recordsOver(store: Store, id: string, start: number, end: number): Promise<SealedRecord[]> {
  const records: SealedRecord[] = [];
  for (let cursor = start; cursor < end; ) {
    const page = await store.records(id, cursor);
    if (page.length === 0) break;
    for (const record of page) {
      if (cursor < end) records.push(record);
      cursor = record.sequence;
    }
  }
  return records;
}

/** The events of these types up to the sequence `last`, newest first. */
export async function* eventsBack<Type extends Event["type"]>(
  store: Store,
  sessionId: string,
  last: number,
  types: readonly Type[],
): AsyncGenerator<EventOf<Type> & { sequence: number }> {
  const isWanted = (event: Event): event is EventOf<Type> => types.some((type) => type === event.type);
  for (let end = last; end > 0; end -= STEP_EVENTS) {
    const start = Math.max(0, end - STEP_EVENTS);
    for (const record of (await recordsOver(store, sessionId, start, end)).reverse()) {
      if (!types.some((type) => record.body.includes(`"${type}"`))) continue;
      const { events } = JSON.parse(record.body) as JournalRecord;
      for (const [age, event] of events.toReversed().entries()) {
        const sequence = record.sequence - age;
        if (start < sequence && sequence <= end && isWanted(event)) yield { ...event, sequence };
      }
    }
  }
}

/** What a session was last set up with. */
export async function latestSetup(
  store: Store,
  { id, head }: SessionRow,
): Promise<{ settings: SettingsInput; config: Config }> {
  const setups = eventsBack(store, id, head.sequence, ["session.created", "session.configured"]);
  for await (const { data, next } of setups) {
    const json = (await store.texts(id, [data.settings.$text])).get(data.settings.$text);
    if (json === undefined || !next.config) break;
    return { settings: JSON.parse(json), config: next.config };
  }
  throw new LawfulError("journal_unreadable", `the settings of ${id} cannot be read; audit it to see why`);
}
