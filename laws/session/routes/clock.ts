// Deadlines: the session wakes at each, and acts on none early.
import { alarmsOf } from "../../../model/session/clock.ts";
import type { OpenCall, OpenNestedCall, SessionState } from "../../../model/session/schema/state.ts";
import { suiteLimitMs } from "../../../model/workspace/verify.ts";
import { same } from "../../law.ts";
import { jobIdOf, settingsOf, toolOf } from "../reading.ts";
import {
  canBecomeJob,
  has,
  isAskedToStop,
  isAtWork,
  isTheModels,
  jobIds,
  shows,
  testsFinalFiles,
} from "./facts.ts";
import { type Context, routeLaw } from "./form.ts";

function toolWait(state: SessionState, call: OpenCall | OpenNestedCall | undefined) {
  const { deadlines, rules } = settingsOf(state);
  if (deadlines === undefined || call?.intent.kind !== "run" || call.startedAt === null || call.waitExpired)
    return undefined;
  if (call.intent.bounded) return { waited_for: "remote_function", limit_ms: rules.toolBlockingBudgetMs };
  if (call.name === "agents" && call.intent.children)
    return { waited_for: "subagents", limit_ms: rules.toolBlockingBudgetMs };
  const isClients = !("parent" in call) && toolOf(state, call.name)?.byClient;
  return isClients ? { waited_for: "client", limit_ms: deadlines.clientWaitMs } : undefined;
}

function testsLimit(state: SessionState): number {
  const { verify, rules } = settingsOf(state);
  return suiteLimitMs(verify?.limitMs ?? 0, rules.timeoutMs);
}

/** Each deadline that the settings promise in this state, by what it is for. */
function deadlinesIn(state: SessionState): Map<string, number> {
  const { rules, children } = settingsOf(state);
  const { phase, request, stopping, rewinding } = state;
  const timer = state.errand?.timer;
  const due = new Map<string, number>();
  if (isAtWork(state) && !state.blocked && rules.timeoutMs !== null)
    due.set("run", state.runStartedAt + rules.timeoutMs);
  if (phase === "backing_off" && request?.backoff)
    due.set("retry", request.backoff.since + request.backoff.budgetMs);
  if (state.blocked && isAtWork(state)) due.set("jobs", state.blocked.since + rules.jobWaitMs);
  else if (phase === "waiting_for_jobs") {
    const running = jobIds(state, (job) => isTheModels(job) && !isAskedToStop(job));
    if (running.length > 0 || !testsFinalFiles(state)) due.set("jobs", state.waitingSince + rules.jobWaitMs);
  }
  if (stopping?.stop.phase === "stopping") due.set("grace", stopping.stop.since + rules.killGraceMs);
  if (rewinding) due.set("rewind", rewinding.since + rules.toolBlockingBudgetMs);
  if (timer && timer.phase !== "off")
    due.set(timer.phase, timer.since + (timer.phase === "testing" ? testsLimit(state) : rules.killGraceMs));

  const calls = phase === "running_tools" ? state.calls : {};
  for (const [id, call] of Object.entries(calls)) {
    if (call.startedAt !== null && (call.intent.kind === "jobs" || canBecomeJob(state, call)))
      due.set(`block ${id}`, call.startedAt + rules.toolBlockingBudgetMs);
  }
  for (const [id, call] of [...Object.entries(calls), ...Object.entries(state.nestedCalls ?? {})]) {
    const wait = toolWait(state, call);
    if (wait) due.set(`wait ${id}`, (call.startedAt ?? 0) + wait.limit_ms);
  }
  for (const [id, { job, blocking, startedAt, child }] of Object.entries(state.jobs)) {
    if (job.stop.phase === "stopping") due.set(`grace ${id}`, job.stop.since + rules.killGraceMs);
    if (blocking) due.set(`block ${id}`, startedAt + rules.toolBlockingBudgetMs);
    if (child && !child.asleep && !child.asking && job.stop.phase === "running")
      due.set(`stall ${id}`, child.quietSince + (children?.stallMs ?? 0));
  }
  return due;
}

function isDue(what: string, { before, input, now }: Context): boolean {
  return input.type === "clock" && (deadlinesIn(before).get(what) ?? Infinity) <= now;
}

const ascending = (times: Iterable<number>): number[] => [...times].sort((a, b) => a - b);

export const every_deadline_is_kept = routeLaw({
  says: "the session sets an alarm for each deadline of its settings and for nothing else, and one reading of the clock meets all that have passed",
  inState(state) {
    const alarms = alarmsOf(state);
    const queued = Object.keys(state.calls).filter((id) => state.calls[id]?.queued);
    return (
      same(ascending(alarms.map(({ at }) => at)), ascending(deadlinesIn(state).values())) &&
      // A cell that waits for the kernel has no work to ask for a report.
      !alarms.some(({ reads }) => queued.some((id) => jobIdOf(id) === reads))
    );
  },
  after: {
    clock({ before, input, after }) {
      const left = deadlinesIn(after);
      // A turn that only waits for its jobs may still answer.
      if (before.phase === "waiting_for_jobs" && after.phase === "checking") left.delete("run");
      return [...deadlinesIn(before)].every(([what, at]) => at > input.now || left.get(what) !== at);
    },
  },
});

export const nothing_times_out_early = routeLaw({
  says: "no retry is sent, no tool is told to stop waiting, and no tests are stopped or killed before the time has passed",
  on: {
    "output.message.started": ({ data }, context) => data.attempt === 1 || isDue("retry", context),
    "tool.wait_expired"({ data }, context) {
      const { calls, nestedCalls } = context.before;
      const { tool_call_id: id } = data;
      return (
        isDue(`wait ${id}`, context) &&
        shows(data, toolWait(context.before, calls[id] ?? nestedCalls?.[id]) ?? {})
      );
    },
    "child.progressed": ({ data }, context) => isDue(`stall ${data.job_id}`, context),
    "child.stalled": ({ data }, context) => isDue(`stall ${data.job_id}`, context),
    "verify.stopping": ({ data, next }, context) =>
      isDue("testing", context) &&
      data.limit_ms === testsLimit(context.before) &&
      same(next.errand?.timer, { phase: "stopping_tests", since: context.now }),
    "verify.killing": (_, context) => isDue("stopping_tests", context),
    "processes.killing": (_, context) => isDue("stopping_processes", context),
  },
});

export const tests_get_their_whole_time = routeLaw({
  says: "the tests' time starts when they do, after the background processes have had their grace period",
  on: {
    "verify.started"({ data, next }, { before, config, now }) {
      const timer = config.deadlines && !data.stops_processes ? { phase: "testing", since: now } : undefined;
      return data.limit_ms === testsLimit(before) && shows(next.errand, { since: now, timer });
    },
    "verify.completed": ({ data }, { before, now }) =>
      shows(data, { limit_ms: testsLimit(before), duration_ms: now - (before.errand?.since ?? 0) }),
    "processes.stopping": ({ next }, { now }) =>
      same(next.errand?.timer, { phase: "stopping_processes", since: now }),
    "processes.stopped"({ data, next }, { before, input, now }) {
      const follow =
        input.type === "processes_stopped" && input.testsFollow && before.errand?.kind === "verify";
      return (
        data.tests_follow === follow &&
        same(next.errand?.timer, { phase: follow ? "testing" : "off", since: now })
      );
    },
  },
  after: {
    stop_processes: (record) => has(record, "processes.stopping") === Boolean(record.before.errand),
    processes_stopped: (record) => has(record, "processes.stopped") === Boolean(record.before.errand),
  },
});
