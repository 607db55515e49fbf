// Routes questions and their answers through the approval rule.
import { answerVerdict } from "../../policies/approval.ts";
import { awaitsAnswer, ownQuestions, questionAbout, questionIdOf } from "../approval-lookup.ts";
import type { Decision } from "../decision.ts";
import { type Answer, DEFAULT_APPROVAL_TIMEOUT_MS } from "../schema/approvals.ts";
import type { TextRef } from "../schema/facts.ts";
import type { InputOf } from "../schema/inputs.ts";
import type { Next, OpenCall } from "../schema/state.ts";
import { subagentJobs } from "../subagent-lookup.ts";
import { continueIfSuspended } from "./blocked-turn.ts";
import { NO_RESULT, settleCall } from "./results.ts";

/** Holds the call until it is answered. With `writes`, the call has run, and the question is about those changes. */
export function askAbout(
  decision: Decision,
  id: string,
  call: OpenCall,
  { name: law, says }: { name: string; says: TextRef },
  writes?: TextRef,
  next: Next = {},
): void {
  const { approvalTimeoutMs: timeoutMs = DEFAULT_APPROVAL_TIMEOUT_MS } = decision.config.rules;
  const approval = { law, says, ...(writes && { writes }), timeoutMs };
  decision.emit({
    type: "approval.requested",
    rule: "approval",
    data: { ...questionAbout(id, call, approval), timeout_ms: timeoutMs },
    next: { calls: { [id]: { ...call, startedAt: null, approval } }, ...next },
  });
}

/** Whether the call's question keeps it from starting. If the answer was no, the call has then settled. */
export function isStoppedByQuestion(decision: Decision, id: string, { approval }: OpenCall): boolean {
  if (approval === undefined || approval.answer?.approved) return false;
  if (approval.answer === undefined) return true;
  const { approved: _, ...denial } = approval.answer;
  const note = decision.state.deniedWrites?.calls[id]?.note;
  settleCall(decision, id, "approval", {
    ...NO_RESULT,
    ...(note && { error: note }),
    success: false,
    status: "refused",
    cause: "law",
    law: approval.law,
    denial: { id: questionIdOf(id, approval), says: approval.says, ...denial },
  });
  return true;
}

const EXPIRED: Answer = { approved: false, by: null, reason: null, expired: true };

export function takeAnswer(decision: Decision, input: InputOf<"approval">): void {
  const { state } = decision;
  const callId = ownQuestions(state).find(({ id }) => id === input.id)?.tool_call.id ?? "";
  const call = state.calls[callId];
  // A turn that is being closed could not act on it, so the answer stays in the store for the next owner.
  if (call?.approval === undefined || state.phase === "stopping") return;
  const verdict = answerVerdict({
    isForOpenQuestion: call.arguments.$text === input.arguments,
    answer: input.answer === null ? "none" : input.answer.approved ? "approve" : "deny",
    waitedMs: input.waitedMs,
    timeoutMs: call.approval.timeoutMs,
  });
  if (verdict === "ignored") return;
  const answer = (verdict !== "expired" && input.answer) || EXPIRED;
  decision.emit({
    type: "approval.decided",
    rule: "approval",
    data: { id: input.id, tool_call_id: callId, ...answer },
    next: { calls: { [callId]: { ...call, approval: { ...call.approval, answer } } } },
  });
  continueIfSuspended(decision);
}

/** Takes back each open question, and each approval that has not been used. */
export function withdrawQuestions(decision: Decision): void {
  for (const [id, open] of Object.entries(decision.state.calls)) {
    const { approval, ...call } = open;
    if (approval === undefined || !(awaitsAnswer(open) || approval.answer?.approved)) continue;
    decision.emit({
      type: "approval.withdrawn",
      rule: "approval",
      data: { id: questionIdOf(id, approval), tool_call_id: id },
      next: { calls: { [id]: call } },
    });
  }
}

export function takeSubagentQuestions(decision: Decision, input: InputOf<"subagent_questions">): void {
  const held = subagentJobs(decision.state).find(({ id }) => id === input.work);
  if (held === undefined || held.child.asleep) return;
  const asking = { approvals: input.approvals, suspended: input.suspended };
  const { asking: _, ...child } = held.child;
  // The time that it waited does not count as a stall.
  const after = { ...child, quietSince: decision.now, ...(input.approvals.length > 0 && { asking }) };
  decision.emit({
    type: "child.asking",
    rule: "approval",
    data: { child_id: child.id, job_id: held.id, ...asking },
    next: { jobs: { [held.id]: { ...held.open, child: after } } },
  });
  continueIfSuspended(decision);
}
