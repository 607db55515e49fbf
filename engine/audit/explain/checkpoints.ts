// Checkpoints, and who made the changes that they found.
import {
  one_writer_is_named,
  outside_means_nothing_of_the_session_ran,
  overlap_is_never_guessed,
} from "../../../laws/workspace/checkpoint.ts";
import { authorText } from "../../views/transcript/checkpoint-lines.ts";
import { grouped, many } from "./amounts.ts";
import { type Explainers, excerpt, type StateFact } from "./explainer.ts";

const PATHS_SHOWN = 10;

export const CHECKPOINT_EXPLAINERS: Explainers<
  `checkpoint.${"taken" | "failed" | "missed"}` | "files.changed"
> = {
  "checkpoint.taken": ({ event: { data }, state }) => ({
    title: `Took a checkpoint of ${many(data.files, "file")}`,
    tone: "quiet",
    state: [
      ["The tree before", state.checkpoint?.digest ?? "none"],
      ["This tree", data.digest],
    ],
    outcome: "The contents are in the home, so later changes can be shown and undone.",
    laws: { one_writer_is_named },
  }),

  "checkpoint.failed": (context) => ({
    title: "A checkpoint failed",
    tone: "bad",
    state: [["Cause", excerpt(context, context.event.data.error)]],
    outcome: "No call may write until a checkpoint succeeds. No older tree stands in for this one.",
    laws: { one_writer_is_named },
  }),

  "checkpoint.missed": ({ event: { data } }) => ({
    title: `A crash cut ${many(data.work.length, "call")} before a checkpoint`,
    tone: "warning",
    state: [["Calls and jobs", data.work.join(", ")]],
    outcome: "The next checkpoint records what they changed.",
    laws: { outside_means_nothing_of_the_session_ran },
  }),

  "files.changed": (context) => {
    const { data } = context.event;
    const count = data.changes.length + (data.unlisted ?? 0);
    const shown = data.changes.slice(0, PATHS_SHOWN);
    return {
      title: `${many(count, "file")} changed ${authorText(data, context.label)}`,
      tone: data.by === "overlap" || data.by === "outside" ? "warning" : "quiet",
      state: [
        ...shown.map(({ path, change }): StateFact => [`File ${change}`, excerpt(context, path)]),
        count > shown.length && ["More files", grouped(count - shown.length)],
        data.folders !== undefined && ["Folders", grouped(data.folders)],
      ],
      outcome: "A change belongs to whatever could write between the two checkpoints.",
      laws: { one_writer_is_named, overlap_is_never_guessed, outside_means_nothing_of_the_session_ran },
    };
  },
};
