// The guards against a model that repeats itself, and the advice to finish before a limit.
import { usedOf } from "../../../model/limits/budget.ts";
import type { DataOf } from "../../../model/session/schema/events.ts";
import type { TextRef, WorkResult } from "../../../model/session/schema/facts.ts";
import { NO_REPEATS, type RepeatState } from "../../../model/session/schema/progress.ts";
import type { Meter } from "../../../model/session/schema/reasons.ts";
import type { OpenCall, OpenJob } from "../../../model/session/schema/state.ts";
import {
  countRepeat,
  isNearLastRound,
  isNearLimit,
  repeatsAfter,
  repeatVerdict,
} from "../../../model/turn/progress.ts";
import { same } from "../../law.ts";
import { callIdOf, toolOf } from "../reading.ts";
import { jobIds, shows } from "./facts.ts";
import { type Context, routeLaw } from "./form.ts";
import { allowanceAt, budgetsAt } from "./spending.ts";

const prints = new Map<string, number>();

/** Journals hold these numbers, so they may never be worked out in another way. */
function printOf(parts: unknown[]): number {
  const key = parts.join(" ");
  if (!prints.has(key))
    prints.set(
      key,
      [...key].reduce((sum, letter) => (sum * 131 + letter.charCodeAt(0)) % 35_184_372_088_777, 0),
    );
  return prints.get(key) as number;
}

const callPrint = (work: OpenCall | OpenJob): number => printOf([work.name, work.arguments.$text]);
const hashes = (texts: (TextRef | undefined)[]) => texts.map((text) => text?.$text);

function resultPrint(
  work: OpenCall | OpenJob,
  result: WorkResult,
  { status, cause, job_id }: Partial<DataOf<"tool.completed">>,
  fingerprint: string | undefined,
): number {
  const { output, exit_code } = result;
  const images = hashes((result.images ?? []).map(({ base64 }) => base64));
  const content = fingerprint
    ? [fingerprint, exit_code, output.dropped_bytes, ...images]
    : [
        ...hashes([result.text, result.error]),
        exit_code,
        output.produced_bytes,
        job_id,
        ...images,
        ...hashes(result.diagnostics ?? []),
      ];
  return printOf([callPrint(work), status, cause, ...content]);
}

function recounted(
  earlier: RepeatState | undefined,
  count: (echoes: RepeatState["echoes"]) => RepeatState["echoes"],
): RepeatState {
  const { echoes, warnedAt } = earlier ?? NO_REPEATS;
  const later = count(echoes);
  return {
    echoes: later,
    warnedAt: later.some(({ times }) => times >= (warnedAt ?? Infinity)) ? warnedAt : null,
  };
}

/** Waiting for a job, the kernel or a subagent takes time, and is what the model should do. */
function isWaiting(
  { intent }: OpenCall,
  data: DataOf<"tool.completed">,
  { before, config }: Context,
): boolean {
  if (data.cause === "kernel_busy" || (config.judgesJobsAtEnd && data.job_status !== undefined)) return true;
  if (intent.kind === "jobs") return data.status === "detached";
  const hasSubagents = jobIds(before, ({ child }) => child !== undefined).length > 0;
  return intent.kind === "run" && intent.children === "awaits" && data.success !== false && hasSubagents;
}

const UNCOUNTED = { repeats: undefined, timeouts: undefined };

function countsAfterCall(data: DataOf<"tool.completed">, context: Context): Record<string, unknown> {
  const { before, config, input } = context;
  const call = before.calls[data.tool_call_id];
  if (!config.progress || call === undefined || isWaiting(call, data, context)) return UNCOUNTED;
  if (data.status === "detached")
    return {
      ...UNCOUNTED,
      timeouts: recounted(before.timeouts, (echoes) => countRepeat(echoes, callPrint(call))),
    };
  const fingerprint =
    input.type === "end" && callIdOf(input.work) === data.tool_call_id ? input.fingerprint : undefined;
  const tool = toolOf(before, call.name);
  const isEdit =
    data.success &&
    call.intent.kind === "run" &&
    !call.intent.children &&
    tool &&
    !tool.readOnly &&
    !tool.detaches;
  return {
    repeats: recounted(before.repeats, (echoes) =>
      repeatsAfter(echoes, resultPrint(call, data, data, fingerprint)),
    ),
    timeouts: isEdit && before.timeouts?.echoes.length ? NO_REPEATS : undefined,
  };
}

function countsAfterJob(
  data: DataOf<"job.ended">,
  { before, config, input }: Context,
): Record<string, unknown> {
  if (data.status === "lost" || data.status === "cancelled") return UNCOUNTED;
  const job = before.jobs[data.job_id] as OpenJob;
  const timeouts =
    before.timeouts &&
    recounted(before.timeouts, (echoes) => echoes.filter(({ print }) => print !== callPrint(job)));
  if (data.success || !config.progress || !config.judgesJobsAtEnd || job.owner === "user")
    return { timeouts, repeats: before.repeats && NO_REPEATS };
  const print = resultPrint(job, data, {}, input.type === "end" ? input.fingerprint : undefined);
  return { timeouts, repeats: recounted(before.repeats, (echoes) => repeatsAfter(echoes, print)) };
}

export const repeats_are_counted_by_call_and_result = routeLaw({
  says: "the same call with the same result counts as a repeat, and one that outlasts its budget as a timeout; waiting never counts, and an edit or a job's success clears the count",
  restates: true,
  on: {
    "tool.completed": ({ data, next }, context) => shows(next, countsAfterCall(data, context)),
    "job.ended": ({ data, next }, context) => shows(next, countsAfterJob(data, context)),
  },
});

const GUARDS = [
  ["repeats", "maxRepeats"],
  ["timeouts", "maxTimeouts"],
] as const;

/** The first guard that calls for a warning or a stop. */
export function trippedGuard({ before, config }: Context) {
  for (const [slot, name] of GUARDS) {
    const [counts, limit] = [before[slot], config.progress?.[slot]];
    if (!counts || !limit) continue;
    const used = counts.echoes.reduce((most, { times }) => Math.max(most, times), 0);
    const verdict = repeatVerdict(limit, used, counts.warnedAt);
    if (verdict !== "go_on")
      return { slot, verdict, meter: { name, used, limit, unit: "calls" } satisfies Meter };
  }
  return undefined;
}

export const circling_model_is_warned_then_stopped = routeLaw({
  says: "no round starts for a model that has reached a limit of repeats without a warning, or has kept on after one",
  on: {
    "output.message.started": ({ data }, context) => data.attempt > 1 || trippedGuard(context) === undefined,
    "input.advice"({ data, next }, context) {
      if (data.kind !== "going_in_circles") return true;
      const guard = trippedGuard(context);
      if (guard?.verdict !== "warn") return false;
      return (
        same(data.meter, guard.meter) &&
        shows(next[guard.slot], { ...context.before[guard.slot], warnedAt: guard.meter.used })
      );
    },
  },
});

function nearestLimit(context: Context): Meter | undefined {
  const { before, config, now } = context;
  const { maxRounds, timeoutMs } = config.rules;
  if (isNearLastRound(before.rounds, maxRounds))
    return { name: "maxRounds", used: before.rounds, limit: maxRounds, unit: "rounds" };
  const allowance = allowanceAt(context);
  const meters: (Meter | false)[] = [
    !!timeoutMs && { name: "timeoutMs", used: now - before.runStartedAt, limit: timeoutMs, unit: "ms" },
    !!allowance && {
      name: "maxSpendUsd",
      used: allowance.spent.usd,
      limit: allowance.limit.usd,
      unit: "usd",
    },
    ...budgetsAt(context).map(
      (budget): Meter => ({
        name: budget.softLimit === null ? "limit" : "softLimit",
        used: usedOf(budget),
        limit: budget.softLimit ?? budget.limit,
        unit: budget.currency,
        budget_id: budget.id,
      }),
    ),
  ];
  return meters.find((meter): meter is Meter => meter && isNearLimit(meter.used, meter.limit));
}

export const wrap_up_names_the_limit_that_is_near = routeLaw({
  says: "under the guards, a run near the end of its rounds, time, dollars or budget is told which, with both numbers, before its next round",
  on: {
    "input.advice": ({ data }, context) =>
      data.kind !== "wrap_up" ||
      (context.config.progress !== undefined && same(data.meter, nearestLimit(context))),
    "output.message.started": ({ data }, context) =>
      data.attempt > 1 ||
      !context.config.progress ||
      context.before.wrappedUp === true ||
      !nearestLimit(context),
  },
});
