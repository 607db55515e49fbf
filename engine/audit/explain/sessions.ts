// Setting a session up, its messages, and going back.

import { jobs_are_bounded } from "../../../laws/calls/batch.ts";
import { cwd_is_explicit, private_on_create } from "../../../laws/hosting/access.ts";
import { mail_is_never_lost, mail_stays_out_of_batches } from "../../../laws/session/turns.ts";
import {
  job_rewind_exact,
  rewind_keeps_target_jobs,
  rewind_waits_at_most_the_budget,
  rewound_turn_can_go_on,
} from "../../../laws/turn/rewind.ts";
import { turn_starts_idle } from "../../../laws/turn/turn.ts";
import { MAX_JOBS } from "../../../model/calls/batch.ts";
import { MAX_MAIL } from "../../../model/calls/mail.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import { exactTime, grouped, many } from "./amounts.ts";
import type { EventContext } from "./event-context.ts";
import {
  type Explainers,
  type ExplanationParts,
  elapsed,
  excerpt,
  listOf,
  phaseFact,
  type StateFact,
  sizeOf,
  timeSetting,
} from "./explainer.ts";

function settingsOf(config: Config | null | undefined): Map<string, string> {
  if (!config) return new Map();
  const { compaction, progress, fallbacks = [], verify } = config;
  const rules = Object.entries({
    ...config.rules,
    maxRepeats: progress?.repeats ?? null,
    maxTimeouts: progress?.timeouts ?? null,
    fallbackModels: fallbacks,
    compaction: compaction ?? "off",
  }).map(([key, value]) => [key, JSON.stringify(value)] as const);
  return new Map([
    ["model", config.model],
    ["tools", config.tools.map(({ name }) => name).join(", ")],
    ...rules,
    ...(config.sandbox ? [["sandbox", JSON.stringify(config.sandbox)] as const] : []),
    [
      "verify",
      verify
        ? `the command with hash ${verify.command.slice(0, 8)}, for up to ${exactTime(verify.limitMs)}`
        : "off",
    ],
  ]);
}

function changedSettings({ state, event }: EventContext): StateFact[] {
  const before = settingsOf(state.config);
  return [...settingsOf(event.next.config)]
    .filter(([key, value]) => before.get(key) !== value)
    .map(([key, value]) => [key, `${value}, and was ${before.get(key) ?? "not recorded"}`]);
}

function mailRoom({ state }: EventContext): StateFact {
  return ["Messages waiting for the model", `${grouped(sizeOf(state.mail))} of at most ${grouped(MAX_MAIL)}`];
}

/** The comparison that makes a job an orphan, for each job. */
export function jobsAgainstTarget(context: EventContext, ids = Object.keys(context.state.jobs)): StateFact[] {
  const { input, state, label } = context;
  const through =
    "past" in input
      ? input.past.committedThrough
      : "committedThrough" in input
        ? input.committedThrough
        : null;
  if (through === null) return [];
  return [
    ["Jobs are kept if they started by", `event ${through}`],
    ...ids.map((id): StateFact => [`Job "${label(id)}"`, `started at event ${state.jobs[id]?.sequence}`]),
  ];
}

type Types =
  | `session.${"created" | "configured" | "rewound" | "forked" | "left"}`
  | "rewind.completed"
  | "input.message"
  | "input.refused";

export const SESSION_EXPLAINERS: Explainers<Types> = {
  "session.created": ({ event: { data, next } }) => ({
    title: `Session created: ${data.model} in ${data.cwd}`,
    tone: "quiet",
    state: [["directory", data.cwd], ...settingsOf(next.config)],
    outcome: "The session exists, with no turn yet. Later decisions are made under these settings.",
    laws: { cwd_is_explicit, private_on_create, turn_starts_idle },
  }),

  "session.configured": (context) => ({
    title: `Setup changed: ${context.event.data.model} in ${context.event.data.cwd}`,
    tone: "quiet",
    state: [["directory", context.event.data.cwd], ...changedSettings(context)],
    outcome: "Later decisions are made under the new setup. Earlier ones stand as they were.",
    laws: { cwd_is_explicit },
  }),

  "session.rewound": (context) => {
    const { to, orphans } = context.event.data;
    return {
      title: `Rewound to event ${to}`,
      tone: "warning",
      state: [phaseFact(context), ...jobsAgainstTarget(context), ["Jobs to stop", listOf(context, orphans)]],
      outcome: `The conversation continues from event ${to}. The events since then stay in the journal, but the model no longer sees them. Files are not rewound.`,
      laws: { job_rewind_exact, rewind_keeps_target_jobs, rewound_turn_can_go_on },
    };
  },

  "session.forked": (context) => {
    const { from, to } = context.event.data;
    return {
      title: `Forked at event ${to} of ${from}`,
      tone: "warning",
      state: [["Jobs that stay with the source", listOf(context, Object.keys(context.state.jobs))]],
      outcome: `A new session shares the history up to event ${to}, and goes its own way from there, with no jobs. Files are not rewound.`,
      laws: { rewound_turn_can_go_on },
    };
  },

  "session.left": (context) => ({
    title: `Left for the fork ${context.event.data.fork}`,
    tone: "warning",
    state: [...jobsAgainstTarget(context), ["Jobs to stop", listOf(context, context.event.data.orphans)]],
    outcome:
      "The jobs that started after the fork's starting point are stopped. This conversation stays as it is.",
    laws: { job_rewind_exact, rewind_keeps_target_jobs },
  }),

  "rewind.completed": (context) => {
    const { stopped_jobs: stopped, stopping_jobs: stopping } = context.event.data;
    return {
      title: `Rewind complete: ${many(stopped.length, "job")} stopped, ${stopping.length} still stopping`,
      tone: "quiet",
      state: [
        ["Jobs that had stopped", listOf(context, stopped)],
        ["Jobs still stopping", listOf(context, stopping)],
        elapsed(context, "Waited", context.state.rewinding?.since),
        timeSetting(context, "toolBlockingBudgetMs"),
      ],
      outcome:
        stopping.length === 0
          ? "No job is left to wait for, so the user gets control back."
          : "The wait is used up, so the user gets control back while the last jobs are still being stopped.",
      laws: { rewind_waits_at_most_the_budget },
    };
  },

  "input.message": (context) => ({
    title: `User: ${excerpt(context, context.event.data.message.content[0]?.text)}`,
    tone: "plain",
    state: [mailRoom(context), phaseFact(context)],
    outcome: "There is room, so the message is kept. The model gets it with the next round's request.",
    laws: { mail_is_never_lost, mail_stays_out_of_batches },
  }),

  "input.refused": (context): ExplanationParts =>
    context.event.data.cause === "too_much_mail"
      ? {
          title: "Message refused: too many are waiting",
          tone: "bad",
          state: [mailRoom(context)],
          outcome:
            "There is no room, so the sender is told to send it again later. None that waits is dropped.",
          laws: { mail_is_never_lost },
        }
      : {
          title: "Command refused: too many jobs are running",
          tone: "bad",
          state: [["Jobs running", `${sizeOf(context.state.jobs)} of at most ${MAX_JOBS}`]],
          outcome: "There is no room for another job, so the command does not run.",
          laws: { jobs_are_bounded },
        },
};
