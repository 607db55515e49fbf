// What an audit reports.
import { type AuditTally, type AuditVerdict, auditVerdict } from "../../model/audit/audit.ts";
import { counted } from "../base/text.ts";

/** A journal that is wrong throughout would otherwise give a finding for each record. */
const MAX_LISTED = 100;

export interface FindingLocation {
  /** In the audited journal. For a finding in a subagent, it is the event that spawned it or its ancestor. */
  sequence: number;
  child_id?: string;
  /** In the subagent's own journal. */
  child_sequence?: number;
}

export interface AuditFinding extends FindingLocation {
  kind: "tampered" | "diverged" | "law_broken" | "unknown_version";
  rule?: string;
  /** The name under which the broken law is exported. */
  law?: string;
  /** The call that breaks a policy. */
  tool_call_id?: string;
  message: string;
  /** It is what other settings would have changed, and no fault of the journal. */
  what_if?: true;
  /** Where the values differ, such as "data.success"; what the journal has there; and what replay got. */
  path?: string;
  recorded?: unknown;
  derived?: unknown;
}

/** A place where other settings may have made a difference, or a policy may be broken, and the journal lacks the facts to tell. */
export interface Undetermined extends FindingLocation, Pick<AuditFinding, "law" | "tool_call_id"> {
  message: string;
}

/** Why a check could not be made, given how many things it applies to. */
const SKIPPED = {
  texts: () =>
    "the journal is redacted, so no request was rebuilt, and no fact that is read from a text was checked: the settings behind the rules' limits, the calls' arguments against denyCommands, answers, prices, outputs, paths and tests",
  records: (count: number) =>
    `${counted(count, "record")} of other rules could not be derived again; the laws were still applied`,
  requests: (count: number) =>
    `${counted(count, "request")} with no recorded hash, as after a crash, could not be compared with one`,
  facts: (count: number) =>
    `${counted(count, "fact")} could not be read again, since the journal has a mask or a stand-in for their source`,
  policy_code: (count: number) =>
    `what the functions of policies answered in ${counted(count, "record")}, since only code that this home keeps is run`,
  scripts: (count: number) =>
    `${counted(count, "call")} of bash or python ran without these policies, so the journal may lack the programs that scripts started, where links and globs led, and writes to ignored files`,
  artifacts: (count: number) =>
    `the contents of ${counted(count, "artifact")}, which the chain does not cover`,
  eventually: (count: number) =>
    `what should follow ${counted(count, "event")} has not come yet, and the session still has work under way`,
  children: (count: number) =>
    `${counted(count, "subagent")} had no journal here, having been spawned before a fork or never started`,
};

export interface NotChecked {
  what: keyof typeof SKIPPED | "laws";
  count: number;
  message: string;
}

export interface Audit {
  type: "audit";
  ok: boolean;
  verdict: AuditVerdict;
  /** These four cover the journal as far as its chain is intact. */
  records: number;
  events: number;
  head: string | null;
  requests: number;
  /** The requests that came out at their recorded hash. One that a crash cut short has none. */
  requests_rebuilt: number;
  /** The same for the summariser, if it was asked. */
  summary_requests?: number;
  summary_requests_rebuilt?: number;
  /** Whether the texts were left out, so that no request could be rebuilt. */
  redacted: boolean;
  /** The records whose rules this release does not have. */
  records_not_derived: number;
  findings: AuditFinding[];
  /** What the audit had to leave out, in the whole tree. */
  not_checked: NotChecked[];
  undetermined: Undetermined[];
  /** How many of each are left out of the lists. */
  unlisted: { findings: number; undetermined: number };
  /** Every descendant, each before its own. Absent if there are none. */
  children?: SubagentAudit[];
}

/** `ok` covers its own subagents too. One that has no journal has no records. */
export interface SubagentAudit
  extends Pick<Audit, "ok" | "records" | "events" | "head" | "requests" | "requests_rebuilt"> {
  session_id: string;
  parent_id: string;
}

export class Findings {
  readonly findings: AuditFinding[] = [];
  readonly undetermined: Undetermined[] = [];
  readonly unlisted = { findings: 0, undetermined: 0 };
  readonly #tally: AuditTally = {
    faults: 0,
    unknownVersions: 0,
    differences: 0,
    undetermined: 0,
    skipped: 0,
  };
  readonly #skipped = new Map<NotChecked["what"], number>();
  readonly #categories = new Set<string>();
  readonly #otherLaws: readonly string[];

  /** `otherLaws` are the names of a user's laws that are not trace laws. */
  constructor(otherLaws: readonly string[] = []) {
    this.#otherLaws = otherLaws;
    this.skip("laws", otherLaws.length);
  }

  /** The first of each kind, and of each law, is always listed, so that a flood of one hides no other. */
  add(finding: AuditFinding | null): void {
    if (finding === null) return;
    const category = `${finding.kind} ${finding.law} ${finding.what_if}`;
    if (this.findings.length < MAX_LISTED || !this.#categories.has(category)) this.findings.push(finding);
    else this.unlisted.findings += 1;
    this.#categories.add(category);
    if (finding.what_if) this.#tally.differences += 1;
    else this.#tally[finding.kind === "unknown_version" ? "unknownVersions" : "faults"] += 1;
  }

  doubt(undetermined: Undetermined): void {
    if (this.undetermined.length < MAX_LISTED) this.undetermined.push(undetermined);
    else this.unlisted.undetermined += 1;
    this.#tally.undetermined += 1;
  }

  skip(what: NotChecked["what"], count = 1): void {
    if (count <= 0) return;
    this.#skipped.set(what, (this.#skipped.get(what) ?? 0) + count);
    this.#tally.skipped += count;
  }

  get verdict(): AuditVerdict {
    return auditVerdict(this.#tally);
  }

  get notChecked(): NotChecked[] {
    const laws = `the laws that speak of no run, which "lawful laws" checks: ${this.#otherLaws.join(", ")}`;
    return [...this.#skipped].map(([what, count]) => ({
      what,
      count,
      message: what === "laws" ? laws : SKIPPED[what](count),
    }));
  }
}
