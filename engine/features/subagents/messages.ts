// The texts that tell a parent's model about its subagents, and a subagent about its role. All are journaled.
import type { SpawnRefusal, SubagentStatus } from "../../../model/subagents/child.ts";
import { mergePlan } from "../../../model/subagents/merge.ts";
import type { Settings } from "../../base/settings/schema.ts";
import { counted } from "../../base/text.ts";
import type { RunResult } from "../../views/result.ts";
import { handBackOf } from "../../views/subagent-index.ts";
import { type SubagentInfo, titleOf, type UnfinishedWork } from "../../views/subagent-info.ts";
import { type CopyLocation, conflictsIn, type MergeResult, workingCopyIn } from "./copies/layout.ts";

const PATHS_SHOWN = 30;

/** An import finds this text in stored prompts and replaces it, so its wording must stay. */
export function subagentNote(copyOf: string | null): string {
  const role =
    "You are a child agent: another agent gave you your task, and your last reply is all that it will read of your work.";
  if (copyOf === null) return `${role} Other agents may be changing the same directory.`;
  return `${role} Your directory is a private copy of ${copyOf}, without .git and ignored files. Where the task names a path there, use the same path in your copy. Your changes are merged back when you answer.`;
}

export const NEW_COPY =
  "[Your earlier work has been merged back. Your directory is now a new copy of your parent's, so read a file again before you change it.]";

export const COPY_IN_USE = "another process has the subagent open, and may still be writing";

export const UNREACHABLE_COPY =
  'the sandbox cannot reach a copy, as the engine\'s "workspaces" folder is not in transport.pathMap; use workspace "shared"';

export function spawnRefusalText(cause: SpawnRefusal, { maxDepth, maxAtOnce }: Settings["children"]): string {
  switch (cause) {
    case "too_deep":
      return `This session cannot start subagents: the depth limit is ${maxDepth}. Do the work yourself.`;
    case "too_many_children":
      return `The limit of ${maxAtOnce} subagents at once is reached. Wait for a report, or cancel one, and ask again.`;
    case "too_many_jobs":
      return "Too many jobs and subagents are running. Wait for one or cancel one, and ask again.";
    case "no_turn":
      return "A subagent can start only while a turn is running.";
  }
}

function formatPaths(paths: readonly string[]): string {
  const more = paths.length - PATHS_SHOWN;
  const shown = paths.slice(0, PATHS_SHOWN).map((path) => JSON.stringify(path));
  return more > 0 ? `${shown.join(", ")} and ${more} more` : shown.join(", ");
}

function mergeLines(
  { paths, facts, dropped, error }: MergeResult,
  { folder, generation }: CopyLocation,
): string[] {
  const { taken, conflicts } = handBackOf(
    paths,
    facts.map((path) => mergePlan(path)),
  );
  const lines = [];
  if (taken.length > 0)
    lines.push(`${counted(taken.length, "path")} merged into your directory: ${formatPaths(taken)}.`);
  if (conflicts.length > 0) {
    lines.push(
      `${counted(conflicts.length, "conflict")}, where your version stays: ${formatPaths(conflicts)}. ` +
        `The subagent's versions are in ${conflictsIn(folder, generation)}; it deleted any that are missing there.`,
    );
  }
  if (error !== null)
    lines.push(
      `The merge failed: ${JSON.stringify(error)}. Its copy, ${workingCopyIn(folder)}, is left as it was.`,
    );
  else if (dropped.length > 0)
    lines.push(`Not merged (dependencies, caches and .git never are): ${formatPaths(dropped)}.`);
  return lines.length === 0 ? ["It changed no file."] : lines;
}

function unfinishedLine({ paths, folder }: UnfinishedWork): string {
  const what = paths.length === 0 ? "its changes" : formatPaths(paths);
  return `Its work is unfinished, so it was not merged: ${what}. It is kept in ${folder}. Send the subagent a message to let it finish there.`;
}

/** What the subagent's own jobs and subagents left unfinished. Its parent would not hear of it otherwise. */
function leftoverLines({ abandoned_jobs: jobs, children = [] }: RunResult): string[] {
  const labels = jobs.map(({ label }) => label);
  const lines =
    labels.length === 0
      ? []
      : [`It ended while these still ran, so they were stopped: ${formatPaths(labels)}.`];
  for (const { hand_back: merged, unfinished, ...subagent } of children.slice(-PATHS_SHOWN)) {
    if (unfinished !== undefined)
      lines.push(
        `The unfinished work of its subagent ${titleOf(subagent)} is kept in ${unfinished.folder}: ${formatPaths(unfinished.paths)}.`,
      );
    if (merged !== undefined && merged.conflicts.length > 0)
      lines.push(
        `Its subagent ${titleOf(subagent)} left conflicts in ${merged.conflicts_folder}: ${formatPaths(merged.conflicts)}.`,
      );
  }
  return lines;
}

interface Outcome {
  info: SubagentInfo;
  result: RunResult | null;
  mergeResult: MergeResult | null;
  unfinished: UnfinishedWork | null;
  location: CopyLocation;
}

const ENDS = {
  answered: "has answered",
  failed: "has failed",
  cancelled: "was cancelled",
  stalled: "has stalled",
};

/** The heading comes first, so that truncation cuts only the answer. */
export function reportText({ info, result, mergeResult, unfinished, location }: Outcome): string {
  const heading = [
    `Your subagent ${titleOf(info)} ${info.status === "running" ? "is running" : ENDS[info.status]}.`,
    ...(mergeResult === null ? [] : mergeLines(mergeResult, location)),
    ...(unfinished === null ? [] : [unfinishedLine(unfinished)]),
    ...(result === null ? [] : leftoverLines(result)),
  ];
  // If it was stopped before reading its latest message, its answer is to an earlier one and is left out.
  const isStale = result?.status === "answered" && info.status !== "answered";
  return `${heading.map((line) => `[${line}]`).join("\n")}\n\n${isStale ? "" : (result?.answer ?? "")}`;
}

export function failureReason(
  status: Exclude<SubagentStatus, "answered">,
  { stallMs }: Settings["children"],
  cause = "It did not run.",
): string {
  if (status === "cancelled") return "It was cancelled.";
  return status === "stalled" ? `It made no progress for ${stallMs} ms.` : cause;
}
