// A session's children, folded from its events. A rewind takes none back, since each still exists.

import { addUsage, NO_USAGE } from "../../model/common/usage.ts";
import { addSpend, NO_SPEND, type Spend } from "../../model/limits/spend-limit.ts";
import type { MergeStep } from "../../model/subagents/merge.ts";
import type { CommittedEvent, CommittedEventOf } from "../core/record.ts";
import { jobEndText } from "./prompt/messages.ts";
import type { HandBackInfo, Subagent, UnfinishedWork } from "./subagent-info.ts";

type Spawned = CommittedEventOf<"child.spawned">["data"];

export interface SubagentRecord extends Subagent {
  birth: Spawned;
  /** What its latest assignment asks. */
  prompt: string;
  /** Whether it works in a copy that has yet to be handed back. */
  hasCopy: boolean;
  /** What its reports have charged. */
  spent?: Spend;
  /** How many of its copies have been merged, and whether its latest assignment starts in a new one. */
  mergedCopies: number;
  hasNewCopy: boolean;
  /** The paths that all of its hand-backs have merged. */
  mergedPaths: readonly string[];
}

export function handBackOf(
  paths: readonly string[],
  steps: readonly MergeStep[],
): Pick<HandBackInfo, "taken" | "conflicts"> {
  // A path that a hand-back took before a crash is found to agree when it runs again.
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

function newRecord(birth: Spawned): SubagentRecord {
  const { child_id: id, job_id: job, name, model, workspace, blueprint, copy, prompt } = birth;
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
    birth,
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

export class SubagentIndex {
  readonly #members = new Map<string, SubagentRecord>();

  /** Oldest first. */
  get members(): SubagentRecord[] {
    return [...this.#members.values()];
  }

  get(id: string): SubagentRecord | undefined {
    return this.#members.get(id);
  }

  #update(id: string | undefined, changeOf: (member: SubagentRecord) => Partial<SubagentRecord>): void {
    const member = id === undefined ? undefined : this.#members.get(id);
    if (member !== undefined) this.#members.set(member.info.id, { ...member, ...changeOf(member) });
  }

  see({ type, data }: CommittedEvent): void {
    switch (type) {
      case "session.forked":
        this.#members.clear();
        break;
      case "child.spawned":
        this.#members.set(data.child_id, newRecord(data));
        break;
      case "child.reassigned":
        this.#update(data.child_id, ({ info: { unfinished: _, ...info }, hasCopy }) => ({
          info: { ...info, status: "running" },
          hasCopy: info.workspace === "isolated",
          hasNewCopy: info.workspace === "isolated" && !hasCopy,
          job: data.job_id,
          prompt: data.prompt,
          report: null,
        }));
        break;
      case "child.merged":
        this.#update(data.child_id, ({ info, mergedCopies, mergedPaths }) => ({
          info: { ...info, hand_back: mergedIn(data) },
          hasCopy: data.error !== undefined,
          mergedCopies: mergedCopies + (data.error === undefined ? 1 : 0),
          mergedPaths: [...new Set([...mergedPaths, ...mergedIn(data).taken])],
        }));
        break;
      case "child.kept_aside":
        this.#update(data.child_id, ({ info }) => ({ info: { ...info, unfinished: unfinishedIn(data) } }));
        break;
      case "child.reported":
        this.#update(data.child_id, ({ info, spent = NO_SPEND }) => ({
          spent: addSpend(spent, data.spend ?? NO_SPEND),
          info: { ...info, status: data.status, usage: addUsage(info.usage, data.usage) },
        }));
        break;
      case "job.ended":
        this.#update(this.members.find(({ job }) => job === data.job_id)?.info.id, () => ({
          report: { text: jobEndText(data), answer: answerIn(data.text) },
        }));
        break;
    }
  }
}
