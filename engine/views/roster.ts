// A session's children, folded from its events. A rewind takes none back, since each still exists.
import type { MergeStep } from "../../model/merge.ts";
import { addSpend, NO_SPEND, type Spend } from "../../model/spend-limit.ts";
import { addUsage, NO_USAGE } from "../../model/usage.ts";
import type { Happening, HappeningOf } from "../journal/record.ts";
import type { Child, HandBackInfo, UnfinishedWork } from "../tools/children.ts";
import { jobEndText } from "./words.ts";

type Spawned = HappeningOf<"child.spawned">["data"];

export interface Member extends Child {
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
}: HappeningOf<"child.merged">["data"]): HandBackInfo {
  return {
    ...handBackOf(JSON.parse(paths), steps),
    conflicts_folder,
    ...(dropped !== undefined && { dropped: JSON.parse(dropped) }),
    ...(error !== undefined && { error }),
  };
}

export function unfinishedIn({ paths, folder }: HappeningOf<"child.kept_aside">["data"]): UnfinishedWork {
  return { paths: JSON.parse(paths), folder };
}

function memberFrom(birth: Spawned): Member {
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

export class Roster {
  readonly #members = new Map<string, Member>();

  /** Oldest first. */
  get members(): Member[] {
    return [...this.#members.values()];
  }

  get(id: string): Member | undefined {
    return this.#members.get(id);
  }

  #update(id: string | undefined, changeOf: (member: Member) => Partial<Member>): void {
    const member = id === undefined ? undefined : this.#members.get(id);
    if (member !== undefined) this.#members.set(member.info.id, { ...member, ...changeOf(member) });
  }

  see({ type, data }: Happening): void {
    switch (type) {
      case "session.forked":
        this.#members.clear();
        break;
      case "child.spawned":
        this.#members.set(data.child_id, memberFrom(data));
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
