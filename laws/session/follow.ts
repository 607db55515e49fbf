// Takes one record through a law. The checker and replay share this, so they cannot judge a law differently.
import { evolve } from "../../model/session/evolve.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { RecordLaw, SessionRecord } from "../session-law.ts";

/** `states` has the state before each event, folded once for all the laws. */
export interface FoldedRecord extends SessionRecord {
  states: readonly SessionState[];
}

export function fold(before: SessionState, input: Input, events: readonly Event[]): FoldedRecord {
  const states: SessionState[] = [];
  let after = before;
  for (const event of events) {
    states.push(after);
    after = evolve(after, event);
  }
  return { before, input, events, states, after };
}

/** Where in a record a law failed: at the event of this index, or after the last. */
export class Broken {
  readonly index: number;
  readonly reason: string;

  constructor(index: number, reason: string) {
    this.index = index;
    this.reason = reason;
  }

  static byAnswer(index: number, answer: unknown): Broken {
    return new Broken(
      index,
      answer === false ? "it is false" : `it gives ${String(answer)} rather than true`,
    );
  }

  static byError(index: number, error: unknown): Broken {
    return new Broken(index, `it throws: ${error instanceof Error ? error.message : error}`);
  }
}

/** The law's memory after the record, or a Broken. */
export function followRecord(law: RecordLaw, from: unknown, record: FoldedRecord): unknown {
  const { holds, track, holdsAfter, trackAfter } = law;
  const { events, states, input } = record;
  let memory = from;
  let index = 0;
  try {
    for (; index < events.length; index++) {
      const event = events[index] as Event;
      const before = states[index] as SessionState;
      const answer = holds === undefined || holds(memory, event, before, input, record);
      if (answer !== true) return Broken.byAnswer(index, answer);
      if (track !== undefined) memory = track(memory, event, before, input);
    }
    const answer = holdsAfter === undefined || holdsAfter(memory, record);
    if (answer !== true) return Broken.byAnswer(index, answer);
    return trackAfter === undefined ? memory : trackAfter(memory, record);
  } catch (error) {
    // A journal can hold states that no rule leads to, such as a request before the session's creation.
    return Broken.byError(index, error);
  }
}

/** Null if the law holds in this state. */
export function brokenInState(law: RecordLaw, state: SessionState, now: number): Broken | null {
  try {
    const answer = law.holdsInState === undefined || law.holdsInState(state, now);
    return answer === true ? null : Broken.byAnswer(Infinity, answer);
  } catch (error) {
    return Broken.byError(Infinity, error);
  }
}
