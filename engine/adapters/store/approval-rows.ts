// The rows of the approvals table, which both databases share.
import type { QuestionRow } from "../../core/approval-store.ts";

export const APPROVAL_COLUMNS = `session_id AS "sessionId", root_id AS "rootId", question, asked_at AS "askedAt",
  expires_at AS "expiresAt", served, answer`;

/** How many sessions are continued at one look. The rest are found at the next. */
export const MAX_DUE = 1000;

export type RawQuestionRow = Omit<QuestionRow, "question" | "answer" | "isServed"> & {
  question: string;
  answer: string | null;
  served: number | boolean;
};

export function toQuestionRow({ question, answer, served, ...row }: RawQuestionRow): QuestionRow {
  return {
    ...row,
    question: JSON.parse(question),
    answer: JSON.parse(answer ?? "null"),
    isServed: Boolean(served),
  };
}
