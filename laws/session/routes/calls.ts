// When a call starts, and why it settles.
import { MAX_JOBS, MAX_PARALLEL_CALLS } from "../../../model/calls/batch.ts";
import { mountVerdict } from "../../../model/permissions/mount.ts";
import { networkVerdict } from "../../../model/permissions/network.ts";
import { pathVerdict } from "../../../model/permissions/path.ts";
import { protectedWriteVerdict } from "../../../model/permissions/protection.ts";
import { type EventOf, isNested } from "../../../model/session/schema/events.ts";
import type { RefusalFacts, WorkEnd } from "../../../model/session/schema/facts.ts";
import type { OpenCall, SessionState } from "../../../model/session/schema/state.ts";
import { same } from "../../law.ts";
import { policyVerdict } from "../policy.ts";
import { callIdOf, jobIdOf, toolOf } from "../reading.ts";
import {
  awaitsAnswer,
  awaitsOnlyQuestions,
  canBecomeJob,
  endOfWork,
  eventOf,
  flag,
  has,
  hasBlockedLongEnough,
  holdsKernel,
  isAskedToStop,
  isRunningCall,
  jobIds,
  listing,
  shows,
  slotsInUse,
} from "./facts.ts";
import { type Context, routeLaw } from "./form.ts";

function isNextInBatch(state: SessionState, id: string): boolean {
  const ids = Object.keys(state.calls);
  const group = ids.slice(0, ids.indexOf(id) + 1);
  const reads = (other: string) => toolOf(state, state.calls[other]?.name ?? "")?.readOnly;
  return group.length === 1 || (group.length <= MAX_PARALLEL_CALLS && group.every(reads));
}

function canRun(state: SessionState, { name, intent, attempts }: OpenCall): boolean {
  const tool = toolOf(state, name);
  if (tool === undefined || intent.kind === "malformed") return false;
  return (attempts === 0 || tool.replay === "safe") && policyVerdict(state, tool, intent) === "admitted";
}

const kernelIsTaken = (state: SessionState): boolean =>
  jobIds(state, (job) => holdsKernel(state, job)).length > 0;

export const calls_start_in_order = routeLaw({
  says: "reads of one batch run together, any other call runs alone and in its order, and no call waits longer than that or a question requires",
  on: {
    "tool.started"(event, { before, now }) {
      const { data, next } = event;
      const { id, name } = data.tool_call;
      if (isNested(event)) return !data.rerun && next.nestedCalls?.[id]?.startedAt === now;
      const call = before.calls[id];
      if (call?.startedAt !== null || before.phase !== "running_tools" || before.errand) return false;
      const hasRoom = !toolOf(before, name)?.detaches || slotsInUse(before) < MAX_JOBS;
      const started = {
        ...call,
        attempts: call.attempts + 1,
        startedAt: now,
        waitExpired: undefined,
        approval: undefined,
        approved: flag(call.approval),
      };
      return hasRoom && canRun(before, call) && isNextInBatch(before, id) && shows(next.calls?.[id], started);
    },
  },
  inState: (state) =>
    state.phase !== "running_tools" ||
    Boolean(state.errand) ||
    Object.entries(state.calls).every(
      ([id, call]) =>
        call.startedAt !== null ||
        awaitsAnswer(call) ||
        awaitsOnlyQuestions(state, call) ||
        (canRun(state, call) && !isNextInBatch(state, id)),
    ),
});

export const kernel_runs_one_cell = routeLaw({
  says: "a cell waits exactly while an earlier one holds the kernel as a job",
  on: {
    "tool.started": (event, { before }) =>
      event.data.queued === flag(holdsKernel(before, event.data.tool_call) && kernelIsTaken(before)),
    "job.ended": ({ next }, { before }) =>
      Object.keys(next.calls ?? {}).every((id) => before.calls[id]?.queued === true),
  },
  inState: (state) =>
    Object.values(state.calls).every(
      (call) =>
        call.startedAt === null ||
        Boolean(call.queued) === (holdsKernel(state, call) && kernelIsTaken(state)),
    ),
});

export const client_is_asked_only_for_its_tools = routeLaw({
  says: "a client is asked only for calls of its own tools, and never for none",
  on: {
    "tool.call_requested": ({ data }, { before }) =>
      data.tool_calls.length > 0 && data.tool_calls.every(({ name }) => toolOf(before, name)?.byClient),
  },
});

function barrierVerdict(facts: RefusalFacts): string {
  switch (facts.rule) {
    case "path":
      return pathVerdict(facts.access, facts.place);
    case "mount":
      return mountVerdict(facts.access, facts.granted);
    case "network":
      return networkVerdict(facts.hop);
    case "protection":
      return protectedWriteVerdict(facts.area);
  }
}

/** The rule, the status, the success and the cause. */
type Outcome = [string, string, boolean | null, string?];

function outcomeOfEnd(end: WorkEnd, wasAskedToStop: boolean): Outcome {
  if (end.kind === "returned") return ["tool-call", "finished", !end.exitCode];
  const verdict = end.barrier ? barrierVerdict(end.barrier) : "allowed";
  if (end.barrier && !["allowed", "resolve", "connect"].includes(verdict))
    return [end.barrier.rule, "refused", false, verdict];
  return ["tool-call", wasAskedToStop ? "cancelled" : "failed", false];
}

const INTERRUPTED: Outcome = ["tool-call", "interrupted", false];

function outcomeOfHeldCall(call: OpenCall, { before }: Context): Outcome | null {
  if (call.approval?.answer?.approved === false) return ["approval", "refused", false, "law"];
  const tool = toolOf(before, call.name);
  if (tool === undefined) return ["batch", "failed", false, "unknown_tool"];
  if (call.intent.kind === "malformed") return ["batch", "failed", false, "malformed_arguments"];
  if (call.attempts > 0 && tool.replay !== "safe") return INTERRUPTED;
  const verdict = policyVerdict(before, tool, call.intent);
  if (verdict !== "admitted") return ["admission", "refused", false, verdict];
  return tool.detaches && slotsInUse(before) >= MAX_JOBS ? ["batch", "busy", false, "too_many_jobs"] : null;
}

/** Null if nothing has happened that could settle it. */
function outcomeOf(id: string, call: OpenCall, context: Context): Outcome | null {
  const { before, config, input, now } = context;
  const isStopping = before.phase === "stopping";
  if (input.type === "rewind" || input.type === "fork") return ["rewind", "interrupted", false, "rewound"];
  if (input.type === "open" && call.startedAt !== null) return INTERRUPTED;
  if (isStopping && !isRunningCall(call))
    return ["stop", "cancelled", false, call.attempts === 0 || call.queued ? "not_started" : undefined];
  if (call.startedAt === null) return outcomeOfHeldCall(call, context);

  const isOverdue = !isStopping && hasBlockedLongEnough(before, call.startedAt, now);
  const hasEnded = input.type === "end" && callIdOf(input.work) === id;
  if (isOverdue && call.queued) return ["cell", "busy", false, "kernel_busy"];
  if (isOverdue && (call.intent.kind === "jobs" || canBecomeJob(before, call)))
    return hasEnded || input.type === "clock"
      ? ["wait", "detached", config.judgesJobsAtEnd ? null : true]
      : null;
  return hasEnded ? outcomeOfEnd(endOfWork(before, input).end, isStopping) : null;
}

function outcomeOfNested({ data }: EventOf<"tool.completed">, { before, input }: Context): Outcome | null {
  if (input.type === "open") return INTERRUPTED;
  if (input.type === "nested_call")
    return [data.cause === "law" ? "verdict" : "admission", "refused", false, data.cause];
  if (input.type !== "end" || callIdOf(input.work) !== data.tool_call_id) return null;
  const cell = before.jobs[jobIdOf(data.parent_call_id ?? "")];
  return outcomeOfEnd(
    endOfWork(before, input).end,
    before.phase === "stopping" || (cell !== undefined && isAskedToStop(cell)),
  );
}

/** The jobs tool's own answers have a law of their own. */
function isAnswerOfJobsTool({ rule, data }: EventOf<"tool.completed">, call: OpenCall | undefined): boolean {
  return call?.intent.kind === "jobs" && (rule === "job" || data.job_status !== undefined);
}

function waitedInVain(
  { rule, data }: EventOf<"tool.completed">,
  call: OpenCall | undefined,
  { input }: Context,
): boolean {
  const facts = input.type === "tree" ? input.checkpoint : undefined;
  if (facts === undefined || !("error" in facts) || call?.startedAt !== null) return false;
  return rule === "checkpoint" && shows(data, { status: "failed", success: false, error: facts.error });
}

export const call_settles_for_a_true_reason = routeLaw({
  says: "a call's status, success and cause say what happened to it: only work that returned without an error is a success",
  on: {
    "tool.completed"(event, context) {
      const { rule, data } = event;
      const call = context.before.calls[data.tool_call_id];
      if (isAnswerOfJobsTool(event, call)) return true;
      // The laws about policies say when one refuses.
      if (rule === "verdict" && call?.startedAt === null && context.config.policies)
        return shows(data, { status: "refused", success: false, cause: "law" });
      if (data.cause === "no_checkpoint") return waitedInVain(event, call, context);
      const outcome = call ? outcomeOf(data.tool_call_id, call, context) : outcomeOfNested(event, context);
      const [wantedRule, status, success, cause] = outcome ?? [];
      return rule === wantedRule && shows(data, { status, success, cause });
    },
  },
});

export const refusal_says_what_to_change = routeLaw({
  says: "a call that does not run names the tools on offer, the limit of nesting, the denying pattern or the jobs in its way, and each result gives its true duration",
  on: {
    "tool.completed"({ data, next }, { before, config, input, now }) {
      const { tool_call_id: id, cause } = data;
      const call = before.calls[id] ?? before.nestedCalls?.[id];
      const intent = input.type === "nested_call" && call === undefined ? input.intent : call?.intent;
      return (
        shows(data, {
          duration_ms: now - (call?.startedAt ?? now),
          offered_tools: cause === "unknown_tool" ? config.offered : undefined,
          max_nesting:
            cause === "malformed_arguments" && intent?.kind === "malformed" ? intent.maxNesting : undefined,
          denied_by: cause === "command_denied" && intent?.kind === "run" ? intent.deniedBy : undefined,
        }) &&
        same(next.nestedCalls, before.nestedCalls?.[id] && { [id]: null }) &&
        (cause !== "kernel_busy" ||
          same(
            data.jobs,
            listing(before, (job) => holdsKernel(before, job)),
          ))
      );
    },
  },
});

export const memory_is_written_only_by_running_work = routeLaw({
  says: "a write to a memory is taken exactly when its work is running and the memory is mounted for writing",
  after: {
    remember(record) {
      const { before, input } = record;
      const call = callIdOf(input.work);
      const isRunning =
        input.work in before.jobs ||
        call in (before.nestedCalls ?? {}) ||
        before.calls[call]?.startedAt != null;
      const mount = before.config?.mounts?.find(({ memory }) => memory === input.write.memory_id);
      if (!isRunning || mount?.access !== "read_write") return !has(record, "memory.written");
      return same(eventOf(record, "memory.written")?.data, { tool_call_id: call, ...input.write });
    },
  },
});
