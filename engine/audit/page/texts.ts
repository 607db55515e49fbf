// The images that an event carries, and its texts, each under a heading. A call's arguments are in calls.ts.
import type { Event } from "../../../model/session/schema/events.ts";
import type { Image, TextRef, WorkResult } from "../../../model/session/schema/facts.ts";
import { FINDINGS } from "../../views/transcript/test-run-text.ts";

const END_OF_TESTS = "End of the output";

interface EventText {
  heading: string;
  ref: TextRef;
  /** A command's output, which the model reads without its colours and redrawn lines. */
  fromShell: boolean;
}

type Slot = [heading: string, ref: TextRef | undefined];

function slotsOfResult({ text, error, diagnostics = [], details, instructions = [] }: WorkResult): Slot[] {
  return [
    ["Output", text],
    ["Error", error],
    ...diagnostics.map((ref): Slot => ["Warning", ref]),
    ...instructions.map((file): Slot => ["Instructions of its folder", file.text]),
    ["Details", details],
  ];
}

function slotsOf({ type, data }: Event): Slot[] {
  switch (type) {
    case "session.created":
    case "session.configured":
      return [
        ["System prompt", data.system],
        ["Tools", data.tools],
        ["Settings", data.settings],
      ];
    case "input.message":
      return data.message.content.map(({ text }) => ["Message", text]);
    case "output.message.completed":
      return data.message.content.flatMap((part): Slot[] =>
        part.type === "tool_call" ? [] : [[part.type === "text" ? "Reply" : "Thinking", part.text]],
      );
    case "context.compacted":
      return [["Summary", data.summary]];
    case "tree.read":
      return data.changes.length === 0 ? [] : [["Paths that were compared", data.paths]];
    case "verify.completed":
    case "input.findings":
      return [
        ...data.findings.map(({ kind, names }): Slot => [`Tests ${FINDINGS[kind]}`, names]),
        [END_OF_TESTS, data.output_end],
      ];
    case "context.summarized":
    case "output.message.discarded":
      return [["Error", data.error]];
    case "turn.completed":
      return data.answer.map((ref) => ["Answer", ref]);
    case "turn.failed":
    case "turn.limited":
    case "turn.cancelled":
      return [["Error", data.detail]];
    case "tool.completed":
    case "job.detached":
    case "job.ended":
      return slotsOfResult(data);
    case "child.spawned":
      return [
        ["Task", data.prompt],
        ["Configuration", data.config],
      ];
    case "child.reassigned":
      return [["Message", data.prompt]];
    case "child.kept_aside":
      return [["Paths", data.paths]];
    case "child.merged":
      return [
        ["Paths", data.paths],
        ["Error", data.error],
      ];
    case "job.recalled":
      return slotsOfResult(data.result);
    default:
      return [];
  }
}

export function textsIn(event: Event): EventText[] {
  const { type, data } = event;
  const tool =
    type === "tool.completed" ? (data.job_tool ?? data.tool_name) : "tool_name" in data && data.tool_name;
  const isShell = tool === "bash" || type === "job.detached";
  return slotsOf(event).flatMap(([heading, ref]) =>
    ref === undefined || ref.bytes === 0
      ? []
      : [{ heading, ref, fromShell: heading === END_OF_TESTS || (isShell && heading === "Output") }],
  );
}

export function imagesIn({ type, data }: Event): Image[] {
  if (type === "job.recalled") return data.result.images ?? [];
  return type === "input.message" || type === "tool.completed" || type === "job.ended"
    ? (data.images ?? [])
    : [];
}
