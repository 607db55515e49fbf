// Undos: their plans, and how they ended.
import {
  undo_can_be_repeated,
  undo_can_be_undone,
  undo_conflict_changes_nothing,
  undo_loses_nothing,
  undo_names_the_changes_of_others,
  undo_touches_only_changed_paths,
  undo_writes_through_no_link,
} from "../../../laws/workspace/undo.ts";
import { touchesPath, UndoStep } from "../../../model/workspace/undo.ts";
import { UNDO_STEPS } from "../../views/changes/undo-text.ts";
import { grouped, many } from "./amounts.ts";
import { type Explainers, excerpt, type StateFact } from "./explainer.ts";

function tally(steps: readonly UndoStep[]): StateFact[] {
  return UndoStep.options.flatMap((kind): StateFact[] => {
    const { length } = steps.filter((step) => step === kind);
    return length === 0 ? [] : [[`Paths: ${UNDO_STEPS[kind]}`, grouped(length)]];
  });
}

export const UNDO_EXPLAINERS: Explainers<`undo.${"refused" | "started" | "completed"}`> = {
  "undo.refused": (context) => {
    const { to, cause, steps, paths } = context.event.data;
    return {
      title: `Refused to undo to event ${to}`,
      tone: "warning",
      state: [["The session's changes", excerpt(context, paths)], ...tally(steps)],
      outcome:
        cause === "busy"
          ? "A turn or a job was running and could have written meanwhile, so no file was touched."
          : "It would have replaced someone else's work, and was not forced, so no file was touched.",
      laws: { undo_names_the_changes_of_others, undo_conflict_changes_nothing },
    };
  },

  "undo.started": (context) => {
    const { to, forced, steps, paths, mailed } = context.event.data;
    return {
      title: `Began to take ${many(steps.filter(touchesPath).length, "path")} back to event ${to}`,
      tone: "warning",
      state: [
        ["The session's changes", excerpt(context, paths)],
        ["Forced", forced ? "yes" : "no"],
        ...tally(steps),
      ],
      outcome: `The checkpoint before this event holds all that it replaces.${mailed ? " The model is told with its next request." : ""}`,
      laws: {
        undo_touches_only_changed_paths,
        undo_loses_nothing,
        undo_writes_through_no_link,
        undo_can_be_undone,
      },
    };
  },

  "undo.completed": (context) => {
    const { failures } = context.event.data;
    const hasFailed = failures.bytes > "[]".length;
    return {
      title: hasFailed ? "The undo ended with failures" : "The undo is complete",
      tone: hasFailed ? "bad" : "quiet",
      state: [["Not carried out", hasFailed ? excerpt(context, failures) : "nothing"]],
      outcome: hasFailed
        ? "Another undo tries these paths again."
        : "Every step of its plan was carried out.",
      laws: { undo_can_be_repeated },
    };
  },
};
