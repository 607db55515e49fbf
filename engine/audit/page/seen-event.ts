// One event, as each part of the report is given it.
import type { CommittedEvent } from "../../core/record.ts";
import type { EventContext } from "../explain/event-context.ts";
import type { EntryNumber, ReportEntry } from "./data.ts";

export interface SeenEvent {
  context: EventContext;
  /** With its texts in place. Null in a redacted journal. */
  committed: CommittedEvent | null;
  entry: ReportEntry;
  place: EntryNumber;
  /** Its explanation's. */
  title: string;
}

/** A forged journal may hold anything in a text that should be JSON, and its report must still be written. */
export function unlessMalformed<Value>(read: () => Value): Value | null {
  try {
    return read();
  } catch {
    return null;
  }
}
