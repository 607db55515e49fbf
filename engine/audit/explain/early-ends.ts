// Why a turn ended without an answer.

import { no_request_on_spent_budget, strictest_budget_wins } from "../../../laws/limits/budget.ts";
import {
  compaction_keeps_task_and_newest,
  compaction_progresses_or_says_why,
} from "../../../laws/limits/compaction.ts";
import {
  no_request_past_the_spending_limit,
  unpriced_requests_never_pass_their_limit,
} from "../../../laws/limits/spend-limit.ts";
import { rounds_never_pass_the_limit, run_gets_all_its_rounds } from "../../../laws/session/turns.ts";
import { corrections_are_bounded } from "../../../laws/turn/answer.ts";
import { limit_names_its_bound } from "../../../laws/turn/next-move.ts";
import { circle_warns_before_it_stops } from "../../../laws/turn/progress.ts";
import { refusal_is_final, reminders_are_bounded } from "../../../laws/turn/reply.ts";
import {
  come_back_later_is_a_limit,
  final_failures_are_not_retried,
  retry_whenever_it_fits,
} from "../../../laws/turn/retry.ts";
import { stopping_turn_starts_nothing, turn_ends_as_decided } from "../../../laws/turn/turn.ts";
import { answer_needs_passing_tests, repairs_are_bounded } from "../../../laws/workspace/verify.ts";
import { MIN_ROOM } from "../../../model/limits/compaction.ts";
import type { EndReason } from "../../../model/session/schema/reasons.ts";
import { MAX_REMINDERS } from "../../../model/turn/reply.ts";
import { fixFor } from "../../views/end-reasons.ts";
import { ENDINGS } from "./causes.ts";
import type { EventContextOf } from "./event-context.ts";
import {
  type CitedLaws,
  type Explainers,
  type ExplanationParts,
  phaseFact,
  replyOwedFact,
  roundsFact,
  runTimeFacts,
  sizeOf,
} from "./explainer.ts";
import { meterFacts } from "./meters.ts";
import { retryFacts } from "./requests.ts";
import { latestVerdict } from "./verification.ts";

type Types = `turn.${"failed" | "limited" | "cancelled"}`;
type EarlyEnd = EventContextOf<Types>;

const BUDGET_LAWS = { no_request_on_spent_budget, strictest_budget_wins };
const COMPACTION_FAILURE_LAWS = { compaction_progresses_or_says_why, compaction_keeps_task_and_newest };

/** The ends whose meter holds what the rule compared. */
const METERED: Partial<Record<EndReason, { why: string; laws: CitedLaws }>> = {
  max_spend: {
    why: "A request would have to start, and the run has spent its limit",
    laws: { no_request_past_the_spending_limit },
  },
  max_requests: {
    why: "The next request's model has no price, and the run has made all the requests that it may to such models",
    laws: { unpriced_requests_never_pass_their_limit },
  },
  budget_exhausted: {
    why: "A request would have to start, and this budget has nothing left",
    laws: BUDGET_LAWS,
  },
  budget_paused: {
    why: "A request would have to start, and this budget is at its soft limit",
    laws: BUDGET_LAWS,
  },
  budget_unpriced: {
    why: "The next request's model has no price, and this budget counts dollars",
    laws: BUDGET_LAWS,
  },
  prompt_too_large: {
    why: `What no pass may touch leaves under ${MIN_ROOM} tokens for the work`,
    laws: COMPACTION_FAILURE_LAWS,
  },
  batch_too_large: {
    why: "The newest round must stay, and even masked it leaves no room for a digest of the others",
    laws: COMPACTION_FAILURE_LAWS,
  },
  no_progress: {
    why: "The model was warned, and the count has risen since",
    laws: { circle_warns_before_it_stops },
  },
  verification: {
    why: "The tests do not accept the answer, and no repair round is left",
    laws: { answer_needs_passing_tests, repairs_are_bounded },
  },
};

/** Each rule that can end a turn early has its own grounds. */
function groundsOf(context: EarlyEnd): Pick<ExplanationParts, "state" | "laws"> & { why: string } {
  const { rule, data } = context.event;
  const metered = METERED[data.reason];
  if (metered !== undefined)
    return { ...metered, state: [...meterFacts(data.meter), rule === "verify" && latestVerdict(context)] };
  if (rule === "retry" && data.bound !== undefined) {
    return {
      state: retryFacts(context),
      why: "The next attempt could not have started by the deadline",
      laws: { retry_whenever_it_fits, come_back_later_is_a_limit },
    };
  }
  if (rule === "retry") {
    return {
      state: [
        ["Kind of failure", data.reason],
        ["Waiting can cure it", "no"],
      ],
      why: "Another attempt would have failed in the same way",
      laws: { final_failures_are_not_retried, come_back_later_is_a_limit },
    };
  }
  if (data.reason === "refusal") {
    return {
      state: [["The provider's reason for the reply's end", "refusal"]],
      why: "A refusal is not argued with",
      laws: { refusal_is_final },
    };
  }
  if (rule === "answer") {
    return {
      state: [
        ["Answers in a row that broke the schema", `${context.state.corrections ?? 0}`],
        ["Corrections allowed", `${data.bound}`],
      ],
      why: "The model has had all its corrections",
      laws: { corrections_are_bounded },
    };
  }
  if (rule === "reply") {
    return {
      state: [
        ["Replies in a row that were no answer", `${context.state.reminders}`],
        ["Second chances allowed", `${MAX_REMINDERS}`],
      ],
      why: "The model has had all its reminders",
      laws: { reminders_are_bounded },
    };
  }
  if (data.reason === "max_rounds") {
    return {
      state: [replyOwedFact(context), roundsFact(context)],
      why: "The model would have to be asked again, and no round is left",
      laws: { limit_names_its_bound, rounds_never_pass_the_limit, run_gets_all_its_rounds },
    };
  }
  return {
    state: [
      phaseFact(context),
      ["Calls still open", `${sizeOf(context.state.calls)}`],
      ...(data.reason === "timeout" ? runTimeFacts(context) : []),
    ],
    why: "Everything that was asked to stop has stopped",
    laws: { stopping_turn_starts_nothing, turn_ends_as_decided },
  };
}

function endedEarly(context: EarlyEnd, how: string, tone: ExplanationParts["tone"]): ExplanationParts {
  const { event, decidedAt = context } = context;
  const { why, ...grounds } = groundsOf({ ...decidedAt, event });
  const fix = fixFor(event.data.reason, event.data.meter);
  return {
    title: `Turn ${how}: ${ENDINGS[event.data.reason]}`,
    tone,
    outcome: `${why}, so the turn ends without an answer. ${fix === null ? "It can be resumed" : `To continue, ${fix}`}.`,
    ...grounds,
  };
}

export const EARLY_END_EXPLAINERS: Explainers<Types> = {
  "turn.failed": (context) => endedEarly(context, "failed", "bad"),
  "turn.limited": (context) => endedEarly(context, "stopped at a limit", "warning"),
  "turn.cancelled": (context) => endedEarly(context, "cancelled", "warning"),
};
