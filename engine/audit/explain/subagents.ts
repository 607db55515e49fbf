// Subagents: whether one may start, when it has stalled, and what it reports.

import {
  assignment_reports_exactly_once,
  child_sleeps_until_its_parent_goes_on,
  child_usage_counts_once,
  no_child_is_spawned_twice,
} from "../../../laws/session/subagents.ts";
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
import { exactTime, grouped, many } from "./amounts.ts";
import type { EventContext, EventContextOf } from "./event-context.ts";
import {
  type CitedLaws,
  type Explainers,
  type ExplanationTone,
  elapsed,
  NOT_RECORDED,
  phaseFact,
  type StateFact,
  tokensOf,
  yesOrNo,
} from "./explainer.ts";

const REFUSALS: Record<SpawnRefusal, string> = {
  too_deep: "The subagent would lie deeper than children.maxDepth allows",
  too_many_children: "The tree has as many subagents at work as children.maxAtOnce allows",
  too_many_jobs: "The session has no room for another job",
  no_turn: "No turn is at work that would wait for the subagent or stop it",
};

const REPORTS: Record<SubagentStatus, string> = {
  answered: "Its turn ended in an answer and no message is unread, so it has answered.",
  failed: "Its turn failed or met a limit, or it could not run, so it has failed.",
  cancelled: "It was cancelled with work left, so that is what it reports.",
  stalled: "It was stopped for making no progress, with work left, so it has stalled.",
};

export const STATUS_TONES: Record<SubagentStatus, ExplanationTone> = {
  answered: "good",
  failed: "bad",
  cancelled: "warning",
  stalled: "bad",
};

const STATUS_LAWS: Record<SubagentStatus, CitedLaws> = {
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

function roomFor(context: EventContext): StateFact[] {
  const { state, input } = context;
  if (state.config === null || input.type !== "assign") return [phaseFact(context)];
  const { maxDepth, maxAtOnce } = subagentLimitsOf(state.config);
  const { depth, running, jobs } = spawnFactsOf(state, input.running);
  return [
    ["The subagent's depth (children.maxDepth)", `${depth + 1} of at most ${maxDepth}`],
    ["Others at work in the tree (children.maxAtOnce)", `${running} of at most ${maxAtOnce}`],
    ["Jobs, and calls that could become one", `${jobs} of at most ${MAX_JOBS}`],
    phaseFact(context),
  ];
}

function quietOf(context: EventContextOf<"child.progressed" | "child.stalled">): StateFact[] {
  const { state, event } = context;
  return [
    elapsed(context, "Since progress was last recorded", state.jobs[event.data.job_id]?.child?.quietSince),
    ["Since its last real progress", exactTime(event.data.quiet_ms)],
    [
      "Longest time without any (children.stallMs)",
      state.config === null ? NOT_RECORDED : exactTime(subagentLimitsOf(state.config).stallMs),
    ],
  ];
}

function stopAskedOf({ state }: EventContext, job: string): StateFact {
  const open = state.jobs[job];
  const stop = open === undefined ? NOT_RECORDED : stopCauseOf(open);
  return ["Its parent had stopped it", stop === "none" ? "no" : `as ${stop}`];
}

export const SUBAGENT_EXPLAINERS: Explainers<
  Exclude<Extract<Event["type"], `child.${string}`>, "child.merged" | "child.kept_aside" | "child.asking">
> = {
  "child.spawned": (context) => {
    const { child_id, model, blueprint, workspace, copy } = context.event.data;
    const where = workspace === "isolated" ? "a copy of the directory" : "its parent's directory";
    return {
      title: `Spawned: ${context.label(child_id)}`,
      tone: copy?.uncloned ? "warning" : "plain",
      state: [
        ...roomFor(context),
        ["Its session", child_id],
        ["Its model", model],
        blueprint !== undefined && ["Its blueprint", blueprint],
        copy !== undefined && [
          "Its copy",
          `${many(copy.files, "file")}, ${grouped(copy.uncloned)} of them copied and not cloned`,
        ],
      ],
      outcome: `Every limit leaves room, so the subagent starts in ${where}, and the model continues at once.`,
      laws: ADMISSION_LAWS,
    };
  },

  "child.reassigned": (context) => ({
    title: `At work again: ${context.label(context.event.data.child_id)}`,
    tone: "plain",
    state: roomFor(context),
    outcome: "Every limit leaves room, so the subagent reads the message, and will report once more.",
    laws: ADMISSION_LAWS,
  }),

  "child.refused": (context) => ({
    title: "A subagent was refused",
    tone: "warning",
    state: roomFor(context),
    outcome: `${REFUSALS[context.event.data.cause]}, so nothing starts and the model is told why.`,
    laws: { spawn_refusal_names_a_true_cause },
  }),

  "child.interrupted": (context) => ({
    title: `Cut short: ${context.label(context.event.data.child_id)}`,
    tone: "warning",
    state: [["It had reported", "no"], stopAskedOf(context, context.event.data.job_id)],
    outcome:
      "The last owner died while the subagent worked. It has a journal of its own, so it is not lost: it waits until its parent continues.",
    laws: { child_sleeps_until_its_parent_goes_on },
  }),

  "child.resumed": (context) => ({
    title: `Resumed: ${context.label(context.event.data.child_id)}`,
    tone: "quiet",
    state: [phaseFact(context), stopAskedOf(context, context.event.data.job_id)],
    outcome:
      "Its parent continues, so the same subagent is opened again, to finish or to be stopped. Its time without progress counts from now.",
    laws: { interrupted_child_goes_on, stopped_child_runs_no_turn },
  }),

  "child.progressed": (context) => ({
    title: `Still making progress: ${context.label(context.event.data.child_id)}`,
    tone: "quiet",
    state: quietOf(context),
    outcome: "It has made real progress within the limit, so the wait begins again from there.",
    laws: { child_stalls_exactly_after_its_quiet, quiet_runs_from_the_latest_progress },
  }),

  "child.stalled": (context) => ({
    title: `Stalled: ${context.label(context.event.data.child_id)}`,
    tone: "bad",
    state: quietOf(context),
    outcome:
      "The limit has passed with no real progress, so the subagent is stopped. For work that is this quiet, raise children.stallMs.",
    laws: { child_stalls_exactly_after_its_quiet, activity_is_not_progress },
  }),

  "child.reported": (context) => {
    const { child_id, job_id, status, usage, journal_head } = context.event.data;
    const standing = context.input.type === "report" ? context.input.child.standing : undefined;
    return {
      title: `Reported: ${context.label(child_id)}, ${status}`,
      tone: STATUS_TONES[status],
      state: [
        ["Its last turn", standing?.turn ?? NOT_RECORDED],
        ["A message was unread", yesOrNo(standing?.unread)],
        stopAskedOf(context, job_id),
        ["Tokens, with its subagents'", tokensOf(usage)],
        ["The head of its journal", journal_head ?? "none, as it could not be opened"],
      ],
      outcome: `${REPORTS[status]} Its tokens are added to its parent's totals; it has paid the budgets itself.`,
      laws: { ...STATUS_LAWS[status], assignment_reports_exactly_once, child_usage_counts_once },
    };
  },
};
