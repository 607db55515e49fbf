// Jobs: work that continues in the background.
import { jobs_are_bounded } from "../../../laws/calls/batch.ts";
import {
  job_counts_bytes_before_detach,
  job_killed_within_grace,
  job_status_tells_what_happened,
  job_stop_ends_nothing,
} from "../../../laws/calls/job.ts";
import { job_end_is_mailed, job_end_is_not_told_twice } from "../../../laws/calls/mail.ts";
import { stop_asks_once_before_it_forces } from "../../../laws/calls/stop.ts";
import { call_blocks_at_most_budget } from "../../../laws/calls/wait.ts";
import {
  job_ends_exactly_once,
  kill_never_cuts_the_grace_short,
  open_turn_leaves_no_job_interrupted,
  safe_job_survives_a_crash,
} from "../../../laws/session/jobs.ts";
import { mail_is_never_lost } from "../../../laws/session/turns.ts";
import { job_rewind_exact } from "../../../laws/turn/rewind.ts";
import { MAX_JOBS } from "../../../model/calls/batch.ts";
import type { JobStatus } from "../../../model/calls/job.ts";
import type { Event } from "../../../model/session/schema/events.ts";
import { exactTime, many } from "./amounts.ts";
import { STOPS } from "./causes.ts";
import { type EventContextOf, isSubagentJob } from "./event-context.ts";
import {
  type Explainers,
  type ExplanationParts,
  elapsed,
  sizeOf,
  timeSetting,
  yesOrNo,
} from "./explainer.ts";
import { withOutput } from "./output.ts";
import { jobsAgainstTarget } from "./sessions.ts";

const ENDS: Record<JobStatus, string> = {
  finished: "The work exited, so the job counts as finished, whatever its exit code.",
  failed: "The work died without being asked to, so the job counts as failed.",
  cancelled: "The work died after it was asked to stop, so the job counts as cancelled.",
  lost: "The engine died while the job ran, so its result is lost.",
};

function newsOf({ event: { data }, state }: EventContextOf<"job.ended">): string {
  if (data.mailed) return "Its result is kept for the model's next request.";
  if (state.jobs[data.job_id]?.dismissed)
    return "The model is not told, since it cancelled the job or a rewind removed it.";
  return data.owner === "model"
    ? "A call that was waiting for the job gets its result."
    : "No notice is kept for the model: a waiting call took the result, or too many messages are waiting.";
}

function whyAJob(event: EventContextOf<"job.started">["event"]): string {
  if (isSubagentJob(event))
    return "The subagent is held as a job, so it is waited for, stopped and told of as any job is.";
  return event.data.owner === "model"
    ? "The call outlasted its wait, so the same work is now followed as a job, with the output that it has written."
    : "There is room, so the user's command runs as a job, beside whatever the model is doing.";
}

export const JOB_EXPLAINERS: Explainers<Extract<Event["type"], `job.${string}`>> = {
  "job.started": ({ event, event: { data }, state, label }) => ({
    title: `Job started: ${label(data.job_id)}`,
    tone: "plain",
    state: [
      ["Started by", `the ${data.owner}`],
      ["Output so far", many(data.written_bytes, "byte")],
      ["Other jobs running", `${sizeOf(state.jobs)} of at most ${MAX_JOBS}`],
    ],
    outcome: whyAJob(event),
    laws: {
      ...(data.owner === "model" && !isSubagentJob(event)
        ? { job_counts_bytes_before_detach }
        : { jobs_are_bounded }),
      job_ends_exactly_once,
    },
  }),

  "job.detached": (context) => {
    const { data } = context.event;
    const open = context.state.jobs[data.job_id];
    const account: ExplanationParts = {
      title: `Job ${context.label(data.job_id)}: still running`,
      tone: "warning",
      state: [
        elapsed(context, "The user had waited", open?.startedAt),
        timeSetting(context, "toolBlockingBudgetMs"),
      ],
      outcome:
        "The wait is used up, so the user gets the output so far, and the command continues in the background.",
      laws: { call_blocks_at_most_budget },
    };
    return withOutput(account, context, data, open);
  },

  "job.stopping": (context) => {
    const { job_id, reason } = context.event.data;
    return {
      title: `Job ${context.label(job_id)}: asked to stop`,
      tone: "warning",
      state: [
        ["Why", STOPS[reason]],
        ...jobsAgainstTarget(context, [job_id]),
        timeSetting(context, "killGraceMs"),
      ],
      outcome: context.state.jobs[job_id]?.child
        ? "The subagent is cancelled, and so are its own. It still reports, and says what became of its work."
        : "The job is asked to stop (a command gets TERM). It has not ended until its work really does.",
      laws: {
        ...(reason === "rewind" && { job_rewind_exact }),
        job_stop_ends_nothing,
        stop_asks_once_before_it_forces,
      },
    };
  },

  "job.killing": (context) => {
    const { job_id } = context.event.data;
    const stop = context.state.jobs[job_id]?.job.stop;
    return {
      title: `Job ${context.label(job_id)}: forced to stop`,
      tone: "bad",
      state: [
        elapsed(context, "Since it was asked to stop", stop?.phase === "stopping" ? stop.since : null),
        timeSetting(context, "killGraceMs"),
      ],
      outcome: context.state.jobs[job_id]?.child
        ? "The time given to stop has passed. The subagent kills its own work, and its merge is not cut short."
        : "The time given to stop has passed and the job still runs, so it is killed (a command gets KILL).",
      laws: { job_killed_within_grace, kill_never_cuts_the_grace_short },
    };
  },

  "job.interrupted": ({ event: { data }, label }) => ({
    title: `Job ${label(data.job_id)}: interrupted by a crash`,
    tone: "warning",
    state: [["The tool is safe to repeat", "yes"]],
    outcome: "Its work died with the engine. The job stays open, and runs again when the turn continues.",
    laws: { safe_job_survives_a_crash },
  }),

  "job.restarted": ({ event: { data }, label }) => ({
    title: `Job started again: ${label(data.job_id)}`,
    tone: "plain",
    state: [["The tool is still safe to repeat, and the policy allows it", "yes"]],
    outcome: "The turn continues, so the job runs again from its start, under the same id.",
    laws: { safe_job_survives_a_crash, open_turn_leaves_no_job_interrupted, job_ends_exactly_once },
  }),

  "job.recalled": ({ event: { data }, label }) => ({
    title: `Job ${label(data.job_id)}: no longer running`,
    tone: "quiet",
    state: [
      ["At the chosen event", "it was running"],
      [
        "Now",
        data.left_behind ? "it belongs to the session that was forked" : `it has ended (${data.status})`,
      ],
    ],
    outcome:
      "The restored conversation takes this job to be running, so the model is told what became of it with the next request.",
    laws: { mail_is_never_lost },
  }),

  "job.ended": (context) => {
    const { data } = context.event;
    const open = context.state.jobs[data.job_id];
    const how = data.exit_code ? `exit ${data.exit_code}` : data.status;
    const account: ExplanationParts = {
      title: `Job ${context.label(data.job_id)}: ${how} after ${exactTime(data.duration_ms)}`,
      tone: data.success ? "good" : "bad",
      state: [
        data.exit_code !== undefined && ["Exit code", `${data.exit_code}`],
        ["It had been asked to stop", yesOrNo(open && open.job.stop.phase !== "running")],
        ["The model had cancelled it, or a rewind removed it", yesOrNo(open?.dismissed)],
      ],
      outcome: `${open?.child ? "The subagent has reported, which ends its job." : ENDS[data.status]} ${newsOf(context)}`,
      laws: {
        job_status_tells_what_happened,
        ...(data.mailed ? { job_end_is_mailed } : { job_end_is_not_told_twice }),
      },
    };
    return data.status === "lost" ? account : withOutput(account, context, data, open);
  },
};
