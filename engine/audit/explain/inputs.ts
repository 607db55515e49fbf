// An input in words: what the engine had observed when it decided.

import { outlineTokens } from "../../../model/limits/compaction.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import { describeTestExit } from "../../views/transcript/test-run-text.ts";
import { many } from "./amounts.ts";
import { FAILURES } from "./causes.ts";
import type { EventContext } from "./event-context.ts";
import { excerpt } from "./explainer.ts";

function replyIn({ parts, blank }: InputOf<"reply">): string {
  const calls = parts.filter((part) => part.type === "tool_call").length;
  if (calls > 0) return `The model replied, and asked for ${many(calls, "tool call")}.`;
  return blank ? "The model replied with nothing." : "The model replied with text, and asked for no tool.";
}

function endIn(context: EventContext, { work, end, report }: InputOf<"end">): string {
  const exit = end.kind === "returned" && end.exitCode !== null ? ` with exit code ${end.exitCode}` : "";
  const how = end.kind === "threw" ? " with an error" : exit;
  return `"${context.label(work)}" ended${how}, having written ${many(report.output.bytes, "byte")}.`;
}

function summaryIn({ outcome }: InputOf<"summary">): string {
  if (outcome.kind === "failed") return `A request for a summary failed: ${FAILURES[outcome.failure.kind]}.`;
  return `The summariser replied ${outcome.kind === "written" ? "with" : "without"} a summary.`;
}

export function describeInput(context: EventContext): string {
  const { input, decidedAt } = context;
  if (decidedAt) return `${describeInput(decidedAt)} The end then waited for a snapshot of the directory.`;
  switch (input.type) {
    case "create":
      return `The user created a session${input.message === null ? "" : ", with a first message"}.`;
    case "configure":
      return "The session was opened with another model, other tools or other settings.";
    case "open":
      return "A new process opened the session.";
    case "message":
      return `The user sent a message: ${excerpt(context, input.message.text)}`;
    case "resume":
      return "The user asked the session to continue.";
    case "reply":
      return replyIn(input);
    case "failure": {
      const status = input.status === null ? "" : ` (HTTP ${input.status})`;
      return `A request to the model failed: ${FAILURES[input.failure.kind]}${status}.`;
    }
    case "outline":
      return `The engine measured the context: ${many(outlineTokens(input.outline), "token")}, by its own estimate.`;
    case "summary":
      return summaryIn(input);
    case "tree":
      return `The engine read ${input.reading.partial ? "a part of " : ""}the directory: ${many(input.reading.files, "file")}.`;
    case "suite":
      return `A run of the tests was over (${describeTestExit(input.run)}).`;
    case "stop_processes":
      return "The engine was about to stop the session's background processes.";
    case "processes_stopped":
      return "The session's background processes and its Python kernel had all ended.";
    case "nested_call":
      return `Code run by "${context.label(input.parent)}" asked for "${context.label(input.id)}".`;
    case "end":
      return endIn(context, input);
    case "assign":
      return input.birth === null
        ? `The model sent a message to ${context.label(input.child_id)}, which had reported.`
        : `The model asked for a subagent, with the task: ${excerpt(context, input.prompt)}`;
    case "dismiss":
      return `The model, or an import that lacked its copy, cancelled ${context.label(input.child_id)}.`;
    case "report":
      return `The session of ${context.label(input.work)} had come to rest, and its parent had closed it.`;
    case "clock":
      return "A timer went off, because a deadline had come.";
    case "remember":
      return `"${context.label(input.work)}" was about to write to a memory.`;
    case "checkpoint":
      return "The engine had looked at the files for a checkpoint.";
    case "program":
      return `A program was about to start through the PATH: ${excerpt(context, input.argv)}`;
    case "writes_handled":
      return "The engine had carried out a verdict on writes.";
    case "protected":
      return "Protected files were found changed.";
    case "approval":
      return input.answer === null
        ? `Nobody had answered ${input.id}.`
        : `${excerpt(context, input.answer.by)} answered ${input.id} with ${input.answer.approved ? "yes" : "no"}.`;
    case "subagent_questions":
      return `${context.label(input.work)} had ${many(input.approvals.length, "open question")}.`;
    case "command":
      return "The user ran a command of their own.";
    case "stop_job":
      return `The user asked to stop ${context.label(input.job)}.`;
    case "cancel":
      return "The user cancelled the run.";
    case "close":
      return "The session was being closed.";
    case "halt":
      return "The user asked for a rewind, so the turn had to stop first.";
    case "rewind":
      return `The user asked to go back to event ${input.past.to}.`;
    case "fork":
      return `The user asked for a new session that starts from event ${input.past.to} of ${input.from}.`;
    case "undo":
      return `The user asked to take the files back to event ${input.to}.`;
    case "undone":
      return "The undo had tried each step of its plan.";
    case "leave":
      return `The user moved to the fork ${input.fork}.`;
  }
}
