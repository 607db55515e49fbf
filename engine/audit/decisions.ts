// Runs `decide` again over a recorded input, with no effects, and compares what it makes with the record.
import { decide } from "../../model/session/decide.ts";
import type { Event } from "../../model/session/schema/events.ts";
import type { Input } from "../../model/session/schema/inputs.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { messageOf } from "../base/errors.ts";
import type { ChainLink } from "../core/chain.ts";
import { firstDifference } from "./difference.ts";
import type { AuditFinding } from "./findings.ts";

export type Derived = { events: Event[] } | { refusal: string };

export function derive(state: SessionState, input: Input): Derived {
  try {
    return { events: decide(state, input) };
  } catch (error) {
    return { refusal: messageOf(error) };
  }
}

/** An index past the record's events gives the sequence of its last event. */
export function sequenceAt({ record, after }: ChainLink, index: number): number {
  return after.sequence + Math.min(index + 1, record.events.length);
}

function mismatch(
  recorded: Event | undefined,
  derived: Event | undefined,
): Omit<AuditFinding, "sequence" | "kind"> | null {
  const rule = (recorded ?? derived)?.rule;
  if (recorded?.type !== derived?.type) {
    const message = `the journal has ${recorded?.type ?? "no event"} where the rules decide ${derived?.type ?? "nothing"}`;
    return { rule, message, path: "type", recorded: recorded?.type ?? null, derived: derived?.type ?? null };
  }
  const difference = firstDifference(recorded, derived);
  if (difference === null) return null;
  const { path, left, right, values } = difference;
  const message = `${recorded?.type} has ${path} ${left} where the rules give ${right}`;
  return { rule, message, path, recorded: values[0], derived: values[1] };
}

export function checkDecision(link: ChainLink, derived: Derived): AuditFinding | null {
  const { events } = link.record;
  const kind = "diverged";
  if ("refusal" in derived) {
    const message = `the rules refuse this input: ${derived.refusal}`;
    const values = { path: "type", recorded: events[0]?.type, derived: null };
    return { sequence: sequenceAt(link, 0), kind, rule: events[0]?.rule, message, ...values };
  }
  for (let index = 0; index < Math.max(derived.events.length, events.length); index++) {
    const found = mismatch(events[index], derived.events[index]);
    if (found !== null) return { sequence: sequenceAt(link, index), kind, ...found };
  }
  return null;
}
