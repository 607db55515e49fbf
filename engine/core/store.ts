// What the engine needs of a database. One store holds every session of a home.

import type { Usage } from "../../model/common/usage.ts";
import type { Spend } from "../../model/limits/spend-limit.ts";
import type { PolicyPast } from "../../model/session/schema/policies.ts";
import type { Phase } from "../../model/turn/turn.ts";
import { LawfulError } from "../base/errors.ts";
import type { PriceSource } from "../base/price-source.ts";
import type { ApprovalStore, QuestionChanges } from "./approval-store.ts";
import type { BudgetStore } from "./budget-store.ts";
import type { DocumentStore } from "./document-store.ts";
import type { MemoryStore, MemoryWrite } from "./memory-store.ts";
import type { Head, SealedRecord } from "./record.ts";
import type { Texts } from "./texts.ts";
import type { ToolImage } from "./tool.ts";

export interface SessionStats {
  usage: Usage;
  /** Whether a call is waiting for a client to send its result. */
  awaitsClient: boolean;
  /** The start of the first message. */
  task?: string;
  /** Without its subagents'. Absent if the journal does not record it. */
  cost?: { own: Spend; priceSources: readonly PriceSource[] };
}

/** What a listing shows without reading the journal. It is rewritten with each commit. */
export interface SessionSummary {
  model: string;
  cwd: string;
  phase: Phase;
  /** Named after its column. Absent in a session that an earlier release imported. */
  gist?: SessionStats | undefined;
  updatedAt: string;
}

export interface SessionRow extends SessionSummary {
  id: string;
  name: string | null;
  /** The session that spawned it. */
  parentId: string | null;
  /** It came from an export, or is a fork of one that did, so the permissions in its journal are not trusted. */
  isImported?: true;
  createdAt: string;
  head: Head;
}

/** A row of the ledger. `sequence` is the `budget.debited` event's. */
export interface Debit {
  budgetId: string;
  amount: number;
  sequence: number;
  /** If given, the commit is refused with StaleFunds unless the budget has spent exactly this much so far. */
  spentBefore?: number | undefined;
}

export class StaleFunds extends LawfulError {
  constructor() {
    super(
      "journal_unwritable",
      "other sessions kept spending from a shared budget while this one decided; resume it",
    );
  }
}

/** The past that a record was decided on. It is a document with the id of its tree's root. */
export interface PastUse {
  root: string;
  /** The commit is refused with StalePast if the store has a later version. */
  seen: number;
  /** What the store is to have instead. */
  next?: PolicyPast | undefined;
}

export class StalePast extends LawfulError {
  readonly current: PolicyPast;

  constructor(current: PolicyPast) {
    super("journal_unwritable", "other sessions kept changing what the policies remember; resume this one");
    this.current = current;
  }
}

export interface Append {
  sessionId: string;
  /** The append is refused unless the session still has this epoch and this head. */
  epoch: number;
  after: Head;
  record: SealedRecord;
  texts: Texts;
  summary: SessionSummary;
  /** Read with a session's first record only. */
  name: string | null;
  spawnedBy?: string | undefined;
  isImported?: boolean;
  /**
   * With the first record of a fork: the session whose records it inherits, up to `after`. The fork gets
   * budgets with the limits of that session's own, and empty ledgers.
   */
  parent?: string | undefined;
  /** The key of the inbox row that this record consumes. */
  consumes: string | null;
  /** What this record spends. An imported record has none, as it spent from another store's budgets. */
  debits?: readonly Debit[];
  /** The write that its `memory.written` records. If that is refused, the commit rejects with MemoryRefused. */
  memoryWrite?: MemoryWrite | undefined;
  /** The questions that it opens and closes. An imported record has none, as they were asked in another store. */
  questions?: QuestionChanges | undefined;
  /** For a session with policies. */
  past?: PastUse | undefined;
}

/** The sole right to append to a session. It ends with its process: at once on SQLite, within a lease on PostgreSQL. */
export interface Ownership {
  epoch: number;
  release(): Promise<void>;
}

export interface InboxRow {
  /** For deduplication. If it has the form of a message id, the message gets that id. */
  key: string;
  text: string;
  images?: readonly ToolImage[] | undefined;
  /** If not set, the message waits until something else starts a turn. */
  startsTurn?: boolean;
}

/** The artifacts of a deleted session that must be kept, because records that its forks inherit refer to them. */
export interface RetainedArtifacts {
  sessionId: string;
  artifacts: string[];
}

/** A fork shares the owner's events up to the sequence `through`. The owner may have been deleted. */
export interface SharedHistory {
  fork: string;
  owner: string;
  through: number;
}

export interface Store extends BudgetStore {
  readonly documents: DocumentStore;
  readonly memories: MemoryStore;
  readonly approvals: ApprovalStore;
  /** Since it was opened. Commits of different sessions may share a transaction. */
  readonly counts: Readonly<{ commits: number; transactions: number }>;

  /** Makes all of `appends` durable, or none of them. */
  commit(appends: readonly Append[]): Promise<void>;
  /** Rejects with "session_owned" while another holds it. The session need not exist yet. */
  own(sessionId: string): Promise<Ownership>;
  isOwned(sessionId: string): Promise<boolean>;

  /** Newest first. */
  sessions(): Promise<SessionRow[]>;
  /** It changes whenever `sessions` would, and costs far less. */
  sessionsVersion(): Promise<string>;
  /** The session of that id or name, or else the first few whose id starts with `reference`. */
  find(reference: string): Promise<SessionRow[]>;
  /** The sessions that this one has spawned, oldest first. */
  children(sessionId: string): Promise<SessionRow[]>;
  /** The next page of the records that hold events after `sequence`, inherited ones included. */
  records(sessionId: string, sequence: number): Promise<SealedRecord[]>;
  texts(sessionId: string, hashes: Iterable<string>): Promise<Texts>;

  /** Leaves a message for the session's owner. A key that was used before changes nothing. */
  post(sessionId: string, row: InboxRow): Promise<void>;
  /** The rows that no record has consumed, oldest first. */
  inbox(sessionId: string): Promise<InboxRow[]>;

  /** The caller must own the session. Its own budgets are deleted too. Deleted sessions that it inherited from are trimmed too. */
  delete(sessionId: string): Promise<RetainedArtifacts[]>;
  inheritances(): Promise<SharedHistory[]>;
  /** Frees the space of deleted sessions, and returns how many bytes that was. Commits wait meanwhile. */
  shrink(): Promise<number>;
  close(): Promise<void>;
}
