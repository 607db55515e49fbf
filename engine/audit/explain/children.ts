// Children: whether one may start, when it has stalled, and what it reports.

import {
  assignment_reports_exactly_once,
  child_sleeps_until_its_parent_goes_on,
  child_usage_counts_once,
  no_child_is_spawned_twice,
} from "../../../laws/parent.ts";
import {
  activity_is_not_progress,
  answered_child_has_read_everything,
  child_stalls_exactly_after_its_quiet,
  failure_stands_against_a_stop,
  interrupted_child_goes_on,
  quiet_runs_from_the_latest_progress,
  spawn_never_passes_a_limit,
  spawn_refusal_names_a_true_cause,
  spawn_within_the_limits_is_admitted,
  stopped_child_reports_its_stop,
  stopped_child_runs_no_turn,
  unstopped_child_reports_its_own_end,
} from "../../../laws/subagents/child.ts";
import { MAX_JOBS } from "../../../model/calls/batch.ts";
import { spawnFactsOf } from "../../../model/session/routes/subagents.ts";
import type { Event } from "../../../model/session/schema/events.ts";
import { stopCauseOf, subagentLimitsOf } from "../../../model/session/subagent-lookup.ts";
import type { SpawnRefusal, SubagentStatus } from "../../../model/subagents/child.ts";
import {
  type Accounts,
  type Cited,
  elapsed,
  type Fact,
  NOT_RECORDED,
  phaseOf,
  type Tone,
  tokensOf,
  yesOrNo,
} from "./account.ts";
import { exactTime, grouped, many } from "./amounts.ts";
import type { Moment, MomentOf } from "./moments.ts";

const REFUSALS: Record<SpawnRefusal, string> = {
  too_deep: "The child would lie deeper than children.maxDepth allows",
  too_many_children: "The tree has as many children at work as children.maxAtOnce allows",
  too_many_jobs: "The session has no room for another job",
  no_turn: "No turn is at work that would wait for the child or stop it",
};

const REPORTS: Record<SubagentStatus, string> = {
  answered: "Its turn ended in an answer and no message is unread, so it has answered.",
  failed: "Its turn failed or met a limit, or it could not run, so it has failed.",
  cancelled: "It was cancelled with work left, so that is what it reports.",
  stalled: "It was stopped for making no progress, with work left, so it has stalled.",
};

export const STATUS_TONES: Record<SubagentStatus, Tone> = {
  answered: "good",
  failed: "bad",
  cancelled: "warning",
  stalled: "bad",
};

const STATUS_LAWS: Record<SubagentStatus, Cited> = {
  answered: { answered_child_has_read_everything },
  failed: { failure_stands_against_a_stop },
  cancelled: { stopped_child_reports_its_stop, unstopped_child_reports_its_own_end },
  stalled: { stopped_child_reports_its_stop },
};

const ADMISSION_LAWS = {
  spawn_never_passes_a_limit,
  spawn_within_the_limits_is_admitted,
  no_child_is_spawned_twice,
};

function roomFor(moment: Moment): Fact[] {
  const { state, input } = moment;
  if (state.config === null || input.type !== "assign") return [phaseOf(moment)];
  const { maxDepth, maxAtOnce } = subagentLimitsOf(state.config);
  const { depth, running, jobs } = spawnFactsOf(state, input.running);
  return [
    ["The child's depth (children.maxDepth)", `${depth + 1} of at most ${maxDepth}`],
    ["Others at work in the tree (children.maxAtOnce)", `${running} of at most ${maxAtOnce}`],
    ["Jobs, and calls that could become one", `${jobs} of at most ${MAX_JOBS}`],
    phaseOf(moment),
  ];
}

function quietOf(moment: MomentOf<"child.progressed" | "child.stalled">): Fact[] {
  const { state, event } = moment;
  return [
    elapsed(moment, "Since progress was last recorded", state.jobs[event.data.job_id]?.child?.quietSince),
    ["Since its last real progress", exactTime(event.data.quiet_ms)],
    [
      "Longest time without any (children.stallMs)",
      state.config === null ? NOT_RECORDED : exactTime(subagentLimitsOf(state.config).stallMs),
    ],
  ];
}

function stopAskedOf({ state }: Moment, job: string): Fact {
  const open = state.jobs[job];
  const stop = open === undefined ? NOT_RECORDED : stopCauseOf(open);
  return ["Its parent had stopped it", stop === "none" ? "no" : `as ${stop}`];
}

export const CHILD_ACCOUNTS: Accounts<
  Exclude<Extract<Event["type"], `child.${string}`>, "child.merged" | "child.kept_aside">
> = {
  "child.spawned": (moment) => {
    const { child_id, model, blueprint, workspace, copy } = moment.event.data;
    const where = workspace === "isolated" ? "a copy of the directory" : "its parent's directory";
    return {
      title: `Spawned: ${moment.label(child_id)}`,
      tone: copy?.uncloned ? "warning" : "plain",
      state: [
        ...roomFor(moment),
        ["Its session", child_id],
        ["Its model", model],
        blueprint !== undefined && ["Its blueprint", blueprint],
        copy !== undefined && [
          "Its copy",
          `${many(copy.files, "file")}, ${grouped(copy.uncloned)} of them copied and not cloned`,
        ],
      ],
      outcome: `Every limit leaves room, so the child starts in ${where}, and the model goes on at once.`,
      laws: ADMISSION_LAWS,
    };
  },

  "child.reassigned": (moment) => ({
    title: `At work again: ${moment.label(moment.event.data.child_id)}`,
    tone: "plain",
    state: roomFor(moment),
    outcome: "Every limit leaves room, so the child reads the message, and will report once more.",
    laws: ADMISSION_LAWS,
  }),

  "child.refused": (moment) => ({
    title: "A child was refused",
    tone: "warning",
    state: roomFor(moment),
    outcome: `${REFUSALS[moment.event.data.cause]}, so nothing starts and the model is told why.`,
    laws: { spawn_refusal_names_a_true_cause },
  }),

  "child.interrupted": (moment) => ({
    title: `Cut short: ${moment.label(moment.event.data.child_id)}`,
    tone: "warning",
    state: [["It had reported", "no"], stopAskedOf(moment, moment.event.data.job_id)],
    outcome:
      "The last owner died while the child worked. It has a journal of its own, so it is not lost: it waits until its parent goes on.",
    laws: { child_sleeps_until_its_parent_goes_on },
  }),

  "child.resumed": (moment) => ({
    title: `Resumed: ${moment.label(moment.event.data.child_id)}`,
    tone: "quiet",
    state: [phaseOf(moment), stopAskedOf(moment, moment.event.data.job_id)],
    outcome:
      "Its parent goes on, so the same child is opened again, to finish or to be stopped. Its time without progress counts from now.",
    laws: { interrupted_child_goes_on, stopped_child_runs_no_turn },
  }),

  "child.progressed": (moment) => ({
    title: `Still making progress: ${moment.label(moment.event.data.child_id)}`,
    tone: "quiet",
    state: quietOf(moment),
    outcome: "It has made real progress within the limit, so the wait begins again from there.",
    laws: { child_stalls_exactly_after_its_quiet, quiet_runs_from_the_latest_progress },
  }),

  "child.stalled": (moment) => ({
    title: `Stalled: ${moment.label(moment.event.data.child_id)}`,
    tone: "bad",
    state: quietOf(moment),
    outcome:
      "The limit has passed with no real progress, so the child is stopped. For work that is this quiet, raise children.stallMs.",
    laws: { child_stalls_exactly_after_its_quiet, activity_is_not_progress },
  }),

  "child.reported": (moment) => {
    const { child_id, job_id, status, usage, journal_head } = moment.event.data;
    const standing = moment.input.type === "report" ? moment.input.child.standing : undefined;
    return {
      title: `Reported: ${moment.label(child_id)}, ${status}`,
      tone: STATUS_TONES[status],
      state: [
        ["Its last turn", standing?.turn ?? NOT_RECORDED],
        ["A message was unread", yesOrNo(standing?.unread)],
        stopAskedOf(moment, job_id),
        ["Tokens, with its children's", tokensOf(usage)],
        ["The head of its journal", journal_head ?? "none, as it could not be opened"],
      ],
      outcome: `${REPORTS[status]} Its tokens are added to its parent's totals; it has paid the budgets itself.`,
      laws: { ...STATUS_LAWS[status], assignment_reports_exactly_once, child_usage_counts_once },
    };
  },
};
