// How a turn starts, waits, stops and ends.
import { corrections_are_bounded } from "../../../laws/answer.ts";
import {
  answer_only_when_nothing_is_owed,
  limit_names_its_bound,
  turn_waits_only_for_jobs,
} from "../../../laws/next-move.ts";
import { refusal_is_final, reminders_are_bounded } from "../../../laws/reply.ts";
import {
  come_back_later_is_a_limit,
  final_failures_are_not_retried,
  retry_whenever_it_fits,
} from "../../../laws/retry.ts";
import {
  kill_never_cuts_the_grace_short,
  mail_is_never_lost,
  rounds_never_pass_the_limit,
  run_gets_all_its_rounds,
  stop_kills_after_the_grace,
} from "../../../laws/session.ts";
import { stop_asks_once_before_it_forces } from "../../../laws/stop.ts";
import { safe_call_is_rerun, unsafe_call_is_never_rerun } from "../../../laws/tool-call.ts";
import {
  interrupted_turn_waits_for_resume,
  stopping_turn_starts_nothing,
  turn_at_rest_moves_only_when_asked,
  turn_ends_as_decided,
} from "../../../laws/turn.ts";
import { MAX_REMINDERS } from "../../../model/reply.ts";
import type { Event } from "../../../model/session/events.ts";
import { modelJobs, startedCalls } from "../../../model/session/lookup.ts";
import {
  type Account,
  type Accounts,
  elapsed,
  type Fact,
  listOf,
  phaseOf,
  roundsOf,
  runTimeOf,
  sizeOf,
  timeSetting,
  tokensOf,
  yesOrNo,
} from "./account.ts";
import { exactTime, many } from "./amounts.ts";
import { ENDINGS, STOPS } from "./causes.ts";
import type { Moment, MomentOf } from "./moments.ts";
import { retryFacts } from "./requests.ts";

type EarlyEnd = MomentOf<"turn.failed" | "turn.limited" | "turn.cancelled">;

function owed({ state }: Moment): Fact {
  return ["The model had something to reply to", yesOrNo(state.replyOwed || sizeOf(state.mail) > 0)];
}

function freshLimits(moment: Moment): Fact[] {
  const rounds: Fact = ["Requests allowed (maxRounds)", `${moment.state.config?.rules.maxRounds}`];
  return [phaseOf(moment), rounds, timeSetting(moment, "timeoutMs")];
}

/** Each rule that can end a turn early has its own grounds. */
function groundsOf(moment: EarlyEnd): Pick<Account, "state" | "laws"> & { why: string } {
  const { rule, data } = moment.event;
  if (rule === "retry" && data.bound !== undefined) {
    return {
      state: retryFacts(moment),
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
        ["Answers in a row that broke the schema", `${moment.state.corrections ?? 0}`],
        ["Corrections allowed", `${data.bound}`],
      ],
      why: "The model has had all its corrections",
      laws: { corrections_are_bounded },
    };
  }
  if (rule === "reply") {
    return {
      state: [
        ["Replies in a row that were no answer", `${moment.state.reminders}`],
        ["Second chances allowed", `${MAX_REMINDERS}`],
      ],
      why: "The model has had all its reminders",
      laws: { reminders_are_bounded },
    };
  }
  if (data.reason === "max_rounds") {
    return {
      state: [owed(moment), roundsOf(moment)],
      why: "The model would have to be asked again, and no round is left",
      laws: { limit_names_its_bound, rounds_never_pass_the_limit, run_gets_all_its_rounds },
    };
  }
  return {
    state: [
      phaseOf(moment),
      ["Calls still open", `${sizeOf(moment.state.calls)}`],
      ...(data.reason === "timeout" ? runTimeOf(moment) : []),
    ],
    why: "Everything that was asked to stop has stopped",
    laws: { stopping_turn_starts_nothing, turn_ends_as_decided },
  };
}

function endedEarly(moment: EarlyEnd, how: string, tone: Account["tone"]): Account {
  const { why, ...grounds } = groundsOf(moment);
  return {
    title: `Turn ${how}: ${ENDINGS[moment.event.data.reason]}`,
    tone,
    outcome: `${why}, so the turn ends without an answer. It can be resumed.`,
    ...grounds,
  };
}

export const TURN_ACCOUNTS: Accounts<Extract<Event["type"], `turn.${string}`>> = {
  "turn.started": (moment) => ({
    title: "Turn started",
    tone: "quiet",
    state: freshLimits(moment),
    outcome:
      "A message is waiting and no turn is open, so one starts. It goes on until the model answers or something stops it.",
    laws: { turn_at_rest_moves_only_when_asked },
  }),

  "turn.resumed": (moment) => ({
    title: "Turn resumed",
    tone: "quiet",
    state: [
      ...freshLimits(moment),
      ["Calls without a result", listOf(moment, Object.keys(moment.state.calls))],
    ],
    outcome:
      "The turn had no answer yet, so it is opened again where it stopped, with its rounds and time granted anew.",
    laws: { turn_at_rest_moves_only_when_asked, interrupted_turn_waits_for_resume },
  }),

  "turn.interrupted": (moment) => ({
    title: "Turn interrupted: the engine had died",
    tone: "warning",
    state: [
      phaseOf(moment),
      [
        "Calls that were running",
        listOf(
          moment,
          startedCalls(moment.state).map(({ id }) => id),
        ),
      ],
      ["Those that are safe to run again", listOf(moment, Object.keys(moment.event.next.calls ?? {}))],
    ],
    outcome:
      "The last process died while the turn was at work. Nothing starts again until someone resumes it.",
    laws: { interrupted_turn_waits_for_resume, unsafe_call_is_never_rerun, safe_call_is_rerun },
  }),

  "turn.waiting": (moment) => {
    const { jobs, wait_ms } = moment.event.data;
    return {
      title: `Waiting for ${many(jobs.length, "job")}`,
      tone: "quiet",
      state: [
        owed(moment),
        ["Jobs still running", listOf(moment, jobs)],
        timeSetting(moment, "jobWaitMs"),
        ...runTimeOf(moment),
      ],
      outcome: `The model has answered, but its work is still running. The turn waits up to ${exactTime(wait_ms)}, so that the model can hear how it ends.`,
      laws: { turn_waits_only_for_jobs, answer_only_when_nothing_is_owed },
    };
  },

  "turn.stopping": (moment) => {
    const { reason, calls } = moment.event.data;
    return {
      title: `Stopping: ${STOPS[reason]}`,
      tone: "warning",
      state: [
        phaseOf(moment),
        ...(reason === "timeout" ? runTimeOf(moment) : []),
        ["Calls running", listOf(moment, calls)],
        reason !== "rewind" && ["The model's jobs", listOf(moment, modelJobs(moment.state))],
        timeSetting(moment, "killGraceMs"),
      ],
      outcome:
        "Whatever the turn has in flight is asked to stop (a command gets TERM), and nothing new starts.",
      laws: { stopping_turn_starts_nothing, stop_asks_once_before_it_forces },
    };
  },

  "turn.killing": (moment) => {
    const stop = moment.state.stopping?.stop;
    return {
      title: "Forcing the turn to stop",
      tone: "bad",
      state: [
        ["Calls still running", listOf(moment, moment.event.data.calls)],
        elapsed(moment, "Since it was asked to stop", stop?.phase === "stopping" ? stop.since : null),
        timeSetting(moment, "killGraceMs"),
      ],
      outcome:
        "The time given to stop has passed, so any call that still runs is killed (a command gets KILL).",
      laws: { kill_never_cuts_the_grace_short, stop_kills_after_the_grace },
    };
  },

  "turn.completed": (moment) => {
    const { abandoned_jobs, iterations, usage } = moment.event.data;
    const left = abandoned_jobs.map((job) => job.job_id);
    const wait = [elapsed(moment, "Waited", moment.state.waitingSince), timeSetting(moment, "jobWaitMs")];
    const jobs = left.length === 0 ? "has no job to wait for" : "has waited for its jobs as long as it may";
    return {
      title: `Turn answered, after ${many(iterations, "reply", "replies")}`,
      tone: "good",
      state: [
        owed(moment),
        ["Jobs still awaited", listOf(moment, left)],
        ...(left.length > 0 ? wait : []),
        ["Tokens of the turn", tokensOf(usage)],
      ],
      outcome: `The model has replied to everything and ${jobs}, so its last reply is the answer.`,
      laws: { answer_only_when_nothing_is_owed, mail_is_never_lost },
    };
  },

  "turn.failed": (moment) => endedEarly(moment, "failed", "bad"),
  "turn.limited": (moment) => endedEarly(moment, "stopped at a limit", "warning"),
  "turn.cancelled": (moment) => endedEarly(moment, "cancelled", "warning"),
};
