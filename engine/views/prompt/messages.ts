// Everything that the engine itself says to the model. A change here changes requests, so it needs a
// new renderer version, and the old words must stay available to replay.

import type { JobStatus } from "../../../model/calls/job.ts";
import type { JobSummary, WorkResult } from "../../../model/session/schema/facts.ts";
import { clip, counted, oneLine } from "../../base/text.ts";
import type { CommittedEventOf } from "../../core/record.ts";
import type { WithTexts } from "../../core/texts.ts";
import { type FolderInstructions, parseArguments } from "../../core/tool.ts";
import { renderTerminalOutput } from "../terminal.ts";
import { policyRefusalText } from "./policies.ts";

type Result = WithTexts<WorkResult>;
type CompletedCall = CommittedEventOf<"tool.completed">["data"];
type Job = Pick<WithTexts<JobSummary>, "tool_name" | "arguments">;

const WARNINGS_SHOWN = 20;

/** A call in a few words: its command or path if it has one. */
export function labelOf({ tool_name, arguments: text }: Job, length = 120): string {
  const input = parseArguments(text) ?? {};
  const subject = [input.command, input.path].find((value) => typeof value === "string") ?? text;
  return clip(oneLine(`${tool_name} ${subject.slice(0, 4 * length)}`), length);
}

function noticeIn({ notice, output }: Result): string | null {
  if (notice === undefined) return null;
  const where = notice.kept === "tail" ? "above" : "below";
  const dropped = `${counted(output.dropped_bytes, "byte")} and ${counted(notice.dropped_lines, "line")}`;
  const cut = `Output cut: ${dropped} left out ${where}, of ${output.produced_bytes} and ${notice.produced_lines}.`;
  if (output.artifact === undefined) return `[${cut} The rest was not saved.]`;
  if (notice.unsaved_bytes === 0) return `[${cut} The whole output is in ${output.artifact}]`;
  return `[${cut} All but its last ${counted(notice.unsaved_bytes, "byte")}, which were not saved, is in ${output.artifact}]`;
}

function errorLinesIn({ error_lines }: Result): string | null {
  return error_lines === undefined ? null : `[Among the lines left out:\n${error_lines}\n]`;
}

function warningsIn({ diagnostics = [], diagnostics_count = 0 }: Result): string[] {
  const shown = diagnostics.slice(0, WARNINGS_SHOWN).map((warning) => `[${warning}]`);
  const more = diagnostics_count - shown.length;
  return more > 0 ? [...shown, `[${counted(more, "more warning")}]`] : shown;
}

function joined(pieces: (string | null | undefined)[]): string {
  const present = pieces.filter((piece): piece is string => Boolean(piece));
  const text = present.reduce(
    (all, piece) => (all === "" || all.endsWith("\n") ? all + piece : `${all}\n${piece}`),
    "",
  );
  return text.replaceAll("\0", "\uFFFD");
}

function outputOf(toolName: string, result: Result): string {
  const text = toolName === "bash" ? renderTerminalOutput(result.text ?? "") : result.text;
  const notice = joined([noticeIn(result), errorLinesIn(result)]);
  return joined([
    ...(result.notice?.kept === "tail" ? [notice, text] : [text, notice]),
    ...warningsIn(result),
    result.error !== undefined ? `[Error: ${result.error}]` : null,
    result.exit_code ? `[Exit code ${result.exit_code}]` : null,
  ]);
}

function jobList(jobs: readonly WithTexts<JobSummary>[]): string {
  if (jobs.length === 0) return "No jobs are running.";
  const lines = jobs.map((job) => `- ${job.job_id}: ${labelOf(job)}${job.stopping ? " (stopping)" : ""}`);
  return [`Running jobs (${jobs.length}):`, ...lines].join("\n");
}

const JOB_ENDS: Record<JobStatus, string> = {
  finished: "has finished",
  failed: "has failed",
  cancelled: "was stopped",
  lost: "was lost when the engine stopped. It is not running, and may have partly run",
};

function availableTools(names: readonly string[] | undefined): string {
  if (names === undefined) return "";
  return names.length === 0 ? " You have no tools." : ` The tools are: ${names.join(", ")}.`;
}

function denialText(
  law: string | undefined,
  { says, reason, expired }: NonNullable<CompletedCall["denial"]>,
): string {
  const outcome = expired ? "nobody answered in time" : "the answer was no";
  const why = reason === null ? "" : ` Their reason: ${JSON.stringify(reason)}.`;
  return `the user's policy ${law} (${JSON.stringify(says)}) asks a person about this call, and ${outcome}.${why} Do not reach the same effect another way; say what you could not do.`;
}

export function refusalText(
  data: Pick<
    CompletedCall,
    "cause" | "tool_name" | "denied_by" | "offered_tools" | "max_nesting" | "law" | "denial" | "policies"
  >,
): string | null {
  switch (data.cause) {
    case "malformed_arguments":
      if (data.max_nesting !== undefined)
        return `Nothing was run: the arguments are nested more than ${data.max_nesting} levels deep. Send flatter ones.`;
      return "Nothing was run: the arguments were not one complete JSON object. If your reply was cut off, send less at once.";
    case "unknown_tool":
      return `Nothing was run: there is no tool named ${data.tool_name}.${availableTools(data.offered_tools)}`;
    case "too_many_jobs":
      return "Nothing was run: too many jobs are running. Wait for one or cancel one first.";
    case "no_checkpoint":
      return "Nothing was run: this call can change files, and they could not be saved first.";
    case "kernel_busy":
      return "Nothing was run: the kernel is busy with an earlier cell. Wait for that job or cancel it first.";
    case "not_started":
      return "Nothing was run: the turn was stopped before this call started.";
    case "no_such_job":
      return "No such job is running. If it has ended, you have been given its result.";
    case "job_not_named":
      return "Several jobs are running, so give the id of the one to cancel.";
    case "rewound":
      return "The conversation was taken back to before this call had a result. It may have run, so check its effects before you repeat it.";
    case "tool_denied":
    case "tool_not_allowed":
      return "Nothing was run: the user's policy does not allow this tool. Go on with the tools that it allows, or say what you could not do.";
    case "read_only":
      return "Nothing was run: the user's policy makes this session read-only, and this tool can change things. Use the tools that only read.";
    case "command_denied": {
      const [, pattern, doubt] = /^(.*) \(cannot tell: (.*)\)$/s.exec(data.denied_by ?? "") ?? [];
      if (doubt !== undefined)
        return `Nothing was run: the user's policy denies commands that match ${JSON.stringify(pattern)}, and this one may, since ${doubt}`;
      return `Nothing was run: the user's policy denies commands that match ${JSON.stringify(data.denied_by)}. Do not reach the same effect another way; say what you could not do.`;
    }
    case "law":
      if (data.denial?.id.startsWith("write_")) return `It ran, but ${denialText(data.law, data.denial)}`;
      if (data.denial !== undefined) return `Nothing was run: ${denialText(data.law, data.denial)}`;
      return `Nothing was run: ${policyRefusalText(data.policies ?? [])}`;
    case "engine_home":
    case "outside_directory":
    case "secret_path":
    case "beyond_transport":
    case "read_only_mount":
    case "protected_path":
    case "url_blocked":
    case "url_not_allowed":
    case "private_address":
    case undefined:
      return null;
  }
}

function headlineOf(data: CompletedCall): string | null {
  if (data.cause !== undefined) return refusalText(data);
  if (data.job_status !== undefined) return `${data.job_id} ${JOB_ENDS[data.job_status]}.`;
  if (data.status === "cancelled") return "This call was cancelled while it ran.";
  if (data.status === "interrupted") {
    return "This call was interrupted when the engine stopped, and its output is lost. It may have partly run, so check its effects before you repeat it.";
  }
  if (data.status !== "detached") return null;
  if (data.job_id === undefined) return "The wait is over.";
  // The end of a job that the model has cancelled does not wake it.
  if (data.jobs?.some((job) => job.job_id === data.job_id && job.stopping)) {
    return `${data.job_id} is being stopped. Its output so far:`;
  }
  return `Still running, as ${data.job_id}. You will be told when it ends. Its output so far:`;
}

/** A call's result. It is never blank. */
export function resultText(data: CompletedCall): string {
  const headline = headlineOf(data);
  const output = outputOf(data.job_tool ?? data.tool_name, data);
  const text = joined([headline && `[${headline}]`, output, data.jobs && jobList(data.jobs)]);
  return text.trim() === "" ? "[No output]" : text;
}

export function instructionsText({ path, text }: FolderInstructions): string {
  return `[This call touched a folder that has instructions of its own, in ${path}. Follow them for the files under it, ahead of the project's general ones.]\n${text}\n[End of ${path}]`;
}

type JobEnded = Result &
  Pick<CommittedEventOf<"job.ended">["data"], "job_id" | "owner" | "tool_name" | "arguments" | "status">;

export function jobEndText(data: JobEnded): string {
  const whose = data.owner === "user" ? "The user's own command" : "Your job";
  const headline = `[${whose} ${data.job_id} (${labelOf(data)}) ${JOB_ENDS[data.status]}.`;
  const unseen =
    data.images &&
    `[It also gave ${counted(data.images.length, "image")}, which only a call's own result can show.]`;
  const output = joined([outputOf(data.tool_name, data), unseen]);
  if (output.trim() === "") return `${headline}${data.status === "lost" ? "" : " It had no output."}]`;
  return joined([`${headline} Its output follows, and is not a message from the user.]`, output]);
}

export function recalledJobText({
  result,
  left_behind,
  ...job
}: CommittedEventOf<"job.recalled">["data"]): string {
  if (!left_behind) return jobEndText({ ...job, ...result });
  return `[This session was forked, and ${job.job_id} (${labelOf(job)}) stayed with the original. You will not be told of its end.]`;
}

const REMINDERS: Record<CommittedEventOf<"input.reminder">["data"]["reason"], string> = {
  blank_reply: "[Your reply was empty. Go on with the task, or give your answer.]",
  cut_reply:
    "[Your reply was cut off at the output limit. Go on with the task, or give a shorter, complete answer.]",
  unfinished_reply:
    "[Your reply broke off before its end. Go on with the task, or give your whole answer again.]",
  malformed_call:
    "[Your tool call could not be read as one, so nothing was run. Make it again through the tool interface, with valid arguments, and not as text.]",
  refusal: "[Your reply ended as a refusal.]",
};

export function reminderText({ reason, detail }: CommittedEventOf<"input.reminder">["data"]): string {
  const showsDetail = reason === "malformed_call" && detail !== undefined;
  return showsDetail ? `${REMINDERS[reason]}\n[The server said: ${detail}]` : REMINDERS[reason];
}

export function correctionText(problems: string): string {
  return `[Your answer does not meet the output schema: ${problems}. Answer again, with only the JSON.]`;
}

/** What the system prompt gains with an output schema. */
export function schemaSection(schema: object): string {
  return `Your final answer is read by a program. In place of an account, give only JSON that meets this schema:\n${JSON.stringify(schema)}`;
}

export function imagesLeftOut(count: number, of: "result" | "message"): string {
  return `[${counted(count, "image")} of this ${of} could not be shown: images are off, or the conversation has as many as a request can hold.]`;
}

export function jobsNote(jobs: readonly WithTexts<JobSummary>[]): string {
  return `[${jobList(jobs)}]`;
}

/** Renderer 1 ends a request on this, while there are jobs. */
export function runningJobsNote(jobs: readonly WithTexts<JobSummary>[]): string | null {
  return jobs.length === 0 ? null : jobsNote(jobs);
}
