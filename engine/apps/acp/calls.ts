// A call as an editor shows it: its title, its kind, the file that it is about, and its result.
import path from "node:path";
import type { ToolCall, ToolCallContent, ToolKind } from "@agentclientprotocol/sdk";
import { clip, oneLine } from "../../base/text.ts";
import type { JournaledEvent, QuestionJson } from "../../views/events.ts";
import { withHiddenShown } from "../../views/hidden-characters.ts";
import { renderTerminalOutput } from "../../views/terminal.ts";

export type Call = QuestionJson["tool_call"];
type Result = Extract<JournaledEvent, { type: "tool.completed" | "job.ended" }>["data"];

const TITLE_LENGTH = 200;

const KINDS = new Map<string, ToolKind>([
  ["bash", "execute"],
  ["python", "execute"],
  ["read_file", "read"],
  ["list_directory", "read"],
  ["write_file", "edit"],
  ["edit_file", "edit"],
  ["grep_files", "search"],
  ["glob_files", "search"],
  ["query_history", "search"],
  ["web_fetch", "fetch"],
]);

/** The arguments that say what a call is about, the most telling first. */
const SUBJECTS = ["command", "code", "pattern", "url", "path", "name", "query", "prompt", "action"];

export function describeCall({ id, name, arguments: input, raw_arguments }: Call, cwd: string): ToolCall {
  const subject = SUBJECTS.map((key) => input[key]).find((value) => typeof value === "string") ?? "";
  const kind = KINDS.get(name) ?? "other";
  const file = kind !== "other" && typeof input.path === "string" && path.resolve(cwd, input.path);
  const line =
    name === "read_file" && Number.isInteger(input.offset) && Math.max(0, Number(input.offset)) + 1;
  return {
    toolCallId: id,
    name,
    title: withHiddenShown(clip(oneLine(`${name} ${subject}`), TITLE_LENGTH)),
    kind,
    ...(file && { locations: [{ path: file, ...(line && { line }) }] }),
    rawInput: raw_arguments ?? input,
  };
}

/** Editors render text as Markdown, in which an output could hide lines or load a remote image. */
export function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}\n${text}\n${fence}`;
}

export function plainContent(text: string): ToolCallContent[] {
  const shown = renderTerminalOutput(text).trimEnd();
  return shown === "" ? [] : [{ type: "content", content: { type: "text", text: fenced(shown) } }];
}

function remarksOn(result: Result): string[] {
  const { status, exit_code, error, output } = result;
  const cause = "cause" in result ? result.cause?.replaceAll("_", " ") : undefined;
  const law = "law" in result ? result.law : undefined;
  const says = "policies" in result ? (result.denial?.says ?? result.policies?.[0]?.says) : undefined;
  const why = law === undefined ? cause : `the policy ${law}${says === undefined ? "" : `: ${says}`}`;
  return [
    status === "detached" && "It continues in the background.",
    status !== "detached" && status !== "finished" && `${status}${why === undefined ? "" : ` (${why})`}`,
    error,
    exit_code && `exit ${exit_code}`,
    output.dropped_bytes > 0 && `${output.dropped_bytes} bytes of output are left out`,
  ].filter((remark) => typeof remark === "string");
}

export function resultContent(result: Result): ToolCallContent[] {
  return [
    ...plainContent(result.text ?? ""),
    ...plainContent(remarksOn(result).join("\n")),
    ...(result.images ?? []).map(
      ({ media_type, base64 }): ToolCallContent => ({
        type: "content",
        content: { type: "image", mimeType: media_type, data: base64 },
      }),
    ),
  ];
}
