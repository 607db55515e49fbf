// The requests that write a summary of the oldest rounds.
import {
  summary_is_done_only_when_whole,
  summary_requests_are_bounded,
} from "../../../laws/limits/summary.ts";
import {
  MAX_SUMMARY_REQUESTS,
  MAX_SUMMARY_RETRIES,
  type Summarizing,
} from "../../../model/limits/summary.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import { exactTime, grouped, many } from "./amounts.ts";
import type { EventContext } from "./event-context.ts";
import {
  type Explainers,
  type ExplanationParts,
  elapsed,
  excerpt,
  type StateFact,
  tokensOf,
} from "./explainer.ts";

const LAWS = { summary_requests_are_bounded, summary_is_done_only_when_whole };

function triesOf(summarizing: Summarizing | undefined): StateFact[] {
  if (summarizing === undefined) return [];
  return [
    ["Requests for this summary", `${summarizing.requests} of at most ${MAX_SUMMARY_REQUESTS}`],
    ["Second tries in a row", `${summarizing.retries} of at most ${MAX_SUMMARY_RETRIES}`],
  ];
}

function resultOf(
  context: EventContext,
  outcome: InputOf<"summary">["outcome"] | null,
): Omit<ExplanationParts, "laws"> {
  if (outcome?.kind === "written") {
    const isWhole = outcome.readTo >= outcome.length;
    return {
      title: `Summary${isWhole ? "" : " so far"}: ${excerpt(context, outcome.text)}`,
      tone: "plain",
      state: [
        ["Read of the old rounds' transcript", `${grouped(outcome.readTo)} of ${grouped(outcome.length)}`],
      ],
      outcome: isWhole
        ? "The summary covers all of the old rounds."
        : "The summary covers only a part of the old rounds, so it is not done.",
    };
  }
  return {
    title: "No summary came",
    tone: "warning",
    state: [["Why", outcome?.kind === "failed" ? excerpt(context, outcome.error) : "the reply held none"]],
    outcome:
      "It is asked for again only if that may help and tries are left. Otherwise the old rounds are trimmed, which needs no model.",
  };
}

export const SUMMARY_EXPLAINERS: Explainers<`context.${"summarizing" | "summarized"}`> = {
  "context.summarizing": ({ event: { data, next } }) => {
    const summarizing = next.compacting?.summarizing;
    const why =
      summarizing?.requests === 1
        ? "Masking alone does not finish this pass, so the oldest rounds are to be replaced by a summary."
        : "The summary is not whole yet and requests are left, so the summariser gets what it has not covered.";
    return {
      title: `Asked ${data.model} to summarise ${many(data.rounds, "old round")}`,
      tone: "quiet",
      state: [
        ...triesOf(summarizing),
        ["The summariser's window", many(data.window, "token")],
        ["Room for the summary", many(data.max_tokens, "token")],
        data.wait_ms > 0 && ["The pause before the request", exactTime(data.wait_ms)],
      ],
      outcome: `${why} The request counts against the budgets, and does not use up a round.`,
      laws: LAWS,
    };
  },

  "context.summarized": (context) => {
    const { input, state, event } = context;
    const result = resultOf(context, input.type === "summary" ? input.outcome : null);
    return {
      ...result,
      state: [
        ...result.state,
        ...triesOf(state.compacting?.summarizing),
        elapsed(context, "The request took", state.errand?.since),
        ["Tokens", tokensOf(event.data.usage)],
      ],
      laws: LAWS,
    };
  },
};
