// What a caller's model reads. Clients show it either the text or the structured content, so each is complete.
import type { CallToolResult } from "@modelcontextprotocol/server";
import type { Audit } from "../../audit/findings.ts";
import { counted } from "../../base/text.ts";
import { masksFor, type SecretSources } from "../../session/changes/masking.ts";
import { type Changes, type DiffOptions, sessionDiff } from "../../session/changes/read.ts";
import { describeQuestion } from "../../views/approval-text.ts";
import { costInWords } from "../../views/cost.ts";
import { isComplete, type RunResult } from "../../views/result.ts";
import type { Outcome } from "./runs.ts";

const MAX_PATCH_BYTES = 256 * 1024;
const MAX_FILES_LISTED = 200;

function reply(texts: string[], data: object, isError = false): CallToolResult {
  const content = texts.filter(Boolean).map((text) => ({ type: "text" as const, text }));
  return { content, structuredContent: { ...data }, isError };
}

function statusInWords(result: RunResult): string {
  const { status, approvals = [], message } = result;
  if (status === "waiting")
    return [
      "The task is not done: it waits for a person's approval, which you cannot give. Show the user this:",
      ...approvals.map(describeQuestion),
      'They answer with "lawful approve ID" or "lawful deny ID". Then call session_resume.',
    ].join("\n");
  if (status !== "answered") return `The task is not done (${status}): ${message}`;
  return isComplete(result) ? "" : "The task is not complete: a subagent was given up on.";
}

export function outcomeReply({ result, notes }: Outcome): CallToolResult {
  const { session_id, status, changed_files: files, verification } = result;
  const isCut = files.length > MAX_FILES_LISTED;
  const isPartial = isCut || result.changed_files_partial;
  const said = [statusInWords(result), ...notes].filter(Boolean);
  const changed = `${isPartial ? "at least " : ""}${counted(files.length, "changed file")}`;
  const facts = [
    `session_id: ${session_id}`,
    `status: ${status}; ${changed}; ${costInWords(result)}`,
    ...(verification ? [`tests: ${JSON.stringify(verification)}`] : []),
  ];
  const data = {
    ...result,
    changed_files: files.slice(0, MAX_FILES_LISTED),
    changed_files_partial: isPartial,
    notes: said,
  };
  const isDone = status === "answered" && isComplete(result);
  return reply([...said, result.answer, facts.join("\n")], data, !isDone);
}

/** The patch goes to another model, so secrets are masked in it as they are in an export. */
export function diffReply(
  { history, objects }: Changes,
  range: DiffOptions,
  sources: SecretSources,
): CallToolResult {
  const masked = masksFor(objects, history, sources)(objects);
  const { patch, files: _, ...remarks } = sessionDiff({ history, objects: masked }, range);
  const pieces: Buffer[] = [];
  let bytes = 0;
  for (const piece of patch()) {
    pieces.push(piece);
    bytes += piece.length;
    if (bytes > MAX_PATCH_BYTES) break;
  }
  const isCut = bytes > MAX_PATCH_BYTES;
  const text = Buffer.concat(pieces).subarray(0, MAX_PATCH_BYTES).toString();
  const cut = `The patch is cut at ${MAX_PATCH_BYTES / 1024} KiB; narrow it with from and to, or run "lawful diff ${history.root.id}".`;
  const warnings = [...remarks.warnings, ...(isCut ? [cut] : [])];
  const data = { ...remarks, complete: remarks.complete && !isCut, warnings, patch: text };
  return reply([...warnings, text || (remarks.complete ? "No file has changed." : "")], data);
}

export function auditReply(audit: Audit): CallToolResult {
  return reply([JSON.stringify(audit)], audit, !audit.ok);
}
