import { hash, randomUUID } from "node:crypto";

export function newId(prefix: "session" | "turn" | "message" | "call" | "job"): string {
  return `${prefix}_${randomUUID().replaceAll("-", "")}`;
}

/** The same for the same key, so that a call which runs again makes nothing twice. */
export function idFor(prefix: "session" | "job", key: string): string {
  return `${prefix}_${hash("sha256", `${prefix} ${key}`).slice(0, 32)}`;
}

/**
 * An event's id says where it stands: its session, its sequence and, for a live event, its number after
 * that sequence. So any id can serve as a cursor, and none is stored.
 */
export function eventId(sessionId: string, sequence: number, live = 0): string {
  const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, "0");
  return `event_${sessionId.slice(-12)}${hex(sequence, 12)}${hex(live % 2 ** 32, 8)}`;
}
