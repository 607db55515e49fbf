// How a turn starts, waits, stops and is answered.
import { MAX_MAIL } from "../../../model/calls/mail.ts";
import { protectionStep } from "../../../model/permissions/protection.ts";
import { isStopping } from "../../../model/session/lookup.ts";
import { type Event, isNested } from "../../../model/session/schema/events.ts";
import { type SessionState, UNASSIGNED } from "../../../model/session/schema/state.ts";
import type { Phase } from "../../../model/turn/turn.ts";
import { same } from "../../law.ts";
import type { SessionRecord } from "../../session-law.ts";
import { callsMadeIn, endsTurn, settingsOf, startsRun } from "../reading.ts";
import {
  eventOf,
  has,
  hasQuestions,
  isAskedToStop,
  isAtWork,
  isAwaited,
  isKeptForAnswer,
  isOutOfTime,
  isRunningCall,
  isTheModels,
  isUnderWay,
  jobIds,
  leaves,
  listing,
  mailCount,
  restores,
  shows,
  slotAfter,
  testsFinalFiles,
} from "./facts.ts";
import { type Context, routeLaw } from "./form.ts";

const ENDED_EARLY = ["failed", "limit", "cancelled"];

const PHASE_AFTER: Partial<Record<Event["type"], Phase>> = {
  "turn.started": "ready",
  "turn.waiting": "waiting_for_jobs",
  "turn.stopping": "stopping",
  "turn.interrupted": "interrupted",
  "turn.suspended": "waiting",
  "turn.completed": "answered",
  "turn.failed": "failed",
  "turn.limited": "limit",
  "turn.cancelled": "cancelled",
  "output.message.started": "generating",
  "provider.retrying": "backing_off",
};

function phaseAfter(event: Event, { phase, calls }: SessionState): Phase {
  switch (event.type) {
    case "turn.unblocked":
    case "turn.resumed":
      if (event.type === "turn.unblocked" && phase !== "waiting") return phase;
      return Object.keys(calls).length > 0 ? "running_tools" : "ready";
    case "output.message.completed":
    case "output.message.discarded":
      if (phase !== "generating") return phase;
      return callsMadeIn(event).length > 0 ? "running_tools" : "ready";
    case "tool.completed":
      return phase === "running_tools" && !isNested(event) && Object.keys(calls).length === 1
        ? "ready"
        : phase;
    case "context.measuring":
    case "context.summarizing":
    case "tree.reading":
    case "verify.started":
      return phase === "running_tools" || phase === "stopping" ? phase : "checking";
    case "context.measured":
    case "context.summarized":
    case "tree.read":
    case "verify.completed":
      return phase === "checking" ? "ready" : phase;
    default:
      return PHASE_AFTER[event.type] ?? phase;
  }
}

export const phase_tells_what_the_turn_is_doing = routeLaw({
  says: "a session's phase follows from its events, and names the request, the task or the stop that is under way",
  otherwise: (event, { before }) =>
    restores(event) || slotAfter(event, before, "phase") === phaseAfter(event, before),
  inState(state) {
    const { phase, request, errand } = state;
    const stopsAJob = jobIds(state, (job) => isTheModels(job) && isAskedToStop(job)).length > 0;
    return (
      phase !== "ready" &&
      (state.stopping !== null) === (phase === "stopping") &&
      isStopping(state) === (phase === "stopping" || stopsAJob) &&
      (phase === "stopping" || (request !== null) === (phase === "generating" || phase === "backing_off")) &&
      (phase !== "checking" || Boolean(errand)) &&
      (Boolean(errand) || !(state.compacting || (state.ending && phase !== "stopping")))
    );
  },
});

function opensAs(record: SessionRecord, wanted: "turn.started" | "turn.resumed" | undefined): boolean {
  return same(
    record.events.filter(startsRun).map(({ type }) => type),
    wanted ? [wanted] : [],
  );
}

export const prompt_starts_or_continues_a_turn = routeLaw({
  says: "a prompt starts a turn unless one is open or interrupted, a resume continues any unfinished turn, and a message is refused only when the mail is full",
  on: {
    "turn.started": ({ data }, { input }) => "turnId" in input && input.turnId === data.turn_id,
    "turn.resumed": (_, { before, input }) =>
      input.type === "resume" ||
      (before.phase === "interrupted" && ["message", "cancel"].includes(input.type)),
    "input.message": ({ data, next }, { before, input }) =>
      mailCount(before) < MAX_MAIL &&
      same(data.images, "message" in input ? input.message?.images : undefined) &&
      same(next.mail, { [before.sequence + 1]: { kind: "message", id: data.message.id } }),
    "input.refused": ({ data }, { before, input }) =>
      input.type === "command" || (mailCount(before) >= MAX_MAIL && data.cause === "too_much_mail"),
  },
  after: {
    create: (record) => has(record, "input.message") === (record.input.message !== null),
    message(record) {
      const { before, input } = record;
      if (input.turnId === null || isUnderWay(before) || before.phase === "waiting")
        return opensAs(record, undefined);
      return opensAs(record, before.phase === "interrupted" ? "turn.resumed" : "turn.started");
    },
    resume(record) {
      const { before } = record;
      if (before.phase === "interrupted" || ENDED_EARLY.includes(before.phase))
        return opensAs(record, "turn.resumed");
      if (before.phase === "waiting") return opensAs(record, undefined) && has(record, "turn.unblocked");
      const waiting = Object.values(before.mail).find(({ kind }) => kind === "message");
      if (isUnderWay(before) || waiting?.kind !== "message") return opensAs(record, undefined);
      return eventOf(record, "turn.started")?.data.input_message_id === waiting.id;
    },
  },
});

const OF_A_RUN = ["corrections", "repeats", "timeouts", "wrappedUp", "fallback", "omitted"] as const;

function startsAfresh(event: Event, { before, config, now, record }: Context): boolean {
  const unlisted = record.events.flatMap(({ type, data }) =>
    type === "provider.unlisted" ? [[data.model, data.stand_in]] : [],
  );
  return (
    shows(event.next, { runStartedAt: now, rounds: 0, reminders: 0, warnedOfShortfall: false }) &&
    OF_A_RUN.every((slot) =>
      same<unknown>(event.next[slot], slot in before ? UNASSIGNED[slot] : undefined),
    ) &&
    same(unlisted, Object.entries(config.standIns ?? {}))
  );
}

export const each_run_starts_afresh = routeLaw({
  says: "a new or resumed run gets its whole time, rounds, reminders and first model again, and is told of each model whose price is assumed",
  on: {
    "turn.started": (event, context) =>
      startsAfresh(event, context) && shows(event.next, { iterations: 0, answer: [] }),
    "turn.resumed": startsAfresh,
  },
});

function hasWaitedForJobs({ before, config, now }: Context): boolean {
  if (jobIds(before, (job) => isAwaited(job) && hasQuestions(job)).length > 0) return false;
  return jobIds(before, isAwaited).length === 0 || now - before.waitingSince >= config.rules.jobWaitMs;
}

const owesReply = (state: SessionState): boolean => state.replyOwed || mailCount(state) > 0;

function isReadyToAnswer(context: Context): boolean {
  return !owesReply(context.before) && hasWaitedForJobs(context);
}

export const answer_waits_for_its_jobs = routeLaw({
  says: "the model is asked only while it owes a reply and has time, and its answer ends the turn once its jobs have ended or had their wait, no sooner and no later",
  on: {
    "output.message.started": ({ next }, { before, now }) =>
      owesReply(before) && !isOutOfTime(before, now) && (next.replyOwed ?? before.replyOwed),
    "turn.completed": (_, context) => isReadyToAnswer(context),
    "verify.started": ({ data }, context) =>
      data.stage === "after" ? isReadyToAnswer(context) : !context.before.verifying,
    "job.stopping": ({ data }, context) =>
      data.reason !== "verification" ||
      (isReadyToAnswer(context) && !isOutOfTime(context.before, context.now)),
    "job.restarted": ({ next }, { now }) => next.waitingSince === now,
    "turn.waiting"({ data }, context) {
      const { before, config } = context;
      const isForTests = hasWaitedForJobs(context);
      const jobs = jobIds(before, isForTests ? isTheModels : isAwaited);
      const wait_ms = isForTests ? config.rules.killGraceMs : config.rules.jobWaitMs;
      return before.phase === "ready" && shows(data, { jobs, wait_ms });
    },
  },
  inState(state, now) {
    if (state.phase !== "waiting_for_jobs") return true;
    const jobs = jobIds(state, testsFinalFiles(state) ? isTheModels : isAwaited);
    return !owesReply(state) && jobs.length > 0 && state.waitingSince <= now;
  },
});

function runningCalls({ calls }: SessionState): string[] {
  return Object.entries(calls).flatMap(([id, call]) => (isRunningCall(call) ? [id] : []));
}

const STOPPED_BY: Record<string, string | undefined> = { cancel: "cancel", close: "close", halt: "rewind" };

function isStillStopping(state: SessionState): boolean {
  const awaitsJobs =
    state.stopping?.reason !== "rewind" &&
    jobIds(state, (job) => isTheModels(job) && !job.child?.asleep).length > 0;
  return (
    awaitsJobs || Boolean(state.errand) || state.request?.sentAt != null || runningCalls(state).length > 0
  );
}

const stopsTurn = ({ after }: SessionRecord): boolean => !isAtWork(after);

export const turn_stops_when_told = routeLaw({
  says: "a cancel, a close, a rewind or the time limit stops a working turn and nothing else does, and the turn ends as soon as its work has, never before",
  on: {
    "turn.stopping"({ data, next }, context) {
      const { before, input, now } = context;
      const reason = STOPPED_BY[input.type] ?? (isOutOfTime(before, now) && "timeout");
      // Time that runs out takes no answer away which is ready to be given.
      const hasJobsToStop = testsFinalFiles(before) && jobIds(before, isTheModels).length > 0;
      const couldAnswer = before.phase === "waiting_for_jobs" && isReadyToAnswer(context) && !hasJobsToStop;
      return (
        !(reason === "timeout" && couldAnswer) &&
        shows(data, { reason, calls: runningCalls(before) }) &&
        shows(next.stopping, { reason, stop: { phase: "stopping", since: now } })
      );
    },
    "turn.killing": ({ data }, { before }) => same(data.calls, runningCalls(before)),
    "turn.interrupted": (_, { before, input }) => input.type === "open" && isAtWork(before),
  },
  otherwise: (event, { before }) =>
    !endsTurn(event) || before.phase !== "stopping" || !isStillStopping(before),
  after: {
    cancel: (record) => stopsTurn(record) && record.after.phase !== "interrupted",
    close: stopsTurn,
    halt: stopsTurn,
  },
  inState: (state) =>
    state.phase !== "stopping" ||
    (isStillStopping(state) &&
      Object.values(state.calls).every(
        (call) => isRunningCall(call) || (isKeptForAnswer(state) && call.startedAt === null),
      )),
});

export const turn_end_gives_its_totals = routeLaw({
  says: "a turn's end gives its answer, its replies, its tokens and the jobs that it leaves behind",
  on: { "output.message.completed": ({ next }, { before }) => next.iterations === before.iterations + 1 },
  otherwise(event, { before }) {
    if (!endsTurn(event)) return event.type === "turn.started" || leaves(event, before, "iterations");
    const { turnId: turn_id, iterations, answer, turnUsage: usage } = before;
    return shows(event.data, {
      turn_id,
      iterations,
      answer,
      usage,
      abandoned_jobs: listing(before, isAwaited),
    });
  },
});

export const crash_keeps_what_can_continue = routeLaw({
  says: "a crash discards the request in flight, holds back each safe call for the resume, and starts no task",
  on: {
    "output.message.discarded": ({ data }, { input, record }) =>
      input.type === "failure"
        ? shows(data, { cause: input.failure.kind, status: input.status ?? undefined, usage: input.usage })
        : data.cause === "interrupted" && record.before.request?.sentAt != null,
  },
  after: {
    open(record) {
      const { before, after } = record;
      const isSafe = (name: string) =>
        settingsOf(before).tools.some((it) => it.name === name && it.replay === "safe");
      const kept = Object.entries(before.calls).filter(
        ([, call]) => call.startedAt === null || isSafe(call.name),
      );
      const withdrawn = record.events.flatMap(({ type, data }) =>
        type === "approval.withdrawn" ? [data.tool_call_id] : [],
      );
      const isSuspending = has(record, "turn.suspended");
      const held = kept
        .filter(([, call]) => before.phase !== "stopping" || (isSuspending && call.startedAt === null))
        .map(([id, call]) => [
          id,
          { ...call, startedAt: null, ...(withdrawn.includes(id) && { approval: undefined }) },
        ]);
      return (
        has(record, "output.message.discarded") === (before.request?.sentAt != null) &&
        same(after.calls, Object.fromEntries(held)) &&
        !after.errand
      );
    },
  },
});

export const restored_files_are_reported = routeLaw({
  says: "each protected file that was put back is journaled with its step, and the model is told unless the mail is full",
  after: {
    protected(record) {
      const { before, input } = record;
      const changes = input.changes.map(({ facts, ...change }) => ({
        ...change,
        area: facts.area,
        step: protectionStep(facts),
      }));
      const mailed = mailCount(before) < MAX_MAIL;
      const event = eventOf(record, "protected.restored");
      return (
        shows(event?.data, { changes, unlisted: input.unlisted, mailed }) &&
        same(event?.next.mail, mailed ? { [before.sequence + 1]: { kind: "reminder" } } : undefined)
      );
    },
  },
});
