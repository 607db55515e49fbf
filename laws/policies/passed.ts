import * as z from "zod";
import { hasPassed, PassEvent, PassStatus, passStep } from "../../model/policies/passed.ts";
import { invariant, machine } from "../law.ts";

const runs = machine({
  setting: z.null(),
  state: PassStatus,
  event: PassEvent,
  initial: () => "never_ran",
  step: (_, status, event) => ({ state: passStep(status, event) }),
});

/** The trace since the latest such call started, less its order. */
const SinceStart = z.strictObject({
  end: z.enum(["no_call", "none", "succeeded", "failed"]),
  changed: z.boolean(),
  mayHaveChanged: z.boolean(),
});
type SinceStart = z.infer<typeof SinceStart>;

function sinceStart(since: SinceStart, event: PassEvent): SinceStart {
  if (event === "started") return { end: "none", changed: false, mayHaveChanged: false };
  if (event === "changed") return { ...since, changed: true };
  if (event === "may_have_changed") return { ...since, mayHaveChanged: true };
  return { ...since, end: event };
}

function canHappen({ end }: SinceStart, event: PassEvent): boolean {
  return end === "none" || (event !== "succeeded" && event !== "failed");
}

export const passed_means_what_it_says = invariant(runs, {
  says: "`passed` holds exactly when the latest such call has succeeded and nothing else has changed a file since it started, even while it ran; if something only may have, the engine cannot tell",
  ghost: SinceStart,
  start: () => ({ end: "no_call", changed: false, mayHaveChanged: false }),
  given: ({ ghost, event }) => canHappen(ghost, event),
  track: ({ ghost, event }) => sinceStart(ghost, event),
  holds: ({ state, ghost: { end, changed, mayHaveChanged } }) =>
    hasPassed(state) === (end !== "succeeded" || changed ? "no" : mayHaveChanged ? "unknown" : "yes"),
});

export const refusal_gives_a_true_reason = invariant(runs, {
  says: "the model is told that the call never ran, is running, has failed or was overtaken by a change only if that is so",
  ghost: SinceStart,
  start: () => ({ end: "no_call", changed: false, mayHaveChanged: false }),
  given: ({ ghost, event }) => canHappen(ghost, event),
  track: ({ ghost, event }) => sinceStart(ghost, event),
  holds: ({ state, ghost: { end, changed } }) =>
    (state === "never_ran") === (end === "no_call") &&
    (state !== "running" || end === "none") &&
    (state !== "failed" || end === "failed") &&
    (state !== "files_changed" || changed),
});
