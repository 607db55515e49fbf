// The snapshots of the session's directory, from which a turn's changed files come.
import {
  change_comes_from_content,
  partial_reading_claims_no_deletion,
} from "../../../laws/workspace/changes.ts";
import { Change } from "../../../model/workspace/changes.ts";
import { abridgeNames } from "../../views/transcript/test-run-text.ts";
import { grouped, many } from "./amounts.ts";
import { ENDINGS } from "./causes.ts";
import type { EventContextOf } from "./event-context.ts";
import { type Explainers, elapsed, listIn, phaseFact, type StateFact, yesOrNo } from "./explainer.ts";

const PATHS_SHOWN = 10;

function changeFacts(context: EventContextOf<"tree.read">): StateFact[] {
  const { changes, paths } = context.event.data;
  const all = listIn(context, paths);
  return Change.options.map((change) => {
    const count = changes.filter((it) => it === change).length;
    const some = all.filter((_, index) => changes[index] === change);
    const shown = abridgeNames(some, count, PATHS_SHOWN).join("; ");
    return [`Files ${change}`, shown === "" ? grouped(count) : `${grouped(count)} (${shown})`];
  });
}

export const SNAPSHOT_EXPLAINERS: Explainers<`tree.${"reading" | "read"}`> = {
  "tree.reading": (context) => {
    const { data, next } = context.event;
    const isFirst = data.against === null;
    return {
      title: `Reading the directory, before the ${isFirst ? "first call that can write" : "turn ends"}`,
      tone: "quiet",
      state: [
        phaseFact(context),
        ["This turn has read it before", yesOrNo(!isFirst)],
        !!next.ending && ["The end that waits for it", ENDINGS[next.ending.why.reason]],
      ],
      outcome: isFirst
        ? "A call that can write is about to start, so it waits until the files have been read as they are."
        : "Something may have written since the last snapshot, so the files are read again, to be compared with the first.",
      laws: { change_comes_from_content },
    };
  },

  "tree.read": (context) => {
    const { stage, files, partial, changes } = context.event.data;
    const isFirst = stage === "before";
    const changed = isFirst ? "" : `, ${grouped(changes.filter((change) => change !== null).length)} changed`;
    const use = isFirst
      ? "Later snapshots of this turn are compared with this one."
      : "What differs from the turn's first snapshot, in content or mode, is the result's changed_files.";
    return {
      title: `Read ${partial ? "a part of " : ""}the directory: ${many(files, "file")}${changed}`,
      tone: partial ? "warning" : "quiet",
      state: [
        ["The snapshot is whole", yesOrNo(!partial)],
        ...(isFirst ? [] : changeFacts(context)),
        elapsed(context, "It took", context.state.errand?.since),
      ],
      outcome: partial ? `${use} It is partial, so it may miss changes, and claims no deletion.` : use,
      laws: { change_comes_from_content, ...(partial && { partial_reading_claims_no_deletion }) },
    };
  },
};
