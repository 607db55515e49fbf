// What the page's script is given. Both sides import this, so it needs neither Node nor a browser.

export type Tone = "plain" | "quiet" | "good" | "bad" | "warning";

/** An index into `ReportData.phrases`. Most sentences recur, and each is stored once. */
export type PhraseId = number;

/** An entry's number on the page, from 1. Without subagents it is the event's sequence. */
export type EntryNumber = number;

export interface ReportEntry {
  /** In the journal that holds it. */
  sequence: number;
  /** Whose it is, as an index of `ReportData.children`. Absent for the session's own. */
  child?: number;
  /** Milliseconds on the session's clock, which stands still while no process has the session. */
  at: number;
  ts: PhraseId;
  type: PhraseId;
  title: PhraseId;
  tone: Tone;
  input: PhraseId;
  state: [name: PhraseId, value: PhraseId][];
  rule: [name: PhraseId, file: PhraseId, does: PhraseId];
  outcome: PhraseId;
  laws: [name: PhraseId, says: PhraseId][];
  /** Each with its place in `ReportData.texts`. */
  texts: [heading: PhraseId, text: number][];
  /** A rewind or a fork has taken it out of the conversation. */
  cutOff?: true;
}

export interface ReportText {
  bytes: number;
  /** Null if the journal was redacted. */
  start: string | null;
  /** Of a long text: how many characters are left out after `start`, and what follows them. */
  rest?: { skipped: number; end: string };
}

export interface Span {
  from: number;
  to: number;
  tone: Tone;
  label: PhraseId;
  /** The event that closed it, or else the one that opened it. */
  place: EntryNumber;
}

export interface Lane {
  name: string;
  /** In the order that they began. */
  spans: Span[];
}

export interface Charge {
  place: EntryNumber;
  at: number;
  tokens: { cacheRead: number; cacheWrite: number; input: number; output: number };
  /** An estimate in US dollars, or null where no price is known. */
  cost: number | null;
}

export interface ReportVerdict {
  tone: Tone;
  headline: string;
  detail: string;
  findings: {
    sequence: number;
    child_id?: string;
    child_sequence?: number;
    kind: string;
    rule?: string;
    message: string;
  }[];
  /** Lines that say what the audit covered. */
  scope: string[];
}

export interface ReportSummary {
  /** Places in `ReportData.texts`. */
  task: number | null;
  answer: number[];
  outcome: { tone: Tone; text: string };
  models: string[];
  cwd: string | null;
  replies: number;
  calls: number;
  jobs: number;
}

export interface SubagentRow {
  id: string;
  /** With its ancestors' before it. */
  name: string;
  model: string;
  workspace: string;
  status: { tone: Tone; text: string; place: EntryNumber };
  /** Without its own subagents'. */
  tokens: number;
  handBack: { tone: Tone; text: string; place: EntryNumber } | null;
  spawnedAt: EntryNumber;
}

export interface ReportData {
  session: { id: string; name: string | null; redacted: boolean };
  verdict: ReportVerdict;
  summary: ReportSummary;
  /** Every descendant, oldest first. */
  children: SubagentRow[];
  /** The session's events, with its descendants' among them. */
  entries: ReportEntry[];
  lanes: Lane[];
  charges: Charge[];
  /** What spent tokens that have no price. */
  unpriced: string[];
  phrases: string[];
  texts: ReportText[];
}
