// A record is one input with the events decided from it, chained to the record before it by hash.
import { versionMayFollow } from "../../model/audit/audit.ts";
import { RULES_VERSION } from "../../model/session/decide.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import { LawfulError } from "../base/errors.ts";
import { resolveTexts, sha256, type Texts, type WithTexts } from "./texts.ts";

export const FORMAT_VERSION = 1;

export interface JournalRecord {
  format: number;
  session: string;
  /** Counts a session's records, from 1. */
  position: number;
  /** The hash of the record before it. */
  previous: string | null;
  /** The wall clock, for people. Order comes from the position, and durations from the input's `now`. */
  ts: string;
  rules: number;
  input: Input;
  events: Event[];
}

/** Throws unless this release may write the next record. */
export function checkMayContinue({ session, position, rules }: JournalRecord): void {
  if (versionMayFollow(rules, RULES_VERSION)) return;
  const cause = `its record ${position} was made under rules ${rules}, and this release has rules ${RULES_VERSION}`;
  throw new LawfulError("journal_unreadable", `${session} cannot be continued: ${cause}; upgrade lawful`);
}

/** Where a journal ends. */
export interface Head {
  position: number;
  /** The sequence of the last event. */
  sequence: number;
  hash: string | null;
}

export const EMPTY_HEAD: Head = { position: 0, sequence: 0, hash: null };

/** A record as stored: its JSON, the hash of exactly those bytes, and its last event's sequence. */
export interface SealedRecord {
  body: string;
  hash: string;
  sequence: number;
}

export function seal(record: JournalRecord, sequenceBefore: number): SealedRecord {
  const body = JSON.stringify(record);
  return { body, hash: sha256(body), sequence: sequenceBefore + record.events.length };
}

type EventWithTexts<Each> = Each extends Event ? WithTexts<Omit<Each, "next">> : never;

/** A journaled event with its texts in place, which is what views fold. */
export type CommittedEvent = EventWithTexts<Event> & { sequence: number; ts: string };
export type CommittedEventOf<Type extends Event["type"]> = Extract<CommittedEvent, { type: Type }>;

export function committedEventsOf(
  record: JournalRecord,
  sequenceBefore: number,
  texts: Texts,
): CommittedEvent[] {
  return record.events.map(({ type, rule, data }, index) => {
    const sequence = sequenceBefore + index + 1;
    return { type, rule, data: resolveTexts(data, texts), sequence, ts: record.ts } as CommittedEvent;
  });
}
