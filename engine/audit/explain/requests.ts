// Requests to the model, and what comes of them.

import { note_follows_each_change, note_survives_compaction } from "../../../laws/calls/jobs-note.ts";
import {
  shortfall_is_warned_of,
  stuck_count_is_warned_of,
  usage_adds_kind_by_kind,
} from "../../../laws/common/usage.ts";
import { overflow_narrows_the_window } from "../../../laws/limits/compaction.ts";
import { mail_is_never_lost, no_request_with_unanswered_call } from "../../../laws/session/turns.ts";
import { corrections_are_bounded, only_a_conforming_answer_counts } from "../../../laws/turn/answer.ts";
import { request_only_within_limits } from "../../../laws/turn/next-move.ts";
import { a_part_is_left_out_once, refused_part_is_left_out } from "../../../laws/turn/omission.ts";
import {
  only_whole_text_answers,
  refusal_is_final,
  reminders_are_bounded,
  whole_calls_run,
} from "../../../laws/turn/reply.ts";
import {
  backoff_doubles_from_one_second,
  fired_guard_doubles,
  retry_has_one_deadline,
  retry_waits_as_asked,
  retry_whenever_it_fits,
} from "../../../laws/turn/retry.ts";
import { first_token_is_awaited, silence_after_a_token_is_bounded } from "../../../laws/turn/stream-guard.ts";
import { interrupted_turn_waits_for_resume, stopping_turn_starts_nothing } from "../../../laws/turn/turn.ts";
import { failureToRetry } from "../../../model/session/routes/failures.ts";
import { MAX_CORRECTIONS } from "../../../model/turn/answer.ts";
import { type Finish, MAX_REMINDERS } from "../../../model/turn/reply.ts";
import { exactTime, grouped, many } from "./amounts.ts";
import { FAILURES, REPLY_DEFECTS } from "./causes.ts";
import type { EventContext, EventContextOf } from "./event-context.ts";
import {
  type CitedLaws,
  type Explainers,
  type ExplanationParts,
  elapsed,
  excerpt,
  phaseFact,
  roundsFact,
  runTimeFacts,
  type StateFact,
  sizeOf,
  timeSetting,
  tokensOf,
  yesOrNo,
} from "./explainer.ts";

const FINISHES: Record<Finish, string> = {
  stop: "by itself",
  length: "at the output limit",
  refusal: "with a refusal",
  bad_call: "with a call that the server could not parse",
  unknown: "for an unknown reason",
};

const GUARDS = { first_token: "firstTokenMs", stream_gap: "streamGapMs", quiet: "quietMs" } as const;

/** What the retry rule compared. The failed attempt has left the state by now, so it comes from before the input. */
export function retryFacts(context: EventContext): StateFact[] {
  const { input, stateAtInput } = context;
  const retry = stateAtInput.request?.retry;
  if (input.type !== "failure" || retry === undefined || stateAtInput.config === null) return [];
  const { retryAfterMs, silentMs } = failureToRetry(stateAtInput.config, input.failure);
  return [
    ["Attempts so far", `${retry.attempt}`],
    ["The engine's own pause (backoff)", exactTime(retry.backoffMs)],
    ["The pause that the provider asked for", retryAfterMs === null ? "none" : exactTime(retryAfterMs)],
    elapsed(context, "Failing for", retry.failingSince ?? Math.max(0, input.now - silentMs)),
    timeSetting(context, "retryDeadlineMs"),
  ];
}

function firstAttempt(context: EventContextOf<"output.message.started">): ExplanationParts {
  const { state, event } = context;
  const { delivered } = event.data;
  return {
    title: `Asked ${event.data.model ?? "the model"} (round ${state.rounds + 1})`,
    tone: "quiet",
    state: [
      ["A reply was owed already, as after tool results", yesOrNo(state.replyOwed)],
      ["Messages and job results to deliver", delivered.map((it) => `event ${it}`).join(", ") || "none"],
      !!event.data.jobs_note && [
        "Running jobs, of which a new note tells",
        `${event.data.running_jobs.length}`,
      ],
      ["Calls without a result", `${sizeOf(state.calls)}`],
      roundsFact(context),
      ...runTimeFacts(context),
    ],
    outcome:
      "The model has something to reply to and no limit is reached, so the conversation is sent to it.",
    laws: {
      request_only_within_limits,
      no_request_with_unanswered_call,
      ...(delivered.length > 0 && { mail_is_never_lost }),
      ...(event.data.jobs_note && { note_follows_each_change, note_survives_compaction }),
    },
  };
}

function laterAttempt(context: EventContextOf<"output.message.started">): ExplanationParts {
  const backoff = context.state.request?.backoff;
  return {
    title: `Asked ${context.event.data.model ?? "the model"} again (attempt ${context.event.data.attempt})`,
    tone: "quiet",
    state: [
      elapsed(context, "Waited", backoff?.since),
      !!backoff && ["The pause that was decided", exactTime(backoff.budgetMs)],
    ],
    outcome: "The pause is over, so the same conversation is sent again. This does not use up a round.",
    laws: { retry_waits_as_asked, retry_has_one_deadline },
  };
}

function verdictOn(
  context: EventContextOf<"output.message.completed">,
  calls: number,
): Pick<ExplanationParts, "outcome" | "laws"> {
  if (calls > 0) {
    const fate =
      context.state.phase === "stopping"
        ? "The turn is stopping, so none will start."
        : "Each gets a result before the model is asked again.";
    return {
      outcome: `The reply asks for ${many(calls, "tool call")}, so it is not the answer yet. ${fate}`,
      laws: { whole_calls_run, usage_adds_kind_by_kind },
    };
  }
  const { dropped_calls } = context.event.data;
  if (dropped_calls !== undefined) {
    return {
      outcome: `The reply is no request that can be carried out, so nothing comes of its ${many(dropped_calls, "tool call")}.`,
      laws: { whole_calls_run, usage_adds_kind_by_kind },
    };
  }
  const isAnswer = context.event.next.answer !== undefined;
  if (context.record.events.some(({ type }) => type === "input.correction")) {
    const outcome =
      "The reply is a whole text that breaks the output schema, so it does not count as an answer.";
    return { outcome, laws: { only_a_conforming_answer_counts, usage_adds_kind_by_kind } };
  }
  return {
    outcome: isAnswer
      ? "The reply has text, asks for no tool and ended by itself, so it counts as an answer."
      : "The reply asks for no tool and is not a whole text, so it does not count as an answer.",
    laws: { only_whole_text_answers, usage_adds_kind_by_kind },
  };
}

function lawsOfDiscard({ event, state }: EventContextOf<"output.message.discarded">): CitedLaws {
  const { cause } = event.data;
  if (cause === "interrupted") return { interrupted_turn_waits_for_resume };
  if (state.phase === "stopping") return { stopping_turn_starts_nothing };
  if (cause === "first_token") return { first_token_is_awaited, fired_guard_doubles };
  if (cause === "stream_gap" || cause === "quiet")
    return { silence_after_a_token_is_bounded, fired_guard_doubles };
  if (cause === "overflow" && state.config?.compaction) return { overflow_narrows_the_window };
  return { retry_whenever_it_fits, usage_adds_kind_by_kind };
}

/** The attempt's own bound, which is the setting doubled for each time that it has fired. */
function guardFacts(context: EventContext): StateFact[] {
  const { input, state } = context;
  if (input.type !== "failure") return [];
  const key = Object.entries(GUARDS).find(([guard]) => guard === input.failure.kind)?.[1];
  if (key === undefined) return [];
  return [
    ["Time without a token", exactTime(input.failure.silentMs)],
    timeSetting(context, key, state.request?.retry.guards[key]),
  ];
}

type Types =
  | `output.message.${"started" | "completed" | "discarded"}`
  | `provider.${"retrying" | "warning" | "unlisted"}`
  | "context.omitted"
  | `input.${"reminder" | "correction"}`;

export const REQUEST_EXPLAINERS: Explainers<Types> = {
  "output.message.started": (context) =>
    context.event.data.attempt === 1 ? firstAttempt(context) : laterAttempt(context),

  "output.message.completed": (context) => {
    const { message, finish, usage, duration_ms } = context.event.data;
    const calls = message.content.filter((part) => part.type === "tool_call").length;
    const said = excerpt(context, message.content.find((part) => part.type === "text")?.text);
    return {
      title:
        said === ""
          ? `Model replied with ${calls > 0 ? many(calls, "tool call") : "no text"}`
          : `Model: ${said}`,
      tone: "plain",
      state: [
        ["Tool calls in the reply", `${calls}`],
        calls === 0 && context.input.type === "reply" && ["It has text", yesOrNo(!context.input.blank)],
        ["It ended", `${FINISHES[finish]}, after ${exactTime(duration_ms)}`],
        ["Tokens", tokensOf(usage)],
      ],
      ...verdictOn(context, calls),
    };
  },

  "output.message.discarded": (context) => {
    const { cause, status, usage } = context.event.data;
    const { request } = context.state;
    return {
      title: `Request failed: ${FAILURES[cause]}${status === undefined ? "" : ` (HTTP ${status})`}`,
      tone: "bad",
      state: [
        phaseFact(context),
        request !== null && ["Attempt", `${request.retry.attempt}`],
        ...guardFacts(context),
        usage !== undefined && ["Tokens", tokensOf(usage)],
      ],
      outcome:
        "Whatever had arrived of the reply is thrown away, and no tool call in it runs. Any tokens that were reported still count.",
      laws: lawsOfDiscard(context),
    };
  },

  "provider.retrying": (context) => {
    const { attempt, wait_ms } = context.event.data;
    return {
      title: `Will try again in ${exactTime(wait_ms)}`,
      tone: "warning",
      state: retryFacts(context),
      outcome: `This kind of failure may pass, and the longer of the two pauses fits the deadline. So attempt ${attempt} starts in ${exactTime(wait_ms)}.`,
      laws: { retry_whenever_it_fits, retry_waits_as_asked, backoff_doubles_from_one_second },
    };
  },

  "provider.warning": ({ event: { data } }) => ({
    title: "Warning: the server may be cutting the prompt",
    tone: "warning",
    state: [
      ["Tokens sent, at four bytes each", grouped(data.estimated_tokens)],
      ["Tokens that the server counted", grouped(data.reported_tokens)],
    ],
    outcome: `${data.kind === "count_stuck" ? "The prompt has grown and the server's count has not" : "The server counted under a third of what was sent"}, so the model may not have seen it all. The user is warned once a run, and the run continues.`,
    laws: { shortfall_is_warned_of, stuck_count_is_warned_of },
  }),

  "provider.unlisted": ({ event: { data } }) => ({
    title: `${data.model} is not in the price list`,
    tone: "warning",
    state: [["The nearest listed model", data.stand_in]],
    outcome: "Its price and window are taken to be that model's, where the settings give none.",
    laws: { usage_adds_kind_by_kind },
  }),

  "context.omitted": ({ event: { data }, state }) => ({
    title: `Left out the ${data.part}`,
    tone: "warning",
    state: [
      ["The part that the provider's error names", data.part],
      ["Left out since the last reply", state.omitted?.join(", ") || "nothing"],
    ],
    outcome:
      "The request held that part and can do without it, so it is sent once more. This does not use up a round.",
    laws: { refused_part_is_left_out, a_part_is_left_out_once },
  }),

  "input.correction": (context) => ({
    title: "Not an answer: it breaks the output schema",
    tone: "warning",
    state: [
      ["What is wrong", excerpt(context, context.event.data.problems)],
      ["Corrections in a row before this", `${context.state.corrections ?? 0} of at most ${MAX_CORRECTIONS}`],
    ],
    outcome: "A note of what is wrong is kept for the model, which gets it if it is asked again.",
    laws: { only_a_conforming_answer_counts, corrections_are_bounded },
  }),

  "input.reminder": ({ event: { data }, state }): ExplanationParts => ({
    title: `Not an answer: ${REPLY_DEFECTS[data.reason]}`,
    tone: "warning",
    state: [
      ["Reminders in a row before this", `${state.reminders}`],
      ["Second chances allowed", data.reason === "refusal" ? "none" : `${MAX_REMINDERS}`],
    ],
    outcome: `A note that ${REPLY_DEFECTS[data.reason]} is kept for the model, which gets it if it is asked again.`,
    laws:
      data.reason === "refusal" ? { refusal_is_final } : { reminders_are_bounded, only_whole_text_answers },
  }),
};
