import { hash, randomUUID } from "node:crypto";

export function newId(prefix: "session" | "turn" | "message" | "call" | "job" | "agent" | "mem"): string {
  return `${prefix}_${randomUUID().replaceAll("-", "")}`;
}

/** Deterministic, so that a call which runs again creates nothing twice. */
export function idFor(prefix: "session" | "job" | "message" | "mem", key: string): string {
  return `${prefix}_${hash("sha256", `${prefix} ${key}`).slice(0, 32)}`;
}

/** Derived from the sequence of `output.message.started`, so that a reply's deltas can name it. */
export function replyIdOf(turnId: string, sequence: number): string {
  return idFor("message", `${turnId} ${sequence}`);
}

/**
 * An event's id encodes its position: its session, its sequence and, for a live event, its number after
 * that sequence. So any id can serve as a cursor, and none is stored.
 */
export function eventId(sessionId: string, sequence: number, live = 0): string {
  const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, "0");
  return `event_${sessionId.slice(-12)}${hex(sequence, 12)}${hex(live % 2 ** 32, 8)}`;
}

/** Null unless it is the id of one of this session's events. */
export function positionOfEvent(sessionId: string, id: string): { sequence: number; live: number } | null {
  const [, owner, sequence = "", live = ""] =
    /^event_([0-9a-f]{12})([0-9a-f]{12})([0-9a-f]{8})$/.exec(id) ?? [];
  if (owner !== sessionId.slice(-12)) return null;
  return { sequence: Number.parseInt(sequence, 16), live: Number.parseInt(live, 16) };
}
