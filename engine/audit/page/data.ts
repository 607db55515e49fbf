// What the page's script is given. Both sides import this, so it needs neither Node nor a browser.

export type Tone = "plain" | "quiet" | "good" | "bad" | "warning";

/** A place in `Report.phrases`. Most sentences recur, and each is stored once. */
export type Phrase = number;

/** An entry's number on the page, from 1. Without children it is the event's sequence. */
export type Place = number;

export interface Entry {
  /** In the journal that holds it. */
  sequence: number;
  /** Whose it is, as an index of `Report.children`. Absent for the session's own. */
  child?: number;
  /** Milliseconds on the session's clock, which stands still while no process has the session. */
  at: number;
  ts: Phrase;
  type: Phrase;
  title: Phrase;
  tone: Tone;
  input: Phrase;
  state: [name: Phrase, value: Phrase][];
  rule: [name: Phrase, file: Phrase, does: Phrase];
  outcome: Phrase;
  laws: [name: Phrase, says: Phrase][];
  /** Each with its place in `Report.texts`. */
  texts: [heading: Phrase, text: number][];
  /** A rewind or a fork has taken it out of the conversation. */
  cutOff?: true;
}

export interface Text {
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
  label: Phrase;
  /** The event that closed it, or else the one that opened it. */
  place: Place;
}

export interface Lane {
  name: string;
  /** In the order that they began. */
  spans: Span[];
}

export interface Charge {
  place: Place;
  at: number;
  tokens: { cacheRead: number; cacheWrite: number; input: number; output: number };
  /** An estimate in US dollars, or null where no price is known. */
  cost: number | null;
}

export interface Verdict {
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

export interface Summary {
  /** Places in `Report.texts`. */
  task: number | null;
  answer: number[];
  outcome: { tone: Tone; text: string };
  models: string[];
  cwd: string | null;
  replies: number;
  calls: number;
  jobs: number;
}

export interface ChildRow {
  id: string;
  /** With its ancestors' before it. */
  name: string;
  model: string;
  workspace: string;
  status: { tone: Tone; text: string; place: Place };
  /** Without its own children's. */
  tokens: number;
  handBack: { tone: Tone; text: string; place: Place } | null;
  spawnedAt: Place;
}

export interface Report {
  session: { id: string; name: string | null; redacted: boolean };
  verdict: Verdict;
  summary: Summary;
  /** Every descendant, oldest first. */
  children: ChildRow[];
  /** The session's events, with its descendants' among them. */
  entries: Entry[];
  lanes: Lane[];
  charges: Charge[];
  /** What spent tokens that have no price. */
  unpriced: string[];
  phrases: string[];
  texts: Text[];
}
