// How a turn starts, waits, stops and answers.

import { stop_asks_once_before_it_forces } from "../../../laws/calls/stop.ts";
import { safe_call_is_rerun, unsafe_call_is_never_rerun } from "../../../laws/calls/tool-call.ts";
import { kill_never_cuts_the_grace_short, stop_kills_after_the_grace } from "../../../laws/session/jobs.ts";
import { mail_is_never_lost } from "../../../laws/session/turns.ts";
import { only_news_wakes_a_parent, report_wakes_an_idle_parent } from "../../../laws/subagents/child.ts";
import { answer_only_when_nothing_is_owed, turn_waits_only_for_jobs } from "../../../laws/turn/next-move.ts";
import {
  interrupted_turn_waits_for_resume,
  stopping_turn_starts_nothing,
  turn_at_rest_moves_only_when_asked,
} from "../../../laws/turn/turn.ts";
import { answer_needs_passing_tests } from "../../../laws/workspace/verify.ts";
import { modelJobs, startedCalls } from "../../../model/session/lookup.ts";
import type { InternalTask } from "../../../model/session/schema/tasks.ts";
import { exactTime, many } from "./amounts.ts";
import { STOPS } from "./causes.ts";
import type { EventContext } from "./event-context.ts";
import {
  type Explainers,
  type ExplanationParts,
  elapsed,
  listOf,
  phaseFact,
  replyOwedFact,
  runTimeFacts,
  type StateFact,
  timeSetting,
  tokensOf,
} from "./explainer.ts";
import { latestVerdict } from "./verification.ts";

const TASKS: Record<InternalTask["kind"], string> = {
  measure: "measuring the context",
  summary: "the summary",
  tree: "reading the directory",
  verify: "the run of the tests",
};

function freshLimits(context: EventContext): StateFact[] {
  const rounds: StateFact = ["Requests allowed (maxRounds)", `${context.state.config?.rules.maxRounds}`];
  return [phaseFact(context), rounds, timeSetting(context, "timeoutMs")];
}

function wokenBy(context: EventContext, job: string): ExplanationParts {
  return {
    title: `Turn started, for the report of ${context.label(job)}`,
    tone: "quiet",
    state: freshLimits(context),
    outcome: "The model had answered, and now a subagent's report waits for it, so a new turn starts.",
    laws: { report_wakes_an_idle_parent, only_news_wakes_a_parent },
  };
}

type Types =
  | `turn.${"started" | "resumed" | "interrupted" | "waiting" | "stopping" | "killing" | "completed"}`
  | "errand.abandoned";

export const TURN_EXPLAINERS: Explainers<Types> = {
  "turn.started": (context) =>
    context.input.type === "report"
      ? wokenBy(context, context.input.work)
      : {
          title: "Turn started",
          tone: "quiet",
          state: freshLimits(context),
          outcome:
            "A message is waiting and no turn is open, so one starts. It continues until the model answers or something stops it.",
          laws: { turn_at_rest_moves_only_when_asked },
        },

  "turn.resumed": (context) => ({
    title: "Turn resumed",
    tone: "quiet",
    state: [
      ...freshLimits(context),
      ["Calls without a result", listOf(context, Object.keys(context.state.calls))],
    ],
    outcome:
      "The turn had no answer yet, so it is opened again where it stopped, with its rounds and time granted anew.",
    laws: { turn_at_rest_moves_only_when_asked, interrupted_turn_waits_for_resume },
  }),

  "turn.interrupted": (context) => ({
    title: "Turn interrupted: the engine had died",
    tone: "warning",
    state: [
      phaseFact(context),
      [
        "Calls that were running",
        listOf(
          context,
          startedCalls(context.state).map(({ id }) => id),
        ),
      ],
      ["Those that are safe to run again", listOf(context, Object.keys(context.event.next.calls ?? {}))],
    ],
    outcome:
      "The last process died while the turn was at work. Nothing starts again until someone resumes it.",
    laws: { interrupted_turn_waits_for_resume, unsafe_call_is_never_rerun, safe_call_is_rerun },
  }),

  "turn.waiting": (context) => {
    const { jobs, wait_ms } = context.event.data;
    return {
      title: `Waiting for ${many(jobs.length, "job")}`,
      tone: "quiet",
      state: [
        replyOwedFact(context),
        ["Jobs still running", listOf(context, jobs)],
        timeSetting(context, "jobWaitMs"),
        ...runTimeFacts(context),
      ],
      outcome: `The model has answered, but its work is still running. The turn waits up to ${exactTime(wait_ms)}, so that the model can hear how it ends.`,
      laws: { turn_waits_only_for_jobs, answer_only_when_nothing_is_owed },
    };
  },

  "turn.stopping": (context) => {
    const { reason, calls } = context.event.data;
    return {
      title: `Stopping: ${STOPS[reason]}`,
      tone: "warning",
      state: [
        phaseFact(context),
        ...(reason === "timeout" ? runTimeFacts(context) : []),
        ["Calls running", listOf(context, calls)],
        reason !== "rewind" && ["The model's jobs", listOf(context, modelJobs(context.state))],
        timeSetting(context, "killGraceMs"),
      ],
      outcome:
        "Whatever the turn has in flight is asked to stop (a command gets TERM), and nothing new starts.",
      laws: { stopping_turn_starts_nothing, stop_asks_once_before_it_forces },
    };
  },

  "turn.killing": (context) => {
    const stop = context.state.stopping?.stop;
    return {
      title: "Forcing the turn to stop",
      tone: "bad",
      state: [
        ["Calls still running", listOf(context, context.event.data.calls)],
        elapsed(context, "Since it was asked to stop", stop?.phase === "stopping" ? stop.since : null),
        timeSetting(context, "killGraceMs"),
      ],
      outcome:
        "The time given to stop has passed, so any call that still runs is killed (a command gets KILL).",
      laws: { kill_never_cuts_the_grace_short, stop_kills_after_the_grace },
    };
  },

  "turn.completed": (context) => {
    const { abandoned_jobs, iterations, usage } = context.event.data;
    const left = abandoned_jobs.map((job) => job.job_id);
    const wait = [elapsed(context, "Waited", context.state.waitingSince), timeSetting(context, "jobWaitMs")];
    const verdict = !!context.state.config?.verify && latestVerdict(context);
    const jobs = left.length === 0 ? "has no job to wait for" : "has waited for its jobs as long as it may";
    return {
      title: `Turn answered, after ${many(iterations, "reply", "replies")}`,
      tone: "good",
      state: [
        replyOwedFact(context),
        ["Jobs still awaited", listOf(context, left)],
        ...(left.length > 0 ? wait : []),
        verdict,
        ["Tokens of the turn", tokensOf(usage)],
      ],
      outcome: `The model has replied to everything and ${jobs}, so its last reply is the answer.`,
      laws: {
        answer_only_when_nothing_is_owed,
        mail_is_never_lost,
        ...(verdict && { answer_needs_passing_tests }),
      },
    };
  },

  "errand.abandoned": (context): ExplanationParts => ({
    title: `Given up: ${TASKS[context.event.data.kind]}`,
    tone: "warning",
    state: [phaseFact(context), elapsed(context, "Under way for", context.state.errand?.since)],
    outcome: `${context.input.type === "open" ? "The engine died before this reported" : "The turn is stopping"}, so nothing comes of it. A resumed turn does it again if it still needs it.`,
    laws:
      context.input.type === "open"
        ? { interrupted_turn_waits_for_resume }
        : { stopping_turn_starts_nothing },
  }),
};
