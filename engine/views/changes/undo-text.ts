// What the model and the user are told of an undo.

import { MAX_PATHS_TOLD } from "../../../model/session/schema/undo.ts";
import type { UndoStep } from "../../../model/workspace/undo.ts";
import { touchesPath } from "../../../model/workspace/undo.ts";
import type { CommittedEventOf } from "../../core/record.ts";

export interface UndoFailure {
  path: string;
  error: string;
}

export interface PlannedPath {
  path: string;
  step: UndoStep;
}

export const UNDO_STEPS: Record<UndoStep, string> = {
  keep: "left as it is",
  restore: "put back",
  remove: "removed",
  conflict: "someone else has changed it, or put something in its way",
  blocked: "something that the session did not make is in its way",
  unrestorable: "no checkpoint holds one of its two versions, as for a file that is too large",
};

/** Without the paths that need nothing. */
export function plannedIn({
  paths,
  steps,
}: Pick<CommittedEventOf<"undo.started">["data"], "paths" | "steps">): PlannedPath[] {
  return (JSON.parse(paths) as string[]).flatMap((path, index) => {
    const step = steps[index] ?? "keep";
    return step === "keep" ? [] : [{ path, step }];
  });
}

/** As in prompt/messages.ts, a change here needs a new renderer version. */
export function undoText(data: CommittedEventOf<"undo.started">["data"]): string {
  const touched = plannedIn(data).filter(({ step }) => touchesPath(step));
  const lines = touched
    .slice(0, MAX_PATHS_TOLD)
    .map(({ path, step }) => `- ${JSON.stringify(path)}: ${step === "remove" ? "removed" : "put back"}`);
  return [
    "[The user ran undo, which takes files back to an earlier state. What this conversation shows of these files is out of date, so read them again before you rely on them. Do not redo the changes unless you are asked to.]",
    ...lines,
    ...(touched.length > lines.length ? [`- and ${touched.length - lines.length} more`] : []),
  ].join("\n");
}
