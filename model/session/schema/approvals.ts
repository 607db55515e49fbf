// Questions for a person, their answers, and the turn that waits for them.
import * as z from "zod";
import { Count, Millis } from "../../common/count.ts";
import { Usage } from "../../common/usage.ts";
import { Spend } from "../../limits/spend-limit.ts";
import { Id, ofTurn, Sha256, StoredCallPart, TextRef } from "./facts.ts";
import { slot, type Topic } from "./topic.ts";

export const DEFAULT_APPROVAL_TIMEOUT_MS = 7 * 24 * 60 * 60 * 1000;

/** `writes` is there if the call has run already, and shows the changes that were put back. */
const subject = { law: z.string(), says: TextRef, writes: TextRef.optional() };

/** What a person is shown. */
export const Question = z.strictObject({
  id: Id,
  ...subject,
  tool_call: StoredCallPart.omit({ type: true }),
});
export type Question = z.infer<typeof Question>;

/** A question that expired is not approved, and has no `by`. */
export const Answer = z.strictObject({
  approved: z.boolean(),
  by: TextRef.nullable(),
  reason: TextRef.nullable(),
  expired: z.literal(true).optional(),
});
export type Answer = z.infer<typeof Answer>;

/** A call has this from its question until it starts or settles. */
export const CallApproval = z.strictObject({ ...subject, timeoutMs: Millis, answer: Answer.optional() });
export type CallApproval = z.infer<typeof CallApproval>;

/** The open questions of a subagent and its descendants, and whether its turn is suspended for them. */
export const SubagentQuestions = z.strictObject({ approvals: z.array(Question), suspended: z.boolean() });
export type SubagentQuestions = z.infer<typeof SubagentQuestions>;

export const APPROVALS_TOPIC = {
  rules: {
    approval: [
      "policies",
      "Holds a call until a person has answered, and stops the turn's clocks meanwhile.",
    ],
  },
  settings: { approvalTimeoutMs: Millis.optional() },
  state: {
    /** While only an answer can move the turn on. `ranMs` is how much of its time limit the run had used. */
    blocked: slot(z.strictObject({ since: Millis, ranMs: Millis }).nullable(), null),
  },
  inputs: {
    /** What the store holds for a question. `arguments` is the hash of those that were shown. */
    approval: {
      id: Id,
      arguments: Sha256,
      waitedMs: Millis,
      answer: z.strictObject({ approved: z.boolean(), by: TextRef, reason: TextRef.nullable() }).nullable(),
    },
    /** The questions of the subagent that this job holds have changed. */
    subagent_questions: { work: Id, ...SubagentQuestions.shape },
  },
  events: {
    "approval.requested": { ...Question.shape, timeout_ms: Millis },
    "approval.decided": { id: Id, tool_call_id: Id, ...Answer.shape },
    /** The question, or an approval that was not used, no longer holds. */
    "approval.withdrawn": { id: Id, tool_call_id: Id },
    "child.asking": { child_id: Id, job_id: Id, ...SubagentQuestions.shape },
    /** `calls` were waiting for subagents that have questions. They are dropped, and run again later. */
    "turn.blocked": { ...ofTurn, calls: z.array(Id) },
    "turn.unblocked": { ...ofTurn, was_suspended: z.boolean() },
    "turn.suspended": {
      ...ofTurn,
      iterations: Count,
      usage: Usage,
      spend: Spend.optional(),
      unreported_spend: Spend.optional(),
      approvals: z.array(Question),
    },
  },
} satisfies Topic;
