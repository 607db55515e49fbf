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
import { client_is_asked_exactly_once } from "../../../laws/client.ts";
import { cell_runs_only_in_a_free_kernel, second_cell_waits_its_budget } from "../../../laws/python/cell.ts";
import {
  call_settles_exactly_once,
  job_end_is_told_at_most_once,
  no_unsafe_call_starts_twice,
} from "../../../laws/session.ts";
import { rewound_turn_can_go_on } from "../../../laws/turn/rewind.ts";
import { stopping_turn_starts_nothing } from "../../../laws/turn/turn.ts";
import { MAX_JOBS } from "../../../model/calls/batch.ts";
import { startedCalls, traitsOf } from "../../../model/session/lookup.ts";
import { type DataOf, isNested } from "../../../model/session/schema/events.ts";
import type { ToolTraits } from "../../../model/session/schema/facts.ts";
import {
  type Account,
  type Accounts,
  type Fact,
  listOf,
  phaseOf,
  sizeOf,
  timeSetting,
  yesOrNo,
} from "./account.ts";
import { exactTime } from "./amounts.ts";
import type { Moment, MomentOf } from "./moments.ts";
import { nestedEnd, nestedStart } from "./nested-calls.ts";
import { withOutput } from "./output.ts";
import { REFUSALS } from "./refusals.ts";

type Settled = MomentOf<"tool.completed">;
type Cause = NonNullable<DataOf<"tool.completed">["cause"]>;

function traits({ state }: Moment, name: string): ToolTraits | undefined {
  return state.config === null ? undefined : traitsOf(state.config, name);
}

function safeToRepeat(moment: Moment, name: string): Fact {
  return ["The tool is safe to repeat", yesOrNo(traits(moment, name)?.replay === "safe")];
}

function jobRoom(moment: Moment): Fact {
  const mayDetach = startedCalls(moment.state).filter(({ name }) => traits(moment, name)?.detaches);
  const taken = sizeOf(moment.state.jobs) + mayDetach.length;
  return ["Jobs, and calls that may become one", `${taken} of at most ${MAX_JOBS}`];
}

function runningJobs(moment: Moment): Fact {
  return ["Jobs running", listOf(moment, Object.keys(moment.state.jobs))];
}

/** The calls that never did what was asked. Each title follows the call's label. */
const UNDONE: Record<Cause, (moment: Settled) => Omit<Account, "tone">> = {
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
  too_many_jobs: (moment) => ({
    title: "not run, too many jobs are running",
    state: [jobRoom(moment)],
    outcome: "The call could have become one job too many, so the model is told that the engine is busy.",
    laws: { jobs_are_bounded },
  }),
  kernel_busy: (moment) => ({
    title: "not run, the kernel is busy",
    state: [runningJobs(moment), ...waitOf(moment)],
    outcome:
      "An earlier cell held the kernel for the whole of this one's wait, so the model is told that it is busy.",
    laws: { cell_runs_only_in_a_free_kernel, second_cell_waits_its_budget },
  }),
  not_started: (moment) => ({
    title: "cancelled before it started",
    state: [phaseOf(moment)],
    outcome: "A stopping turn starts nothing, so the call is closed without having run.",
    laws: { stopping_turn_starts_nothing, call_settles_exactly_once },
  }),
  no_such_job: (moment) => ({
    title: "there is no such job",
    state: [runningJobs(moment)],
    outcome:
      "No running job and no undelivered result matches the call, so the model gets the list of jobs instead.",
    laws: { call_settles_exactly_once },
  }),
  job_not_named: (moment) => ({
    title: "it does not say which job",
    state: [runningJobs(moment)],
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

function waitOf(moment: Settled): Fact[] {
  return [
    ["The call had taken", exactTime(moment.event.data.duration_ms)],
    timeSetting(moment, "toolBlockingBudgetMs"),
  ];
}

function interrupted(moment: Settled): Account {
  return {
    title: "interrupted by a crash",
    tone: "bad",
    state: [
      safeToRepeat(moment, moment.event.data.tool_name),
      ["The turn had been stopping", yesOrNo(moment.state.stopping !== null)],
    ],
    outcome:
      "The engine died while the call ran, so nobody knows how far it got. It is not run again, and the model is told so.",
    laws: { unsafe_call_is_never_rerun, no_unsafe_call_starts_twice },
  };
}

function detached(moment: Settled, waitedForJob: boolean): Account {
  const work = waitedForJob
    ? "The job goes on"
    : "The work is not killed: it goes on in the background as a job";
  return {
    title: `still running after ${exactTime(moment.event.data.duration_ms)}`,
    tone: "warning",
    state: waitOf(moment),
    outcome: `The call has used up its wait. ${work}, and the model gets the output so far and can do something else.`,
    laws: { call_blocks_at_most_budget, job_wait_poll_exact },
  };
}

function handedOver(moment: Settled, job: string): Account {
  return {
    title: `got the result of "${moment.label(job)}"`,
    tone: "plain",
    state: [["How the job ended", `${moment.event.data.job_status}`], ...waitOf(moment)],
    outcome:
      "The job has ended, so its result is this call's result. The model is not told of it a second time.",
    laws: { call_settles_with_job, job_end_is_told_at_most_once },
  };
}

function listed(moment: Settled): Account {
  return {
    title: "listed the jobs",
    tone: "plain",
    state: [runningJobs(moment)],
    outcome: "The model gets the list of running jobs.",
    laws: { call_settles_exactly_once },
  };
}

function ended(moment: Settled): Account {
  const { status, success, exit_code, duration_ms, tool_name } = moment.event.data;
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
      status !== "finished" && phaseOf(moment),
      ...(traits(moment, tool_name)?.detaches ? waitOf(moment) : [["The call had taken", time] as const]),
    ],
    outcome: outcomes[status === "finished" || status === "cancelled" ? status : "failed"],
    laws: { tool_call_settles_as_it_ended, call_settles_exactly_once },
  };
}

function settling(moment: Settled): Account {
  const { cause, status, job_id, jobs, tool_call_id } = moment.event.data;
  if (cause !== undefined) return { ...UNDONE[cause](moment), tone: "bad" };
  if (status === "interrupted") return interrupted(moment);
  if (isNested(moment.event)) return nestedEnd(moment);

  const call = moment.state.calls[tool_call_id];
  const aboutJobs = call?.intent.kind === "jobs";
  const work = aboutJobs ? moment.state.jobs[job_id ?? ""] : call;
  const telling = (account: Account): Account => withOutput(account, moment, moment.event.data, work);
  if (status === "detached") return telling(detached(moment, aboutJobs));
  if (job_id !== undefined) return telling(handedOver(moment, job_id));
  return jobs === undefined ? telling(ended(moment)) : listed(moment);
}

export const CALL_ACCOUNTS: Accounts<"tool.started" | "tool.call_requested" | "tool.completed"> = {
  "tool.call_requested": (moment) => ({
    title: "The client was asked to run its own tools",
    tone: "quiet",
    state: [
      [
        "Calls that have just started for the first time",
        listOf(
          moment,
          moment.event.data.tool_calls.map(({ id }) => id),
        ),
      ],
    ],
    outcome:
      "Each waits for the client's result. After a crash it waits again, and the client is not asked twice.",
    laws: { client_is_asked_exactly_once },
  }),
  "tool.started": (moment) => {
    const { tool_call: call, rerun, queued, parent_call_id } = moment.event.data;
    if (parent_call_id !== undefined) return nestedStart(moment, parent_call_id);
    const { readOnly, detaches } = traits(moment, call.name) ?? {};
    const open = Object.keys(moment.state.calls);
    const order = readOnly
      ? "The tool only reads and no call ahead of it may write, so it starts, beside any others that read."
      : "The tool may write, and no call is ahead of it, so it starts and the later calls wait for it.";
    return {
      title: `${rerun ? "Started again" : "Started"}: ${moment.label(call.id)}`,
      tone: "quiet",
      state: [
        ["The tool only reads", yesOrNo(readOnly)],
        ["Unfinished calls ahead of it", listOf(moment, open.slice(0, Math.max(0, open.indexOf(call.id))))],
        detaches === true && jobRoom(moment),
        rerun && safeToRepeat(moment, call.name),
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

  "tool.completed": (moment) => {
    const account = settling(moment);
    return { ...account, title: `${moment.label(moment.event.data.tool_call_id)}: ${account.title}` };
  },
};
