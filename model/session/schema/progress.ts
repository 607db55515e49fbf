// The guards against a model that repeats itself, or that is about to reach a limit.
import * as z from "zod";
import { Count, PositiveCount } from "../../common/count.ts";
import { RepeatCount } from "../../turn/progress.ts";
import { Meter } from "./reasons.ts";
import { slot, type Topic } from "./topic.ts";

const RepeatState = z.strictObject({ echoes: z.array(RepeatCount), warnedAt: Count.nullable() });
export type RepeatState = z.infer<typeof RepeatState>;

export const NO_REPEATS: RepeatState = { echoes: [], warnedAt: null };

export const PROGRESS_TOPIC = {
  rules: {
    progress: [
      "turn",
      "Warns and then stops a model that repeats itself, and tells one that is near a limit to finish.",
    ],
  },
  config: {
    /** The counts at which the model is warned. Null turns that guard off. */
    progress: z
      .strictObject({ repeats: PositiveCount.nullable(), timeouts: PositiveCount.nullable() })
      .optional(),
    /** A job is judged when it ends: a detached call has no `success`, and a job that fails as before is a repeat. */
    judgesJobsAtEnd: z.literal(true).optional(),
  },
  state: {
    repeats: slot(RepeatState, NO_REPEATS),
    timeouts: slot(RepeatState, NO_REPEATS),
    /** Whether the model has been told to finish in this run. */
    wrappedUp: slot(z.boolean(), false),
  },
  events: {
    "input.advice": { kind: z.enum(["going_in_circles", "wrap_up"]), meter: Meter },
  },
} satisfies Topic;
