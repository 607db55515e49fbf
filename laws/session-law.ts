// How a law about a whole session is written. proofs/checker/ checks it against the model, and replay against journals.
import type { Event } from "../model/session/schema/events.ts";
import type { Input } from "../model/session/schema/inputs.ts";
import type { SessionState } from "../model/session/schema/state.ts";
import type { TraceEvent } from "./trace-law.ts";

interface Shared<Memory> {
  /** The promise, in plain words. */
  says: string;
  /** What the law remembers before the first event: a small JSON value. */
  start?: Memory;
}

/** A law that reads events as `--json` prints them. */
export interface EventParts<Memory> extends Shared<Memory> {
  reads?: "events";
  /** Asked of each event, before `track`. */
  holds(memory: Memory, event: TraceEvent): boolean;
  /** The memory after the event. */
  track?(memory: Memory, event: TraceEvent): Memory;
}

/** One input, the events that `decide` made of it, and the states around them. */
export interface SessionRecord {
  before: SessionState;
  input: Input;
  events: readonly Event[];
  after: SessionState;
}

/**
 * A law that reads the journal's own records: texts are hashes, and the input and the state are in view. It must not
 * change its memory in place. It may remember ids, sequences and times, which the checker renames with the state.
 */
export interface RecordParts<Memory> extends Shared<Memory> {
  reads: "records";
  /** `before` is the state just before this event. */
  holds?(memory: Memory, event: Event, before: SessionState, input: Input, record: SessionRecord): boolean;
  track?(memory: Memory, event: Event, before: SessionState, input: Input): Memory;
  /** Asked when a record is over, even one without events, to demand what it should have done. */
  holdsAfter?(memory: Memory, record: SessionRecord): boolean;
  trackAfter?(memory: Memory, record: SessionRecord): Memory;
  /** Asked of each state between two records. */
  holdsInState?(state: SessionState, now: number): boolean;
  /** Marks a law that only spells out its route again. It catches a change to the route, but not a wrong one. */
  restates?: true;
  /** If given, a law without memory asks nothing of a record that has no input and no event of these types. */
  types?: readonly string[];
  /** Replay leaves it out, because it questions today's rules and not the journal. */
  modelOnly?: true;
  /** The names of the worlds that it speaks of, if not all. */
  worlds?: readonly string[];
}

export type EventLaw<Memory = unknown> = EventParts<Memory> & { kind: "lawful.session-law" };
export type RecordLaw<Memory = unknown> = RecordParts<Memory> & { kind: "lawful.session-law" };
export type SessionLaw<Memory = unknown> = EventLaw<Memory> | RecordLaw<Memory>;

const isFunction = (value: unknown): boolean => typeof value === "function";

/** A promise about every event of every session. */
export function sessionLaw<Memory = undefined>(
  parts: EventParts<Memory> | RecordParts<Memory>,
): SessionLaw<Memory> {
  // A user's file may run without a type checker.
  const questions =
    parts?.reads === "records" ? [parts.holds, parts.holdsAfter, parts.holdsInState] : [parts?.holds];
  if (typeof parts?.says !== "string" || !questions.some(isFunction))
    throw new Error(
      'sessionLaw takes {says: "the promise in words", start, holds(memory, event), track(memory, event)}',
    );
  // A memory that nothing tracks never changes, so a promise about it would hold for no reason.
  const isTracked = isFunction(parts.track) || (parts.reads === "records" && isFunction(parts.trackAfter));
  if (isTracked ? !("start" in parts) : parts.start !== undefined && parts.start !== null)
    throw new Error(
      `the sessionLaw "${parts.says}" lacks ${isTracked ? "start" : "track"}; give both or neither`,
    );
  return Object.freeze({ ...parts, kind: "lawful.session-law" });
}

export interface Eventually {
  kind: "lawful.eventually";
  says: string;
  /** Whether the event calls for a later one. Instead of true it may give an id, which `follows` then gets. */
  whenever(event: TraceEvent): boolean | string;
  follows(event: TraceEvent, id: string | true): boolean;
}

/** A promise that each event of one kind is followed, sooner or later, by one of another. */
export function eventually(parts: Omit<Eventually, "kind">): Eventually {
  if (typeof parts?.says !== "string" || !isFunction(parts.whenever) || !isFunction(parts.follows))
    throw new Error('eventually takes {says: "the promise in words", whenever(event), follows(event)}');
  return Object.freeze({ ...parts, kind: "lawful.eventually" });
}
