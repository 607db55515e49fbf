// How a job starts, is stopped and ends, and what the jobs tool answers.
import { MAX_JOBS } from "../../../model/calls/batch.ts";
import { MAX_MAIL } from "../../../model/calls/mail.ts";
import { NO_USAGE } from "../../../model/common/usage.ts";
import type { DataOf, EventOf } from "../../../model/session/schema/events.ts";
import type { Intent, WorkEnd } from "../../../model/session/schema/facts.ts";
import type { OpenCall, OpenJob, SessionState } from "../../../model/session/schema/state.ts";
import { same } from "../../law.ts";
import type { SessionRecord } from "../../session-law.ts";
import { policyVerdict } from "../policy.ts";
import { isRerunStopped } from "../policy-monitor.ts";
import { callIdOf, jobIdOf, toolOf } from "../reading.ts";
import {
  earlierEvents,
  endOfWork,
  eventOf,
  has,
  hasBlockedLongEnough,
  isAskedToStop,
  isAwaited,
  isSuspended,
  isTheModels,
  isUnderWay,
  jobIds,
  listing,
  mailCount,
  shows,
  testsFinalFiles,
} from "./facts.ts";
import { type Context, routeLaw } from "./form.ts";

type JobsIntent = Extract<Intent, { kind: "jobs" }>;

const refersTo = ({ job }: JobsIntent, id: string): boolean => job === null || job === id;

function sourceOf(id: string, { input, now, record }: Context): Partial<OpenJob> {
  if (input.type === "command")
    return { owner: "user", name: "bash", arguments: input.arguments, startedAt: now, blocking: true };
  const ofModel = { owner: "model", blocking: false } as const;
  if (input.type === "assign") {
    const child = { id: input.child_id, quietSince: now, stalled: false, asleep: false };
    return { ...ofModel, name: "spawn_agent", arguments: input.label, startedAt: now, child };
  }
  const call = record.before.calls[callIdOf(id)];
  return {
    ...ofModel,
    name: call?.name,
    arguments: call?.arguments,
    startedAt: call?.startedAt ?? undefined,
  };
}

export const slow_work_continues_as_a_job = routeLaw({
  says: "a detached call continues as the model's job, and a user's command is a job unless there are too many already",
  on: {
    "job.started": ({ data, next }, context) =>
      shows(next.jobs?.[data.job_id], {
        ...sourceOf(data.job_id, context),
        sequence: context.before.sequence + 1,
        dismissed: false,
      }),
    "tool.completed": ({ data }, { before, record }) =>
      data.status !== "detached" ||
      before.calls[data.tool_call_id]?.intent.kind === "jobs" ||
      (data.job_id === jobIdOf(data.tool_call_id) &&
        record.events.some((it) => it.type === "job.started" && it.data.job_id === data.job_id)),
    "job.detached"({ data, next }, { before, now }) {
      const job = before.jobs[data.job_id] as OpenJob;
      const released = { ...job, blocking: false };
      return (
        job.blocking &&
        hasBlockedLongEnough(before, job.startedAt, now) &&
        same(next.jobs?.[data.job_id], released)
      );
    },
    "job.ended"({ data }, { before, now }) {
      const job = before.jobs[data.job_id] as OpenJob;
      return data.status === "lost" || !job.blocking || !hasBlockedLongEnough(before, job.startedAt, now);
    },
  },
  after: {
    command: (record) =>
      Object.keys(record.before.jobs).length < MAX_JOBS
        ? record.input.job in record.after.jobs
        : same(eventOf(record, "input.refused")?.data, { id: record.input.job, cause: "too_many_jobs" }),
  },
});

function isStopWanted({ job_id: id, reason }: DataOf<"job.stopping">, context: Context): boolean {
  const { before, input, record } = context;
  const job = before.jobs[id] as OpenJob;
  switch (reason) {
    case "cancel":
      return input.type === "stop_job" ? input.job === id : input.type === "cancel" && isTheModels(job);
    case "close":
      return input.type === "close" && !isSuspended(job);
    case "timeout":
      return isTheModels(job) && before.stopping?.reason === "timeout";
    case "rewind":
      if (input.type === "leave") return job.sequence > input.committedThrough;
      return input.type === "rewind" && job.sequence > input.past.committedThrough;
    case "stalled":
      return job.child?.stalled === true;
    case "verification":
      return isTheModels(job) && testsFinalFiles(before) && !before.replyOwed && isUnderWay(before);
    case "model":
      if (input.type === "dismiss") return job.child?.id === input.child_id;
      return (
        has(record, "tool.started") &&
        Object.values(before.calls).some(
          ({ intent, startedAt }) =>
            startedAt !== null &&
            intent.kind === "jobs" &&
            intent.action === "cancel" &&
            refersTo(intent, id),
        )
      );
  }
}

export const job_is_stopped_only_on_request = routeLaw({
  says: "a job is asked to stop once, and only by whoever its event names; a user's command outlives a cancel and a timeout",
  on: {
    "job.stopping"({ data, next }, context) {
      const job = context.before.jobs[data.job_id] as OpenJob;
      const stop = { phase: "stopping", since: context.now } as const;
      // A model that cancels a command wants no more word of it, but a subagent hands its work back.
      const dismissed = job.dismissed || (data.reason === "model" && !job.child);
      const stopped = { ...job, dismissed, job: { ...job.job, stop } };
      return !isAskedToStop(job) && isStopWanted(data, context) && same(next.jobs?.[data.job_id], stopped);
    },
  },
});

function stopsAll({ after }: SessionRecord, wanted: (job: OpenJob) => boolean): boolean {
  return jobIds(after, (job) => wanted(job) && !isAskedToStop(job)).length === 0;
}

export const close_leaves_nothing_running = routeLaw({
  says: "a close asks every running job and command to stop, a cancel or a timeout every job of the model's, and stopping one job stops it",
  after: {
    close: (record) => stopsAll(record, (job) => !isSuspended(job)),
    cancel: (record) => stopsAll(record, isTheModels),
    stop_job: (record) => stopsAll(record, (job) => job === record.after.jobs[record.input.job]),
    dismiss: (record) => stopsAll(record, ({ child }) => child?.id === record.input.child_id),
  },
  inState: (state) =>
    Object.values(state.jobs).every((job) => {
      if (isAskedToStop(job)) return !job.interrupted;
      const stopsJobs = state.stopping !== null && state.stopping.reason !== "rewind";
      return !job.child?.stalled && !(stopsJobs && isTheModels(job) && !isSuspended(job));
    }),
});

function statusOf(job: OpenJob, end: WorkEnd | undefined): string {
  if (end === undefined) return "lost";
  if (end.kind === "returned") return "finished";
  return isAskedToStop(job) ? "cancelled" : "failed";
}

function isTakenByCall(id: string, { before, now }: Context): boolean {
  return Object.values(before.calls).some(
    ({ intent, startedAt }) =>
      intent.kind === "jobs" &&
      refersTo(intent, id) &&
      startedAt !== null &&
      !hasBlockedLongEnough(before, startedAt, now),
  );
}

export const job_end_says_how_it_ended = routeLaw({
  says: "a job's end gives its true status, it is lost only to a crash, and it is mailed unless a call takes it or nobody wants it",
  on: {
    "job.ended"({ data, next }, context) {
      const { before, input, now } = context;
      const { job_id: id, status } = data;
      const job = before.jobs[id] as OpenJob;
      const end =
        (input.type === "end" || input.type === "report") && input.work === id
          ? endOfWork(before, input).end
          : undefined;
      const hasRoom = isTheModels(job) || mailCount(before) < MAX_MAIL;
      const mailed = hasRoom && !job.dismissed && !isTakenByCall(id, context);
      const message = next.mail?.[before.sequence + 1];
      return (
        (end !== undefined || input.type === "open" || job.interrupted === true) &&
        shows(data, {
          status: statusOf(job, end),
          success: end?.kind === "returned" && !end.exitCode,
          duration_ms: now - job.startedAt,
          mailed,
        }) &&
        (mailed ? shows(message, { kind: "job", id, name: job.name, status }) : next.mail === undefined)
      );
    },
  },
});

function mayRunAgain(state: SessionState, job: OpenJob): boolean {
  const tool = toolOf(state, job.name);
  if (tool?.replay !== "safe" || !isAwaited(job) || isAskedToStop(job) || job.child) return false;
  return policyVerdict(state, tool, { kind: "run", narrowTo: job.narrowTo }) === "admitted";
}

export const rerun_is_judged_by_todays_settings = routeLaw({
  says: "after a crash a job runs again, from nothing and only once its turn continues, exactly if it is wanted, safe and still allowed",
  on: {
    "job.interrupted"({ data }, { before, input }) {
      const job = before.jobs[data.job_id] as OpenJob;
      return (
        input.type === "open" && input.rerunsJobs === true && !job.interrupted && mayRunAgain(before, job)
      );
    },
    "job.restarted"({ data, next }, { before, input, now }) {
      const fresh = { interrupted: undefined, startedAt: now, charged: NO_USAGE };
      const isAllowed = mayRunAgain(before, before.jobs[data.job_id] as OpenJob);
      return (
        isAllowed && input.type !== "open" && isUnderWay(before) && shows(next.jobs?.[data.job_id], fresh)
      );
    },
    "job.ended"({ data }, { before, input, record }) {
      const job = before.jobs[data.job_id] as OpenJob;
      if (data.status !== "lost") return true;
      const mustRun = mayRunAgain(before, job) && !isRerunStopped(data.job_id, before, record);
      if (input.type === "open") return !job.interrupted && !(input.rerunsJobs && mustRun);
      return isAskedToStop(job) || (isUnderWay(before) && !mustRun);
    },
  },
});

function mailedEnd({ mail }: SessionState, intent: JobsIntent) {
  return Object.values(mail).find((message) => message.kind === "job" && refersTo(intent, message.id));
}

function targetOf({ jobs }: SessionState, intent: JobsIntent): string | undefined {
  return Object.keys(jobs).find((id) => refersTo(intent, id));
}

function handsOverEnd(
  { rule, data }: EventOf<"tool.completed">,
  intent: JobsIntent,
  context: Context,
): boolean {
  const { before, config } = context;
  const last = earlierEvents(context).at(-1);
  const waiting = mailedEnd(before, intent);
  const ended = last?.type === "job.ended" && !last.data.mailed ? last.data : undefined;
  const end = ended
    ? { id: ended.job_id, name: ended.tool_name, status: ended.status, result: ended }
    : waiting?.kind === "job" && waiting;
  if (!end || !refersTo(intent, end.id) || intent.action === "list") return false;
  // A cancel that finds its job running stops it, whatever else has ended.
  if (!ended && intent.action === "cancel" && targetOf(before, intent) !== undefined) return false;
  const { output, text, exit_code } = end.result;
  const fails =
    config.judgesJobsAtEnd && intent.action === "wait" && (end.status !== "finished" || !!exit_code);
  const job = { job_id: end.id, job_tool: end.name, job_status: end.status };
  return (
    rule === "wait" && shows(data, { ...job, output, text, exit_code, status: "finished", success: !fails })
  );
}

function ownAnswer(state: SessionState, intent: JobsIntent): Record<string, unknown> | null {
  if (intent.action === "list") return { status: "finished", success: true, cause: undefined };
  const failed = { status: "failed", success: false };
  if (intent.action === "cancel" && intent.job === null && Object.keys(state.jobs).length > 1)
    return { ...failed, cause: "job_not_named" };
  return targetOf(state, intent) || mailedEnd(state, intent) ? null : { ...failed, cause: "no_such_job" };
}

function waitsForAJob(state: SessionState, { intent, startedAt }: OpenCall, now: number): boolean {
  if (intent.kind !== "jobs" || startedAt === null || hasBlockedLongEnough(state, startedAt, now))
    return true;
  const job = state.jobs[targetOf(state, intent) ?? ""];
  if (job === undefined || intent.action === "list") return false;
  return intent.action === "cancel" ? isAskedToStop(job) : mailedEnd(state, intent) === undefined;
}

export const jobs_tool_answers_truly = routeLaw({
  says: "the jobs tool lists the open jobs, never guesses which to cancel, and waits only for a job that has yet to end, whose result it then gives",
  on: {
    "tool.completed"(event, context) {
      const { before } = context;
      const { rule, data } = event;
      const intent = before.calls[data.tool_call_id]?.intent;
      if (intent?.kind !== "jobs") return data.job_status === undefined;
      if (data.job_status !== undefined) return handsOverEnd(event, intent, context);
      const jobs = listing(before);
      if (rule === "job")
        return shows(data, ownAnswer(before, intent) ?? { status: null }) && same(data.jobs, jobs);
      const job_id = targetOf(before, intent);
      return (
        data.status !== "detached" || shows(data, { jobs, job_id, job_tool: before.jobs[job_id ?? ""]?.name })
      );
    },
    "job.stopping": ({ data }, { before, input }) =>
      data.reason !== "model" ||
      input.type === "dismiss" ||
      Object.values(before.calls).some(({ intent }) => intent.kind === "jobs" && !ownAnswer(before, intent)),
  },
  inState: (state, now) => Object.values(state.calls).every((call) => waitsForAJob(state, call, now)),
});

export const collected_reports_leave_the_mail = routeLaw({
  says: "a call that returns its subagents' reports takes exactly those from the mail",
  on: {
    "tool.completed"({ data, next }, { before, input }) {
      if (data.job_status !== undefined)
        return next.mail === undefined || Object.keys(next.mail).length === 1;
      const isOwnEnd = input.type === "end" && callIdOf(input.work) === data.tool_call_id;
      const claimed = (isOwnEnd && input.report.collected) || [];
      const taken = Object.values(before.mail).flatMap((it) =>
        it.kind === "job" && claimed.includes(it.id) ? [it.id] : [],
      );
      if (taken.length === 0) return data.collected === undefined && next.mail === undefined;
      return same(data.collected, taken) && Object.keys(next.mail ?? {}).length === taken.length;
    },
  },
});
