// Tool calls: why one starts, and each way that it can get its result.

import {
  jobs_are_bounded,
  readers_run_side_by_side,
  writers_run_alone_and_in_order,
} from "../../../laws/calls/batch.ts";
import {
  safe_call_is_rerun,
  tool_call_settles_as_it_ended,
  unsafe_call_is_never_rerun,
} from "../../../laws/calls/tool-call.ts";
import {
  call_blocks_at_most_budget,
  call_settles_with_job,
  job_wait_poll_exact,
} from "../../../laws/calls/wait.ts";
import { cell_runs_only_in_a_free_kernel, second_cell_waits_its_budget } from "../../../laws/python/cell.ts";
import {
  call_settles_exactly_once,
  client_is_asked_exactly_once,
  no_unsafe_call_starts_twice,
} from "../../../laws/session/calls.ts";
import { job_end_is_told_at_most_once } from "../../../laws/session/jobs.ts";
import { rewound_turn_can_go_on } from "../../../laws/turn/rewind.ts";
import { stopping_turn_starts_nothing } from "../../../laws/turn/turn.ts";
import { MAX_JOBS } from "../../../model/calls/batch.ts";
import { startedCalls, traitsOf } from "../../../model/session/lookup.ts";
import { type DataOf, isNested } from "../../../model/session/schema/events.ts";
import type { ToolTraits } from "../../../model/session/schema/facts.ts";
import { exactTime } from "./amounts.ts";
import type { EventContext, EventContextOf } from "./event-context.ts";
import {
  type Explainers,
  type ExplanationParts,
  listOf,
  phaseFact,
  type StateFact,
  sizeOf,
  timeSetting,
  yesOrNo,
} from "./explainer.ts";
import { nestedEnd, nestedStart } from "./nested-calls.ts";
import { withOutput } from "./output.ts";
import { REFUSALS } from "./refusals.ts";

type Settled = EventContextOf<"tool.completed">;
type Cause = NonNullable<DataOf<"tool.completed">["cause"]>;

function traits({ state }: EventContext, name: string): ToolTraits | undefined {
  return state.config === null ? undefined : traitsOf(state.config, name);
}

function safeToRepeat(context: EventContext, name: string): StateFact {
  return ["The tool is safe to repeat", yesOrNo(traits(context, name)?.replay === "safe")];
}

function jobRoom(context: EventContext): StateFact {
  const mayDetach = startedCalls(context.state).filter(({ name }) => traits(context, name)?.detaches);
  const taken = sizeOf(context.state.jobs) + mayDetach.length;
  return ["Jobs, and calls that may become one", `${taken} of at most ${MAX_JOBS}`];
}

function runningJobs(context: EventContext): StateFact {
  return ["Jobs running", listOf(context, Object.keys(context.state.jobs))];
}

/** The calls that never did what was asked. Each title follows the call's label. */
const UNDONE: Record<Cause, (context: Settled) => Omit<ExplanationParts, "tone">> = {
  ...REFUSALS,
  malformed_arguments: ({
    event: {
      data: { max_nesting },
    },
  }) => ({
    title: "not run, its arguments are malformed",
    state: [
      [
        "The arguments could be read",
        max_nesting ? `no, they are nested over ${max_nesting} levels deep` : "no",
      ],
    ],
    outcome: "Nothing runs. The model is told what was wrong, and can try again.",
    laws: { call_settles_exactly_once },
  }),
  unknown_tool: ({ state }) => ({
    title: "not run, there is no such tool",
    state: [["The session's tools", state.config?.tools.map(({ name }) => name).join(", ") || "none"]],
    outcome: "Nothing runs. The model is told that the session has no tool of that name.",
    laws: { call_settles_exactly_once },
  }),
  too_many_jobs: (context) => ({
    title: "not run, too many jobs are running",
    state: [jobRoom(context)],
    outcome: "The call could have become one job too many, so the model is told that the engine is busy.",
    laws: { jobs_are_bounded },
  }),
  no_checkpoint: () => ({
    title: "not run, as no checkpoint could be taken",
    state: [["The checkpoint before it", "failed"]],
    outcome: "The call may write, and what it replaced could not have been put back.",
    laws: { call_settles_exactly_once },
  }),
  kernel_busy: (context) => ({
    title: "not run, the kernel is busy",
    state: [runningJobs(context), ...waitOf(context)],
    outcome:
      "An earlier cell held the kernel for the whole of this one's wait, so the model is told that it is busy.",
    laws: { cell_runs_only_in_a_free_kernel, second_cell_waits_its_budget },
  }),
  not_started: (context) => ({
    title: "cancelled before it started",
    state: [phaseFact(context)],
    outcome: "A stopping turn starts nothing, so the call is closed without having run.",
    laws: { stopping_turn_starts_nothing, call_settles_exactly_once },
  }),
  no_such_job: (context) => ({
    title: "there is no such job",
    state: [runningJobs(context)],
    outcome:
      "No running job and no undelivered result matches the call, so the model gets the list of jobs instead.",
    laws: { call_settles_exactly_once },
  }),
  job_not_named: (context) => ({
    title: "it does not say which job",
    state: [runningJobs(context)],
    outcome: "Several jobs are running and the call names none, so none is cancelled.",
    laws: { call_settles_exactly_once },
  }),
  rewound: () => ({
    title: "closed by going back",
    state: [["It had a result at the chosen event", "no"]],
    outcome:
      "The call may have run since then, so it is not run again. The model is told that it was interrupted.",
    laws: { rewound_turn_can_go_on, no_unsafe_call_starts_twice },
  }),
};

function waitOf(context: Settled): StateFact[] {
  return [
    ["The call had taken", exactTime(context.event.data.duration_ms)],
    timeSetting(context, "toolBlockingBudgetMs"),
  ];
}

function interrupted(context: Settled): ExplanationParts {
  return {
    title: "interrupted by a crash",
    tone: "bad",
    state: [
      safeToRepeat(context, context.event.data.tool_name),
      ["The turn had been stopping", yesOrNo(context.state.stopping !== null)],
    ],
    outcome:
      "The engine died while the call ran, so nobody knows how far it got. It is not run again, and the model is told so.",
    laws: { unsafe_call_is_never_rerun, no_unsafe_call_starts_twice },
  };
}

function detached(context: Settled, waitedForJob: boolean): ExplanationParts {
  const work = waitedForJob
    ? "The job continues"
    : "The work is not killed: it continues in the background as a job";
  return {
    title: `still running after ${exactTime(context.event.data.duration_ms)}`,
    tone: "warning",
    state: waitOf(context),
    outcome: `The call has used up its wait. ${work}, and the model gets the output so far and can do something else.`,
    laws: { call_blocks_at_most_budget, job_wait_poll_exact },
  };
}

function handedOver(context: Settled, job: string): ExplanationParts {
  return {
    title: `got the result of "${context.label(job)}"`,
    tone: "plain",
    state: [["How the job ended", `${context.event.data.job_status}`], ...waitOf(context)],
    outcome:
      "The job has ended, so its result is this call's result. The model is not told of it a second time.",
    laws: { call_settles_with_job, job_end_is_told_at_most_once },
  };
}

function listed(context: Settled): ExplanationParts {
  return {
    title: "listed the jobs",
    tone: "plain",
    state: [runningJobs(context)],
    outcome: "The model gets the list of running jobs.",
    laws: { call_settles_exactly_once },
  };
}

function ended(context: Settled): ExplanationParts {
  const { status, success, exit_code, duration_ms, tool_name } = context.event.data;
  const time = exactTime(duration_ms);
  const outcomes = {
    cancelled: "The turn was stopping and the call was cut short, so it counts as cancelled.",
    failed: "The work ended with an error, so the call counts as failed, and the model gets the error.",
    finished: `The work ran to its end, so the model gets its output${exit_code ? " and its exit code" : ""}.`,
  };
  return {
    title: `${exit_code ? `exit ${exit_code}` : status} after ${time}`,
    tone: success ? "good" : "bad",
    state: [
      exit_code !== undefined && ["Exit code", `${exit_code}`],
      status !== "finished" && phaseFact(context),
      ...(traits(context, tool_name)?.detaches ? waitOf(context) : [["The call had taken", time] as const]),
    ],
    outcome: outcomes[status === "finished" || status === "cancelled" ? status : "failed"],
    laws: { tool_call_settles_as_it_ended, call_settles_exactly_once },
  };
}

function settling(context: Settled): ExplanationParts {
  const { cause, status, job_id, jobs, tool_call_id } = context.event.data;
  if (cause !== undefined) return { ...UNDONE[cause](context), tone: "bad" };
  if (status === "interrupted") return interrupted(context);
  if (isNested(context.event)) return nestedEnd(context);

  const call = context.state.calls[tool_call_id];
  const aboutJobs = call?.intent.kind === "jobs";
  const work = aboutJobs ? context.state.jobs[job_id ?? ""] : call;
  const telling = (account: ExplanationParts): ExplanationParts =>
    withOutput(account, context, context.event.data, work);
  if (status === "detached") return telling(detached(context, aboutJobs));
  if (job_id !== undefined) return telling(handedOver(context, job_id));
  return jobs === undefined ? telling(ended(context)) : listed(context);
}

export const CALL_EXPLAINERS: Explainers<"tool.started" | "tool.call_requested" | "tool.completed"> = {
  "tool.call_requested": (context) => ({
    title: "The client was asked to run its own tools",
    tone: "quiet",
    state: [
      [
        "Calls that have just started for the first time",
        listOf(
          context,
          context.event.data.tool_calls.map(({ id }) => id),
        ),
      ],
    ],
    outcome:
      "Each waits for the client's result. After a crash it waits again, and the client is not asked twice.",
    laws: { client_is_asked_exactly_once },
  }),
  "tool.started": (context) => {
    const { tool_call: call, rerun, queued, parent_call_id } = context.event.data;
    if (parent_call_id !== undefined) return nestedStart(context, parent_call_id);
    const { readOnly, detaches } = traits(context, call.name) ?? {};
    const open = Object.keys(context.state.calls);
    const order = readOnly
      ? "The tool only reads and no call ahead of it may write, so it starts, beside any others that read."
      : "The tool may write, and no call is ahead of it, so it starts and the later calls wait for it.";
    return {
      title: `${rerun ? "Started again" : "Started"}: ${context.label(call.id)}`,
      tone: "quiet",
      state: [
        ["The tool only reads", yesOrNo(readOnly)],
        ["Unfinished calls ahead of it", listOf(context, open.slice(0, Math.max(0, open.indexOf(call.id))))],
        detaches === true && jobRoom(context),
        rerun && safeToRepeat(context, call.name),
      ],
      outcome: [
        rerun && "A crash cut the call short, and it is safe to repeat.",
        order,
        queued && "An earlier cell holds the kernel, so its work waits for that job.",
      ]
        .filter(Boolean)
        .join(" "),
      laws: {
        writers_run_alone_and_in_order,
        ...(readOnly && { readers_run_side_by_side }),
        ...(rerun ? { safe_call_is_rerun } : { no_unsafe_call_starts_twice }),
      },
    };
  },

  "tool.completed": (context) => {
    const account = settling(context);
    return { ...account, title: `${context.label(context.event.data.tool_call_id)}: ${account.title}` };
  },
};
