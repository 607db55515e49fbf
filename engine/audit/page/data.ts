// What the components are given, as JSON. Both sides import this, so it needs neither Node nor a browser.

export type Tone = "plain" | "quiet" | "good" | "bad" | "warning";

/** An index into `ReportData.phrases`. Most sentences recur, and each is stored once. */
export type PhraseId = number;

/** An index into `ReportData.texts`. */
export type TextId = number;

/** An index into `ReportData.images`. */
export type ImageId = number;

/** An index into `ReportData.calls`. */
export type CallId = number;

/** An entry's number on the page, from 1. Without subagents it is the event's sequence. */
export type EntryNumber = number;

export type NamedText = [heading: PhraseId, text: TextId];

/** How something stands, and the event that says so. */
export interface Status {
  tone: Tone;
  text: string;
  place: EntryNumber;
}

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
  texts: NamedText[];
  images?: ImageId[];
  /** The calls that it makes or is about. */
  calls?: CallId[];
  /** Of an event that asks the model. */
  request?: ModelRequest;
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

export interface ReportImage {
  /** Its type and size. */
  about: string;
  /** A `data:` URL. Null if the journal was redacted, or the page has no room for it. */
  url: string | null;
}

export interface Call {
  name: PhraseId;
  /** Its command or path, on one line. */
  subject: PhraseId;
  /** The first event that is about it alone, or else the reply. */
  place: EntryNumber;
  /** The message that shows it. */
  message: EntryNumber;
  /** Each argument as plain text, but for those that `patch` shows. */
  fields: NamedText[];
  /** What an edit or a write asks for, as hunks. */
  patch?: TextId;
  status: { tone: Tone; text: PhraseId; place: EntryNumber };
  ms?: number;
  /** As the model reads it. */
  result?: TextId;
  /** The output of a call that continued as a job. */
  jobResult?: TextId;
  /** Those of its result. */
  images?: ImageId[];
  /** The calls that its code made. */
  nested?: CallId[];
  /** The subagent that it gave a task. */
  childId?: string;
}

export type ReplyPart = { kind: "text" | "thinking"; text: TextId } | { kind: "call"; call: CallId };

/** A step of a conversation. A `note` is the engine's, and an `event` is shown by its entry alone. */
export type Message = { place: EntryNumber } & (
  | { kind: "setup" | "event" }
  | { kind: "user" | "note"; text: TextId }
  | { kind: "reply"; model: PhraseId; request: EntryNumber; parts: ReplyPart[] }
  | { kind: "command"; call: CallId }
);

/** A part of a request. */
export interface SentPart {
  from: PhraseId;
  texts: NamedText[];
  /** The event that brought it. */
  place?: EntryNumber;
}

/** `number` is as `replay --request` counts. */
export type ModelRequest = { number: number } & (
  | { problem: PhraseId }
  | {
      /** The request is the first `length` parts of this one of `ReportData.sent.lists`, and then `tail`. */
      list: number;
      length: number;
      tail?: number;
      /** How many parts at its start the previous request had too. */
      repeated: number;
      /** Whether a part of the previous request has been changed or dropped. */
      isRewritten?: true;
    }
);

export interface FileChange {
  path: PhraseId;
  change: "added" | "modified" | "deleted";
  /** The event that records it. */
  place: EntryNumber;
  /** Absent where no one call is known to have made it. */
  call?: CallId;
  /** In place of a call: who made it, and the calls that may have. */
  by?: PhraseId;
  candidates?: CallId[];
  /** It was made from outside, or in a subagent's own copy of the directory, so the totals leave it out. */
  isAside?: true;
  /** Hunks of a unified diff. A header without numbers means that the lines' numbers are not known. */
  patch?: TextId;
  added: number;
  removed: number;
  /** What is missing or uncertain. */
  note?: PhraseId;
}

export interface TestRun extends Status {
  /** In a word or two. */
  verdict: string;
  command: string;
  exit: string;
  groups: { tone: Tone; text: string; count: number; names: string[] }[];
}

export interface Turn {
  /** The event that started it. */
  place: EntryNumber;
  /** The message that gave it its task, and the event that ended it. */
  askedAt: EntryNumber;
  endedAt: EntryNumber | null;
  /** Null if a subagent's report started it. */
  task: TextId | null;
  /** What is wrong comes first, and only an answer with nothing against it is good. */
  outcome: Status;
  /** Whatever else a reviewer must know, such as an abandoned job. */
  concerns: Status[];
  answer: TextId[];
  error: TextId | null;
  /** The latest run. */
  tests: TestRun | null;
  cutOff?: true;
}

/** A call that was refused, or put to a person. */
export interface Intervention extends Status {
  kind: "refusal" | "approval";
  /** Of an approval, as `lawful approve` takes it. */
  id?: string;
  call?: CallId;
  /** The rule or the law, and what came of it. */
  grounds: string;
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

/** A model or a tool that used tokens. */
export interface Spender {
  name: string;
  /** Where its prices are from, or null if it has none. */
  prices: string | null;
  requests: number;
  /** The requests whose tokens the provider did not count, so that they are estimated. */
  uncounted: number;
  tokens: number;
  cost: number;
}

export interface Finding {
  sequence: number;
  child_id?: string | undefined;
  child_sequence?: number | undefined;
  kind: string;
  rule?: string | undefined;
  law?: string | undefined;
  message: string;
}

export type LawResult = "held" | "broken" | "undetermined";

export interface ReportVerdict {
  tone: Tone;
  /** In a word or two. */
  word: string;
  headline: string;
  detail: string;
  findings: Finding[];
  /** The user's own. */
  laws: { name: string; says: string; result: LawResult }[];
  /** Lines that say what the audit covered. */
  scope: string[];
  head: string | null;
}

/** Where a journal stops being readable. Nothing of that journal after it is shown or counted. */
export interface Damage {
  childId: string | null;
  sequence: number;
  message: string;
}

export interface SubagentRow {
  id: string;
  /** With its ancestors' before it. */
  name: string;
  model: string;
  workspace: string;
  status: Status;
  /** Without its own subagents'. */
  tokens: number;
  handBack: Status | null;
  spawnedAt: EntryNumber;
}

export interface ReportData {
  session: { id: string; name: string | null; redacted: boolean; models: string[]; cwd: string | null };
  /** Null if no audit was made. */
  verdict: ReportVerdict | null;
  damage: Damage[];
  /** The session's own, oldest first. */
  turns: Turn[];
  /** Every descendant, oldest first. The lists below hold theirs among the session's own. */
  children: SubagentRow[];
  entries: ReportEntry[];
  messages: Message[];
  calls: Call[];
  interventions: Intervention[];
  changes: FileChange[];
  /** What the changes lack, and how to get it. */
  changesNotes: string[];
  /** A request grows only at its end, so many requests share one list of parts. */
  sent: { parts: SentPart[]; lists: number[][] };
  lanes: Lane[];
  charges: Charge[];
  spenders: Spender[];
  phrases: string[];
  texts: ReportText[];
  images: ReportImage[];
}
