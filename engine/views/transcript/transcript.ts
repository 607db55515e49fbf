// Events in words, for a person who follows a run or reads it afterwards.

import { BLOCKED } from "../../base/settings/sandbox.ts";
import { clip, counted, oneLine } from "../../base/text.ts";
import type { JournaledEvent } from "../events.ts";
import { duration } from "../format.ts";
import { labelOf } from "../prompt/messages.ts";
import { approvalLine } from "./approval-lines.ts";
import { changeLine } from "./change-lines.ts";
import type { TranscriptLine } from "./line.ts";
import { longRunLine } from "./long-run-lines.ts";
import { describeSandbox, describeSandboxGaps } from "./sandbox-text.ts";
import { SubagentLines } from "./subagent-lines.ts";

type DataOf<Type> = Extract<JournaledEvent, { type: Type }>["data"];

function outcomeLine(label: string, data: DataOf<"tool.completed" | "job.ended">): TranscriptLine {
  const status = data.exit_code ? `exit ${data.exit_code}` : data.status;
  const law = "law" in data ? data.law : undefined;
  const says =
    "policies" in data && data.policies?.[0] ? `: ${clip(oneLine(data.policies[0].says), 160)}` : "";
  const facts = [
    ...(law === undefined
      ? [status, duration(data.duration_ms), "cause" in data && data.cause?.replaceAll("_", " ")]
      : [`${status} by the policy ${law}${says}`]),
    data.output.dropped_bytes > 0 && `${counted(data.output.dropped_bytes, "byte")} cut`,
    // A refusal ends with the setting that lifts it.
    data.error && clip(oneLine(data.error), data.status === "refused" ? 400 : 160),
  ];
  const blocks = (data.diagnostics ?? []).filter((note) => note.startsWith(BLOCKED));
  const lines = [
    `${label}  (${facts.filter(Boolean).join(", ")})`,
    ...blocks.map((note) => clip(oneLine(note), 400)),
  ];
  const text = lines.join("\n  ! ");
  if (data.status === "detached") return { tone: "warning", text: `… ${text}` };
  return data.success ? { tone: "good", text: `✓ ${text}` } : { tone: "bad", text: `✗ ${text}` };
}

/** The calls that a Python cell makes are indented under it. */
function indentOf(data: DataOf<"tool.started" | "tool.completed">): string {
  return data.parent_call_id === undefined ? "" : "  ";
}

export class Transcript {
  /** The calls that have no result yet. */
  readonly #labels = new Map<string, string>();
  /** The calls that a blocked turn dropped. */
  #putBack: readonly string[] = [];
  readonly children = new SubagentLines();

  /** What the engine did, or null for an event that needs no line. Messages are left to the caller. */
  lineOf(event: JournaledEvent): TranscriptLine | null {
    const { type, data } = event;
    switch (type) {
      case "session.created":
      case "session.configured": {
        const scripted = data.model.startsWith("script/") ? " (scripted replies, not a language model)" : "";
        const { sandbox } = data;
        const how = sandbox ? [describeSandbox(sandbox), describeSandboxGaps(sandbox)].filter(Boolean) : [];
        return { tone: "quiet", text: [`${data.model}${scripted} in ${data.cwd}`, ...how].join("; ") };
      }
      case "output.message.completed":
        for (const part of data.message.content) {
          if (part.type !== "tool_call") continue;
          this.#labels.set(
            part.id,
            labelOf({ tool_name: part.name, arguments: JSON.stringify(part.arguments) }),
          );
        }
        return null;
      case "tool.started": {
        const { id, name, arguments: input } = data.tool_call;
        const label = labelOf({ tool_name: name, arguments: JSON.stringify(input) });
        this.#labels.set(id, label);
        const again = this.#putBack.includes(id) ? " (again)" : " (again, after a crash)";
        return {
          tone: "quiet",
          text: `${indentOf(data)}→ ${label}${data.rerun ? again : ""}`,
        };
      }
      case "tool.completed": {
        const asked = data.arguments && labelOf({ ...data, arguments: JSON.stringify(data.arguments) });
        const { tone, text } = outcomeLine(
          this.#labels.get(data.tool_call_id) ?? asked ?? data.tool_name,
          data,
        );
        this.#labels.delete(data.tool_call_id);
        return { tone, text: indentOf(data) + text };
      }
      case "job.restarted":
        return { tone: "quiet", text: `→ job: ${labelOf(data)} (again, after a crash)` };
      case "job.ended":
        // What went wrong with a subagent is said only here.
        if (data.job_id === this.children.reportedJob)
          return data.error ? { tone: "quiet", text: `  ${clip(oneLine(data.error), 300)}` } : null;
        return outcomeLine(`job: ${labelOf(data)}`, data);
      case "output.message.discarded":
        if (data.cause === "aborted") return null;
        return {
          tone: "warning",
          text: `! the request failed: ${data.error ?? "the engine stopped during it"}`,
        };
      case "provider.retrying":
        return { tone: "warning", text: `! attempt ${data.attempt} starts in ${duration(data.wait_ms)}` };
      case "provider.warning": {
        const counts =
          data.kind === "count_stuck"
            ? `the prompt has grown, and the server still counts ${data.reported_tokens} tokens`
            : `about ${data.estimated_tokens} tokens were sent, and the server counted ${data.reported_tokens}`;
        return {
          tone: "warning",
          text: `! ${counts}; it may be cutting the prompt, so raise its context size`,
        };
      }
      case "provider.unlisted":
        return {
          tone: "warning",
          text: `! ${data.model} is not in the price list, so it gets the price and window of ${data.stand_in}; set prices and contextWindow to correct them`,
        };
      case "context.omitted":
        return {
          tone: "warning",
          text:
            data.part === "message_order"
              ? "! the provider refused a user message after a tool's result, so a reply now goes between them"
              : `! the provider refused the ${data.part}, so the request is sent again without`,
        };
      case "input.reminder":
        return { tone: "warning", text: `! not an answer: ${data.reason.replace("_", " ")}` };
      case "input.correction":
        return { tone: "warning", text: `! not an answer: ${clip(oneLine(data.problems), 160)}` };
      case "session.rewound":
        return { tone: "warning", text: `! the conversation is rewound to event ${data.to}` };
      case "session.forked":
        return { tone: "warning", text: `! forked from ${data.from} at event ${data.to}` };
      case "turn.interrupted":
        return { tone: "warning", text: "! the last run was cut short" };
      case "turn.blocked":
        if (data.calls.length > 0) this.#putBack = data.calls;
        return null;
      case "turn.waiting":
        return {
          tone: "quiet",
          text: `waiting up to ${duration(data.wait_ms)} for ${counted(data.jobs.length, "job")}`,
        };
      case "turn.stopping":
        return {
          tone: "warning",
          text: data.reason === "timeout" ? "! out of time, stopping" : "! stopping",
        };
      default:
        return (
          this.children.lineOf(event) ??
          changeLine(event, (id) => this.#labels.get(id)) ??
          approvalLine(event) ??
          longRunLine(event)
        );
    }
  }
}
