// What the engine needs of a database for approvals. A question has a row from the commit that asks it to the one
// that closes it. Anyone may write the row's answer, once, and the session's owner then records that in the journal.
import type { Question } from "../../model/session/schema/approvals.ts";

/** Times are milliseconds since 1970. */
export interface OpenedQuestion {
  sessionId: string;
  /** The root of its tree, which is the session to continue. */
  rootId: string;
  question: Question;
  askedAt: number;
  expiresAt: number;
  /** Whether a server or a worker asked it, and so continues the session when it is answered. */
  isServed: boolean;
}

export interface StoredAnswer {
  approved: boolean;
  by: string;
  reason: string | null;
  at: number;
}

export interface QuestionRow extends OpenedQuestion {
  answer: StoredAnswer | null;
}

export interface QuestionChanges {
  opened: OpenedQuestion[];
  /** By id. They are removed first. */
  closed: string[];
}

export interface ApprovalStore {
  /** Those without an answer that have not expired, oldest first. A session's include its descendants' if it is a root. */
  waiting(now: number, sessionId?: string): Promise<QuestionRow[]>;
  /** The rows of these ids, whether or not they are answered. */
  get(ids: readonly string[]): Promise<QuestionRow[]>;
  /** The first few whose id starts with `prefix`. */
  find(prefix: string): Promise<QuestionRow[]>;
  /** False if the question has an answer already, or has been closed. */
  answer(row: OpenedQuestion, answer: StoredAnswer): Promise<boolean>;
  /** The suspended roots that a server is to continue, since a question of theirs is answered or has expired. */
  due(now: number): Promise<string[]>;
}
