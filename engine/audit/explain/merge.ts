// The merge of an isolated subagent's work, path by path.
import { unfinished_work_is_never_merged } from "../../../laws/subagents/child.ts";
import {
  cow_child_never_lost,
  cow_conflict_reported,
  cow_parent_never_lost,
  cow_plan_is_merge,
  separate_edits_are_combined,
} from "../../../laws/subagents/merge.ts";
import { MergeStep, type PathFacts, sameEntry, type TreeEntry } from "../../../model/subagents/merge.ts";
import { clip, oneLine } from "../../base/text.ts";
import { abridgeNames } from "../../views/transcript/test-run-text.ts";
import { grouped, many } from "./amounts.ts";
import type { EventContextOf } from "./event-context.ts";
import { type Explainers, excerpt, listIn, NOT_RECORDED, type StateFact } from "./explainer.ts";

const PATHS_EXPLAINED = 40;

const STEPS: Record<MergeStep, string> = {
  conflict: "in conflict",
  take: "taken",
  remove: "removed",
  combine: "merged by lines",
  agreed: "alike on both sides",
  keep: "kept as the parent had it",
};

function entryInWords(entry: TreeEntry): string {
  switch (entry.kind) {
    case "absent":
      return "nothing";
    case "blocked":
      return "no room, for what stands above it";
    case "directory":
      return entry.empty ? "an empty folder" : "a folder";
    case "symlink":
      return `link v${entry.version}`;
    case "file":
      return `${entry.executable ? "executable " : ""}file v${entry.version}`;
  }
}

function factsInWords({ base, parent, child }: PathFacts): string {
  const parents = entryInWords(parent) + (sameEntry(parent, base) ? " (unchanged)" : "");
  return `base: ${entryInWords(base)}; parent: ${parents}; subagent: ${entryInWords(child)}`;
}

export function describeMergeSteps(steps: readonly MergeStep[]): string {
  const counts = MergeStep.options.flatMap((step) => {
    const count = steps.filter((it) => it === step).length;
    return count === 0 ? [] : [`${grouped(count)} ${STEPS[step]}`];
  });
  return counts.length === 0 ? "no path changed" : counts.join(", ");
}

/** Conflicts come first, since they are what a reader has to settle. */
function pathsOf(context: EventContextOf<"child.merged">): StateFact[] {
  const { input, event } = context;
  const facts = input.type === "report" ? input.child.handBack?.facts : undefined;
  const paths = listIn(context, event.data.paths);
  const all = [...event.data.steps.entries()];
  const conflictsFirst = all.toSorted(
    ([, one], [, other]) => Number(other === "conflict") - Number(one === "conflict"),
  );
  const shown = conflictsFirst.slice(0, PATHS_EXPLAINED).map(([index, step]): StateFact => {
    const ofPath = facts?.[index];
    const name = clip(oneLine(paths[index] ?? `Path ${index + 1}`), 200);
    return [name, `${STEPS[step]} (${ofPath ? factsInWords(ofPath) : NOT_RECORDED})`];
  });
  return all.length > shown.length
    ? [...shown, ["Not listed", many(all.length - shown.length, "path")]]
    : shown;
}

export const MERGE_EXPLAINERS: Explainers<"child.merged" | "child.kept_aside"> = {
  "child.kept_aside": (context) => {
    const { child_id, paths, folder } = context.event.data;
    const all = listIn(context, paths);
    return {
      title: `Kept aside: the unfinished work of ${context.label(child_id)}`,
      tone: "warning",
      state: [
        [
          "Paths that the subagent changed",
          abridgeNames(all, all.length, PATHS_EXPLAINED).join("; ") || excerpt(context, paths),
        ],
        ["Its copy", folder],
      ],
      outcome:
        "The subagent ended without an answer, or with a job still running, so its changes may be half done. None is merged, and its copy stays. A message lets it continue there.",
      laws: { unfinished_work_is_never_merged },
    };
  },

  "child.merged": (context) => {
    const { child_id, steps, conflicts_folder, dropped, error } = context.event.data;
    const hasConflicts = steps.includes("conflict");
    const outcome = [
      "A change that only the subagent made goes into the parent's directory. At one path, equal versions are equal contents.",
      hasConflicts &&
        `In a conflict the parent's version stays, and the subagent's is in ${conflicts_folder}.`,
      dropped && `Removed with the copy: ${excerpt(context, dropped)}.`,
      error && `The merge is not complete (${excerpt(context, error)}), so the copy is not removed.`,
    ];
    return {
      title: `Handed back by ${context.label(child_id)}: ${describeMergeSteps(steps)}`,
      tone: error ? "bad" : hasConflicts ? "warning" : "good",
      state: [["Paths that the subagent changed", grouped(steps.length)], ...pathsOf(context)],
      outcome: outcome.filter(Boolean).join(" "),
      laws: {
        cow_plan_is_merge,
        cow_child_never_lost,
        cow_parent_never_lost,
        ...(steps.includes("combine") && { separate_edits_are_combined }),
        ...(hasConflicts && { cow_conflict_reported }),
      },
    };
  },
};
