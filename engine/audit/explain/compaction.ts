// The context: when it is measured, and how it is made to fit.
import {
  compacted_context_fits,
  compaction_folds_well_below,
  compaction_keeps_rounds_whole,
  compaction_keeps_task_and_newest,
  compaction_progresses_or_says_why,
  compaction_stops_once_it_fits,
  overflow_narrows_the_window,
} from "../../../laws/limits/compaction.ts";
import { summary_is_done_only_when_whole } from "../../../laws/limits/summary.ts";
import { UNMEASURED } from "../../../model/session/schema/compaction.ts";
import type { DataOf } from "../../../model/session/schema/events.ts";
import { exactTime, grouped, many } from "./amounts.ts";
import type { EventContext, EventContextOf } from "./event-context.ts";
import { type Explainers, type ExplanationParts, NOT_RECORDED, type StateFact } from "./explainer.ts";

const STRATEGIES: Record<DataOf<"context.compacted">["strategy_used"], string> = {
  observation_masking: "masking",
  summarization: "a summary",
  trim: "a trim",
};

function triggerFact({ state }: EventContext, trigger: number): StateFact {
  const percent = state.config?.compaction?.percent ?? NOT_RECORDED;
  return [
    "The most that a request may have (compaction.budgetPercent)",
    `${many(trigger, "token")}, which is ${percent}% of the window`,
  ];
}

function outlineFacts({ input }: EventContext): StateFact[] {
  if (input.type !== "outline") return [];
  const { fixed, digest, newest, older } = input.outline;
  const inOlder = older.reduce((sum, round) => sum + round.full, 0);
  return [
    ["The system prompt, the tools, the task and the running jobs", many(fixed, "token")],
    ["The digest of rounds that were dropped earlier", many(digest, "token")],
    ["The newest round", `${many(newest.full, "token")}, or ${grouped(newest.masked)} if masked`],
    ["The older rounds", `${many(inOlder, "token")} in ${many(older.length, "round")}`],
  ];
}

function windowBefore({ state }: EventContext, model: string): string {
  const configured = state.config?.compaction?.windows[model] ?? 0;
  return many(Math.min(configured, state.windows?.[model] ?? configured), "token");
}

function howItFits({ event: { data }, input }: EventContextOf<"context.compacted">): string {
  const rounds = many(data.dropped_rounds, "old round");
  if (data.strategy_used === "observation_masking")
    return "Masking the outputs of older rounds is enough, so no round is dropped.";
  if (data.strategy_used === "summarization") return `A summary takes the place of ${rounds}.`;
  const why =
    input.type === "summary"
      ? "The summary could not be finished"
      : "Masking is not enough and summaries are off (compaction.strategy)";
  return `${why}, so the engine drops ${rounds}, and leaves a digest that needs no model.`;
}

export const COMPACTION_EXPLAINERS: Explainers<`context.${"measuring" | "measured" | "compacted" | "overflowed"}`> =
  {
    "context.measuring": (context) => {
      const { contextTokens = UNMEASURED } = context.state;
      const isKnown = contextTokens !== UNMEASURED;
      return {
        title: "Measuring the context",
        tone: "quiet",
        state: [
          ["A high guess at the next request", isKnown ? many(contextTokens, "token") : "none"],
          triggerFact(context, context.event.data.trigger),
        ],
        outcome: `${isKnown ? "The guess is over the bound" : "The size is not known, as after a refusal"}, so the context is measured before it is sent.`,
        laws: { compacted_context_fits },
      };
    },

    "context.measured": (context): ExplanationParts => {
      const { tokens, trigger, window } = context.event.data;
      const fits = tokens <= trigger;
      return {
        title: `The context ${fits ? "fits" : "is too large"}: ${grouped(tokens)} of ${many(trigger, "token")}`,
        tone: fits ? "quiet" : "warning",
        state: [
          ...outlineFacts(context),
          ["The model's window (contextWindow)", many(window, "token")],
          triggerFact(context, trigger),
        ],
        outcome: fits
          ? "The context is within the bound, so it is sent as it is."
          : "The context is over the bound, so it is not sent until a pass has made it smaller.",
        laws: fits ? { compaction_stops_once_it_fits } : { compaction_progresses_or_says_why },
      };
    },

    "context.compacted": (context) => {
      const { data } = context.event;
      return {
        title: `Compacted by ${STRATEGIES[data.strategy_used]}: ${grouped(data.tokens_before)} to ${many(data.tokens_after, "token")}`,
        tone: "plain",
        state: [
          ["Tokens", `${grouped(data.tokens_before)} before, at most ${grouped(data.tokens_after)} after`],
          triggerFact(context, data.trigger),
          ["Messages", `${grouped(data.messages_before)} before, ${grouped(data.messages_after)} after`],
          ["Rounds with their outputs masked", grouped(data.masked_rounds)],
          ["Rounds dropped", grouped(data.dropped_rounds)],
          ["Room for the newest round", many(data.newest_tokens, "token")],
          data.digest_tokens !== null && ["Room for the digest", many(data.digest_tokens, "token")],
          ["The pass took", exactTime(data.duration_ms)],
        ],
        outcome: `${howItFits(context)} The journal keeps everything, and the model can search it with query_history.`,
        laws: {
          compacted_context_fits,
          compaction_keeps_rounds_whole,
          compaction_keeps_task_and_newest,
          compaction_folds_well_below,
          ...(data.strategy_used === "observation_masking" && { compaction_stops_once_it_fits }),
          ...(context.input.type === "summary" && { summary_is_done_only_when_whole }),
        },
      };
    },

    "context.overflowed": (context) => {
      const { input, event } = context;
      const { model, tokens, window } = event.data;
      const stated = "statedWindow" in input ? input.statedWindow : undefined;
      const lesson =
        stated !== undefined && stated < tokens
          ? "The refusal names a window that the request was over, so the window is at most that."
          : "The refusal names no window that the request was over, so the window is at most a tenth less than was sent.";
      const next =
        input.type === "summary"
          ? "The summary continues in smaller parts, if the window has room for any."
          : "The context is measured again, and the refused request does not use up a round.";
      return {
        title: `Too long for ${model}: its window now counts as ${many(window, "token")}`,
        tone: "warning",
        state: [
          ["The request, by the engine's estimate", many(tokens, "token")],
          ["The window that the refusal named", stated === undefined ? "none" : many(stated, "token")],
          ["The window until now (contextWindow)", windowBefore(context, model)],
        ],
        outcome: `${lesson} ${next}`,
        laws: { overflow_narrows_the_window },
      };
    },
  };
