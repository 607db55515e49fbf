// What an audit reports.
import { OLDEST_RULES_KEPT, RULES_VERSION } from "../../model/session/decide.ts";
import type { JournalRecord } from "../journal/record.ts";

/** A journal that is wrong throughout would otherwise give a finding for each record. */
const MAX_LISTED = 100;

export interface Place {
  /** In the audited journal. For a place in a child's, it is the event that spawned that child or its ancestor. */
  sequence: number;
  child_id?: string;
  /** In the child's own journal. */
  child_sequence?: number;
}

export interface Finding extends Place {
  kind: "tampered" | "diverged" | "law_broken" | "rules_changed";
  rule?: string;
  /** The name under which the broken law is exported. */
  law?: string;
  message: string;
  /** It is what other settings would have changed, and no fault of the journal. */
  what_if?: true;
  /** Where the values differ, such as "data.success"; what the journal has there; and what replay got. */
  path?: string;
  recorded?: unknown;
  derived?: unknown;
}

/** A place where other settings may have made a difference, and the journal lacks the facts to tell. */
export interface Undetermined extends Place {
  message: string;
}

export interface Audit {
  type: "audit";
  ok: boolean;
  /** These four cover the journal as far as its chain is whole. */
  records: number;
  events: number;
  head: string | null;
  requests: number;
  /** The requests that came out at their recorded hash. One that a crash cut short has none. */
  requests_rebuilt: number;
  /** Whether the texts were left out, so that no request could be rebuilt. */
  redacted: boolean;
  findings: Finding[];
  undetermined: Undetermined[];
  /** How many of each are left out of the lists. */
  unlisted: { findings: number; undetermined: number };
  /** Every descendant, each before its own. Absent if there are none. */
  children?: ChildAudit[];
}

/** `ok` covers its own children too. One that has no journal has no records. */
export interface ChildAudit
  extends Pick<Audit, "ok" | "records" | "events" | "head" | "requests" | "requests_rebuilt"> {
  session_id: string;
  parent_id: string;
}

/** What today's rules reject is a fault only in a record that claims to follow them. */
export function faultOrChange(record: JournalRecord, fault: Finding["kind"]): Finding["kind"] {
  return record.rules >= OLDEST_RULES_KEPT && record.rules <= RULES_VERSION ? fault : "rules_changed";
}

export class Findings {
  ok = true;
  readonly findings: Finding[] = [];
  readonly undetermined: Undetermined[] = [];
  readonly unlisted = { findings: 0, undetermined: 0 };
  readonly #sorts = new Set<string>();

  /** The first of each kind, and of each law, is always listed, so that a flood of one hides no other. */
  add(finding: Finding | null): void {
    if (finding === null) return;
    const sort = `${finding.kind} ${finding.law}`;
    if (this.findings.length < MAX_LISTED || !this.#sorts.has(sort)) this.findings.push(finding);
    else this.unlisted.findings += 1;
    this.#sorts.add(sort);
    if (finding.kind !== "rules_changed") this.ok = false;
  }

  doubt(undetermined: Undetermined): void {
    if (this.undetermined.length < MAX_LISTED) this.undetermined.push(undetermined);
    else this.unlisted.undetermined += 1;
  }
}
