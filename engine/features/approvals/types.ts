// The library's types for approvals.
import type { QuestionJson } from "../../views/events.ts";

/** A call that waits for an answer. */
export interface Approval extends QuestionJson {
  type: "approval";
  /** The session that made the call, which may be a subagent. */
  session_id: string;
  /** The session to resume once it is answered. */
  root_session_id: string;
  /** Where the call would run. */
  cwd: string;
  requested_at: string;
  /** Then the call is denied. */
  expires_at: string;
}

export interface AnswerOptions {
  /** Who answers, for the journal. By default the name of this process's user. */
  by?: string | undefined;
  /** It is journaled. The model is told the reason for a denial. */
  reason?: string | undefined;
}

export interface ApprovalAnswer extends AnswerOptions {
  approved: boolean;
}

export interface AnsweredApproval extends Omit<Approval, "type"> {
  type: "answer";
  approved: boolean;
  by: string;
  reason: string | null;
  /** Whether the session continues by itself, because it is open or a server runs it. Otherwise resume it. */
  continues: boolean;
}

/**
 * Called once for each question while `run` or `resume` is awaited. Undefined leaves the question waiting. `signal`
 * aborts if it is answered elsewhere, expires or is withdrawn, or if the session closes.
 */
export type OnApproval = (
  approval: Approval,
  context: { signal: AbortSignal },
) => ApprovalAnswer | undefined | Promise<ApprovalAnswer | undefined>;

/** An `id` may be a unique start of one. The first answer counts, whoever has the session open. */
export interface Approvals {
  /** Oldest first. For a session, its own and its subagents'. */
  list(session?: string): Promise<Approval[]>;
  /** Null unless it is waiting. */
  get(id: string): Promise<Approval | null>;
  approve(id: string, options?: AnswerOptions): Promise<AnsweredApproval>;
  deny(id: string, options?: AnswerOptions): Promise<AnsweredApproval>;
}
