// Questions, their answers, and the turn that waits for them.
import { late_answer_approves_nothing, only_a_yes_approves } from "../../../laws/policies/approval.ts";
import {
  approval_starts_only_the_call_shown,
  every_question_ends,
  question_outlives_its_process,
  waiting_uses_no_time,
} from "../../../laws/session/approvals.ts";
import { exactTime, many } from "./amounts.ts";
import type { EventContextOf } from "./event-context.ts";
import {
  type Explainers,
  type ExplanationParts,
  excerpt,
  listOf,
  phaseFact,
  timeSetting,
  yesOrNo,
} from "./explainer.ts";

export function notApproved(context: EventContextOf<"tool.completed">): Omit<ExplanationParts, "tone"> {
  const { law, denial } = context.event.data;
  return {
    title: `refused: the policy ${law} asked, and ${denial?.expired ? "nobody answered in time" : "the answer was no"}`,
    state: [
      [`Policy ${law}`, excerpt(context, denial?.says)],
      !!denial?.by && ["Denied by", excerpt(context, denial.by)],
      !!denial?.reason && ["Reason", excerpt(context, denial.reason)],
    ],
    outcome: "The call never starts, and the model is told why.",
    laws: { approval_starts_only_the_call_shown },
  };
}

type Types =
  | `approval.${"requested" | "decided" | "withdrawn"}`
  | `turn.${"blocked" | "unblocked" | "suspended"}`
  | "child.asking";

export const APPROVAL_EXPLAINERS: Explainers<Types> = {
  "approval.requested": (context) => {
    const { law, says, tool_call, writes, timeout_ms } = context.event.data;
    return {
      title: `Asked for approval of ${context.label(tool_call.id)}`,
      tone: "warning",
      state: [
        [`Policy ${law}`, excerpt(context, says)],
        ["Hash of the arguments", tool_call.arguments.$text],
        writes !== undefined && ["Changes that were put back", excerpt(context, writes)],
        ["Time to answer (approvalTimeoutMs)", exactTime(timeout_ms)],
      ],
      outcome:
        "The call is held until a person answers. The question is durable, so no process has to wait for that.",
      laws: { approval_starts_only_the_call_shown, every_question_ends, question_outlives_its_process },
    };
  },

  "approval.decided": (context) => {
    const { tool_call_id, approved, by, reason, expired } = context.event.data;
    const { input, state } = context;
    const asked = state.calls[tool_call_id]?.approval;
    return {
      title: `${expired ? "Nobody answered in time about" : approved ? "Approved" : "Denied"} ${context.label(tool_call_id)}`,
      tone: approved ? "good" : "warning",
      state: [
        by !== null && ["By", excerpt(context, by)],
        reason !== null && ["Reason", excerpt(context, reason)],
        input.type === "approval" && ["The question had waited", exactTime(input.waitedMs)],
        asked !== undefined && ["Time to answer (approvalTimeoutMs)", exactTime(asked.timeoutMs)],
      ],
      outcome: approved
        ? "The call may start once, unless a policy refuses it by then."
        : "The call will be refused.",
      laws: { only_a_yes_approves, late_answer_approves_nothing, approval_starts_only_the_call_shown },
    };
  },

  "approval.withdrawn": (context) => ({
    title: `Withdrew the question about ${context.label(context.event.data.tool_call_id)}`,
    tone: "quiet",
    state: [phaseFact(context)],
    outcome:
      context.input.type === "open"
        ? "It came with an import, so no answer to it counts here. The call is judged again."
        : "The turn is being stopped, so no answer can start the call any more.",
    laws: { every_question_ends, approval_starts_only_the_call_shown },
  }),

  "child.asking": (context) => {
    const { job_id, approvals, suspended } = context.event.data;
    return {
      title: `${context.label(job_id)} has ${many(approvals.length, "open question")}`,
      tone: approvals.length > 0 ? "warning" : "quiet",
      state: [["Its turn is suspended", yesOrNo(suspended)]],
      outcome: "While it has one, it cannot stall and is not given up on. Other subagents continue.",
      laws: { waiting_uses_no_time, question_outlives_its_process },
    };
  },

  "turn.blocked": (context) => ({
    title: "The turn needs an answer",
    tone: "quiet",
    state: [
      timeSetting(context, "jobWaitMs"),
      ["Waits that will run again", listOf(context, context.event.data.calls)],
    ],
    outcome:
      "The run's time limit stops counting. Jobs and subagents get their wait before the turn is suspended.",
    laws: { waiting_uses_no_time },
  }),

  "turn.unblocked": (context) => ({
    title: "The turn no longer waits for an answer",
    tone: "quiet",
    state: [phaseFact(context), timeSetting(context, "timeoutMs")],
    outcome: "It is the same run, with the rounds, time and money that it had left.",
    laws: { waiting_uses_no_time },
  }),

  "turn.suspended": (context) => ({
    title: `Suspended for ${many(context.event.data.approvals.length, "approval")}`,
    tone: "warning",
    state: [phaseFact(context), timeSetting(context, "jobWaitMs")],
    outcome:
      "Nothing more can happen without an answer, or the session is being closed. Its questions stay open.",
    laws: { question_outlives_its_process, every_question_ends },
  }),
};
