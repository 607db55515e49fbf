// A monitor checks one promise on a stream of events, in memory that grows only with open work and with
// children. The same monitor therefore serves in the small world and on a recorded journal.

import { evolve } from "../../model/session/evolve.ts";
import { type Event, isTurnEndType as isTurnEnd } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { PendingMessage, SessionState } from "../../model/session/schema/state.ts";

export const BROKEN = "broken";
export type Broken = typeof BROKEN;

/** `Memory` is plain JSON, and is never changed in place. */
export interface Monitor<Memory = unknown> {
  start: Memory;
  /** `before` is the state just before this event. */
  see(memory: Memory, event: Event, before: SessionState, input: Input): Memory | Broken;
  /** Called when a decision is over, to ask for what it should have done. */
  rest?(memory: Memory, decided: Decided): Memory | Broken;
}

export interface Decided {
  before: SessionState;
  input: Input;
  events: readonly Event[];
}

/** The memory after one decision, or the sequence of the event at which the promise broke. */
export function follow<Memory>(
  monitor: Monitor<Memory>,
  from: Memory,
  decided: Decided,
): { memory: Memory } | { brokenAt: number } {
  let [memory, state] = [from, decided.before];
  for (const event of decided.events) {
    const next = monitor.see(memory, event, state, decided.input);
    if (next === BROKEN) return { brokenAt: state.sequence + 1 };
    [memory, state] = [next, evolve(state, event)];
  }
  const rested = monitor.rest ? monitor.rest(memory, decided) : memory;
  return rested === BROKEN ? { brokenAt: state.sequence } : { memory: rested };
}

export function without<Value>(table: Record<string, Value>, key: string): Record<string, Value> {
  const { [key]: _, ...rest } = table;
  return rest;
}

export function endsTurn({ type }: Event): boolean {
  return isTurnEnd(type);
}

/** The sequences of the letters that this event hands to the conversation, or null if it is no delivery. */
export function deliveredBy({ type, data }: Event): number[] | null {
  return type === "output.message.started" || type === "context.measuring" ? data.delivered : null;
}

/** The calls and the mail that a rewind or a fork brings back, or null for any other event. */
export function restoredBy({
  type,
  next,
}: Event): { calls: string[]; mail: [number, PendingMessage][] } | null {
  if (type !== "session.rewound" && type !== "session.forked") return null;
  const mail = Object.entries(next.mail ?? {}).flatMap(([sequence, letter]): [number, PendingMessage][] =>
    letter ? [[Number(sequence), letter]] : [],
  );
  return { calls: Object.keys(next.calls ?? {}).filter((id) => next.calls?.[id]), mail };
}
