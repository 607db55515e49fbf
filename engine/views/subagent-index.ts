// A session's subagents, folded from its events. A rewind removes none, since each still exists.
import { castDraft, type Draft } from "immer";
import { addUsage, NO_USAGE } from "../../model/common/usage.ts";
import { addSpend, NO_SPEND, type Spend } from "../../model/limits/spend-limit.ts";
import type { MergeStep } from "../../model/subagents/merge.ts";
import type { CommittedEvent, CommittedEventOf } from "../core/record.ts";
import { defineFold, type FoldStep } from "./fold.ts";
import { jobEndText } from "./prompt/messages.ts";
import type { HandBackInfo, Subagent, UnfinishedWork } from "./subagent-info.ts";

type Spawned = CommittedEventOf<"child.spawned">["data"];

export interface SubagentRecord extends Subagent {
  spawn: Spawned;
  /** The prompt of its latest assignment. */
  prompt: string;
  /** Whether it works in a copy that has not been merged yet. */
  hasCopy: boolean;
  /** What its reports have charged. */
  spent?: Spend;
  /** How many of its copies have been merged, and whether its latest assignment starts in a new one. */
  mergedCopies: number;
  hasNewCopy: boolean;
  /** The paths that all of its merges have taken. */
  mergedPaths: readonly string[];
}

export function handBackOf(
  paths: readonly string[],
  steps: readonly MergeStep[],
): Pick<HandBackInfo, "taken" | "conflicts"> {
  // When a merge is repeated after a crash, the paths that it had already taken count as "agree".
  const taken = paths.filter((_, index) => steps[index] !== "conflict" && steps[index] !== "keep");
  return { taken, conflicts: paths.filter((_, index) => steps[index] === "conflict") };
}

export function mergedIn({
  paths,
  steps,
  conflicts_folder,
  error,
  dropped,
}: CommittedEventOf<"child.merged">["data"]): HandBackInfo {
  return {
    ...handBackOf(JSON.parse(paths), steps),
    conflicts_folder,
    ...(dropped !== undefined && { dropped: JSON.parse(dropped) }),
    ...(error !== undefined && { error }),
  };
}

export function unfinishedIn({
  paths,
  folder,
}: CommittedEventOf<"child.kept_aside">["data"]): UnfinishedWork {
  return { paths: JSON.parse(paths), folder };
}

function newRecord(spawn: Spawned): SubagentRecord {
  const { child_id: id, job_id: job, name, model, workspace, blueprint, copy, prompt } = spawn;
  const info = {
    id,
    name,
    status: "running",
    model,
    workspace,
    ...(blueprint && { blueprint }),
    usage: NO_USAGE,
  } as const;
  return {
    info,
    job,
    copy,
    report: null,
    spawn,
    prompt,
    hasCopy: workspace === "isolated",
    mergedCopies: 0,
    hasNewCopy: false,
    mergedPaths: [],
  };
}

/** A report's heading ends at its first empty line. */
function answerIn(text = ""): string {
  const end = text.indexOf("\n\n");
  return end === -1 ? "" : text.slice(end + 2);
}

export interface SubagentIndex {
  /** Oldest first. */
  readonly byId: ReadonlyMap<string, SubagentRecord>;
  /** The subagent that each open job belongs to. */
  readonly idByJob: ReadonlyMap<string, string>;
}

export const NO_SUBAGENTS: SubagentIndex = { byId: new Map(), idByJob: new Map() };

function update(subagent: Draft<SubagentRecord>, { type, data }: CommittedEvent): void {
  const { info } = subagent;
  switch (type) {
    case "child.reassigned":
      info.status = "running";
      delete info.unfinished;
      subagent.hasNewCopy = info.workspace === "isolated" && !subagent.hasCopy;
      subagent.hasCopy = info.workspace === "isolated";
      subagent.job = data.job_id;
      subagent.prompt = data.prompt;
      subagent.report = null;
      break;
    case "child.merged": {
      const merged = mergedIn(data);
      info.hand_back = merged;
      subagent.hasCopy = data.error !== undefined;
      if (data.error === undefined) subagent.mergedCopies += 1;
      subagent.mergedPaths = [...new Set([...subagent.mergedPaths, ...merged.taken])];
      break;
    }
    case "child.kept_aside":
      info.unfinished = unfinishedIn(data);
      break;
    case "child.reported":
      info.status = data.status;
      info.usage = addUsage(info.usage, data.usage);
      subagent.spent = addSpend(subagent.spent ?? NO_SPEND, data.spend ?? NO_SPEND);
      break;
    case "job.ended":
      if (subagent.job === data.job_id)
        subagent.report = { text: jobEndText(data), answer: answerIn(data.text) };
      break;
  }
}

export const stepSubagents: FoldStep<SubagentIndex> = (index, event) => {
  const { type, data } = event;
  if (type === "session.forked") {
    index.byId.clear();
    index.idByJob.clear();
  }
  if (type === "child.spawned") index.byId.set(data.child_id, castDraft(newRecord(data)));
  if (type === "child.spawned" || type === "child.reassigned") index.idByJob.set(data.job_id, data.child_id);

  const id = type === "job.ended" ? index.idByJob.get(data.job_id) : "child_id" in data && data.child_id;
  const subagent = id && index.byId.get(id);
  if (!subagent) return;
  update(subagent, event);
  if (type === "job.ended") index.idByJob.delete(data.job_id);
};

export const foldSubagents = defineFold(stepSubagents);
