// What keeps an unattended run going somewhere: advice to the model, and a fallback for it.
import { fallback_only_when_provider_is_down } from "../../../laws/turn/fallback.ts";
import {
  circle_warns_before_it_stops,
  new_result_restarts_the_count,
  wrap_up_comes_near_the_limit,
} from "../../../laws/turn/progress.ts";
import type { Meter } from "../../../model/session/schema/reasons.ts";
import { WRAP_UP_ROUNDS } from "../../../model/turn/progress.ts";
import { isTransient } from "../../../model/turn/retry.ts";
import { FAILURES } from "./causes.ts";
import type { Explainers, ExplanationParts } from "./explainer.ts";
import { meterFacts } from "./meters.ts";
import { retryFacts } from "./requests.ts";

function wrapUp(meter: Meter): ExplanationParts {
  const andFew = meter.name === "maxRounds" ? `, and at most ${WRAP_UP_ROUNDS} rounds` : "";
  return {
    title: "Told the model to wrap up",
    tone: "warning",
    state: meterFacts(meter),
    outcome: `At most a fifth of this limit is left${andFew}, so the next request tells the model to finish. It is told once a run.`,
    laws: { wrap_up_comes_near_the_limit },
  };
}

function circleWarning(meter: Meter): ExplanationParts {
  const isRepeat = meter.name === "maxRepeats";
  return {
    title: `Warned the model: one call keeps ${isRepeat ? "giving the same result" : "timing out"}`,
    tone: "warning",
    state: meterFacts(meter),
    outcome:
      "The count has reached its bound, so the next request tells the model to try something else. If the count rises again, the run stops.",
    laws: { circle_warns_before_it_stops, ...(isRepeat && { new_result_restarts_the_count }) },
  };
}

export const GUARD_EXPLAINERS: Explainers<"input.advice" | "provider.fallback"> = {
  "input.advice": ({ event: { data } }) =>
    data.kind === "wrap_up" ? wrapUp(data.meter) : circleWarning(data.meter),

  "provider.fallback": (context) => {
    const { from, to, cause } = context.event.data;
    const { fallback = 0, config } = context.state;
    const why = isTransient(cause)
      ? "No further attempt fits the deadline"
      : "Waiting would not cure this failure";
    return {
      title: `${to} takes over from ${from}`,
      tone: "warning",
      state: [
        ["The last failure", FAILURES[cause]],
        ...(isTransient(cause) ? retryFacts(context) : []),
        ["Fallback models used before (fallbackModels)", `${fallback} of ${config?.fallbacks?.length ?? 0}`],
      ],
      outcome: `${why}, and another model is listed. It gets the same round and the rest of this run; the next run starts with the session's own model.`,
      laws: { fallback_only_when_provider_is_down },
    };
  },
};
