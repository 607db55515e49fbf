// Runs `decide` again over a journal's inputs, with no effects, and compares what it makes with the record.
import { decide, RULES_VERSION } from "../../model/session/decide.ts";
import type { Event } from "../../model/session/events.ts";
import { evolve, NEW_SESSION } from "../../model/session/evolve.ts";
import type { SessionState } from "../../model/session/state.ts";
import { messageOf } from "../errors.ts";
import { JournalDamage, type Link } from "../journal/read.ts";
import type { JournalSource } from "../journal/source.ts";
import { firstDifference } from "./difference.ts";

/** A journal that is wrong throughout would otherwise give a finding for each record. */
const MAX_FINDINGS = 100;

export interface Finding {
  sequence: number;
  kind: "tampered" | "diverged" | "law_broken" | "rules_changed";
  rule?: string;
  message: string;
}

export interface Audit {
  type: "audit";
  ok: boolean;
  records: number;
  events: number;
  findings: Finding[];
}

function describeMismatch(recorded: Event | undefined, derived: Event | undefined): string | null {
  if (recorded?.type !== derived?.type) {
    return `the journal has ${recorded?.type ?? "no event"} where the rules decide ${derived?.type ?? "nothing"}`;
  }
  const difference = firstDifference(recorded, derived);
  if (difference === null) return null;
  return `${recorded?.type} has ${difference.path} ${difference.left} where the rules give ${difference.right}`;
}

function redecide(state: SessionState, { record, after }: Link): Finding | null {
  const kind = record.rules === RULES_VERSION ? "diverged" : "rules_changed";
  let derived: Event[];
  try {
    derived = decide(state, record.input);
  } catch (error) {
    return {
      sequence: after.sequence + 1,
      kind,
      message: `the rules refuse this input: ${messageOf(error)}`,
    };
  }

  for (let index = 0; index < Math.max(derived.length, record.events.length); index++) {
    const message = describeMismatch(record.events[index], derived[index]);
    const rule = (record.events[index] ?? derived[index])?.rule;
    const sequence = after.sequence + Math.min(index + 1, record.events.length);
    if (message !== null) return { sequence, kind, rule, message };
  }
  return null;
}

export type ReplayOptions = Record<string, never>;

export async function replay(source: JournalSource, _options: ReplayOptions = {}): Promise<Audit> {
  const audit: Audit = { type: "audit", ok: true, records: 0, events: 0, findings: [] };
  const report = (finding: Finding): void => {
    const isFirstFault = audit.ok && finding.kind !== "rules_changed";
    if (isFirstFault || audit.findings.length < MAX_FINDINGS) audit.findings.push(finding);
    if (isFirstFault) audit.ok = false;
  };

  let state = NEW_SESSION;
  try {
    for await (const link of source.links()) {
      const finding = redecide(state, link);
      if (finding !== null) report(finding);
      // What was recorded is what ran, so each later decision is judged from there.
      state = link.record.events.reduce(evolve, state);
      audit.records += 1;
      audit.events = state.sequence;
    }
  } catch (error) {
    if (!(error instanceof JournalDamage)) throw error;
    report({ sequence: error.sequence, kind: "tampered", message: error.finding });
  }
  return audit;
}
