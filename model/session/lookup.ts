// Questions about a state, shared by the routes and by the engine.
import { type Cap, isRunning } from "../calls/job.ts";
import type { Wait } from "../calls/wait.ts";
import { limitsFor, NO_OWN_TRUNCATION } from "../output/truncation.ts";
import { MAX_WINDOW_BYTES, type OutputLimits } from "../output/window.ts";
import type { Config } from "./schema/config.ts";
import type { JobSummary, ToolTraits } from "./schema/facts.ts";
import {
  type ConversationState,
  type Next,
  type OpenCall,
  type OpenJob,
  type OpenNestedCall,
  type OptionalSlots,
  type SessionState,
  UNASSIGNED,
} from "./schema/state.ts";

export function configOf(state: SessionState): Config {
  if (state.config === null) throw new Error("the session has not been created");
  return state.config;
}

export function conversationOf(state: SessionState): ConversationState {
  const {
    sequence: _,
    config: _config,
    usage: _usage,
    jobs: _jobs,
    nestedCalls: _nestedCalls,
    rewinding: _rewinding,
    windows: _windows,
    standings: _standings,
    spent: _spent,
    grantedAt: _grantedAt,
    checkpoint: _checkpoint,
    policyPast: _policyPast,
    watchedCalls: _watchedCalls,
    uncounted: _uncounted,
    ...conversation
  } = state;
  return conversation;
}

/** Resets these slots to their initial values, if the session has them at all. */
export function resetSlots(state: Partial<OptionalSlots>, slots: readonly (keyof OptionalSlots)[]): Next {
  return Object.fromEntries(slots.filter((slot) => slot in state).map((slot) => [slot, UNASSIGNED[slot]]));
}

/** The current model: the session's own, or one of its fallbacks. */
export function modelOf(state: SessionState): string {
  const { model, fallbacks = [] } = configOf(state);
  return fallbacks[(state.fallback ?? 0) - 1] ?? model;
}

/** Adds all pending messages to the conversation. The model then owes a reply. */
export function deliveryOf({ mail }: SessionState): { delivered: number[]; next: Next } {
  const keys = Object.keys(mail);
  const emptied = keys.length > 0 && { mail: Object.fromEntries(keys.map((key) => [key, null])) };
  return { delivered: keys.map(Number), next: { replyOwed: true, ...emptied } };
}

/** The pending messages that report the ends of these jobs. */
export function pendingJobEnds(
  { mail }: SessionState,
  jobs: readonly string[],
): { key: string; job: string }[] {
  return Object.entries(mail).flatMap(([key, message]) =>
    message.kind === "job" && jobs.includes(message.id) ? [{ key, job: message.id }] : [],
  );
}

export function traitsOf(config: Config, name: string): ToolTraits | undefined {
  return config.tools.find((tool) => tool.name === name);
}

export function mayDetach(config: Config, call: OpenCall): boolean {
  if (call.intent.kind === "run" && call.intent.bounded) return false;
  return traitsOf(config, call.name)?.detaches ?? false;
}

/** A call and the job that it may become are one piece of work, which has the job's id. */
export function workOf(callId: string): string {
  return callId.replace(/^call_/, "job_");
}

export function callOf(workId: string): string {
  return workId.replace(/^job_/, "call_");
}

export function requestedCapOf(work: OpenCall | OpenNestedCall | OpenJob): number | null {
  if ("narrowTo" in work) return work.narrowTo;
  return work.intent.kind === "run" ? work.intent.narrowTo : null;
}

export function limitsOf(config: Config, work: OpenCall | OpenNestedCall | OpenJob): OutputLimits {
  const own = traitsOf(config, work.name)?.truncation ?? NO_OWN_TRUNCATION;
  return limitsFor(config.rules.truncation, own, requestedCapOf(work));
}

export function capOf(config: Config, work: OpenCall | OpenJob): Cap {
  const { bytes } = limitsOf(config, work);
  return bytes === MAX_WINDOW_BYTES ? null : bytes;
}

export function blockingWait(config: Config, since: number): Wait {
  return { since, budgetMs: config.rules.toolBlockingBudgetMs };
}

export function runTimeLimitOf(state: SessionState): Wait | null {
  const { timeoutMs } = configOf(state).rules;
  return timeoutMs === null || state.blocked ? null : { since: state.runStartedAt, budgetMs: timeoutMs };
}

export type StartedCall = OpenCall & { id: string; startedAt: number };

export function startedCalls(state: SessionState): StartedCall[] {
  const started: StartedCall[] = [];
  for (const [id, call] of Object.entries(state.calls)) {
    if (call.startedAt !== null) started.push({ id, ...call, startedAt: call.startedAt });
  }
  return started;
}

/** The jobs, and the running calls that could become one. */
export function jobSlotsTaken(state: SessionState): number {
  const config = configOf(state);
  return (
    Object.keys(state.jobs).length + startedCalls(state).filter((call) => mayDetach(config, call)).length
  );
}

/** The started calls whose results a client is to send. */
export function clientCalls(state: SessionState): StartedCall[] {
  return startedCalls(state).filter((call) => traitsOf(configOf(state), call.name)?.byClient);
}

/** Whether a started call has work that will report its end. */
export function hasRunningWork(call: OpenCall): boolean {
  return call.startedAt !== null && call.intent.kind === "run" && !call.queued;
}

export function jobsWhere(state: SessionState, wanted: (job: OpenJob) => boolean): string[] {
  return Object.entries(state.jobs).flatMap(([id, job]) => (wanted(job) ? [id] : []));
}

/** All jobs but those that wait, after a crash, for the turn to continue. */
export function liveJobs(state: SessionState): string[] {
  return jobsWhere(state, (job) => !job.child?.asleep && !job.interrupted);
}

export function modelJobs(state: SessionState): string[] {
  return jobsWhere(state, (job) => job.owner === "model");
}

/** Whether the turn, or a job of the model's, has been asked to stop and has yet to. */
export function isStopping(state: SessionState): boolean {
  const jobs = jobsWhere(state, (open) => open.owner === "model" && !isRunning(open.job));
  return state.phase === "stopping" || jobs.length > 0;
}

/** The jobs that an answered turn waits for. */
export function awaitedJobs(state: SessionState): string[] {
  return jobsWhere(state, (job) => job.owner === "model" && !job.dismissed);
}

export function summariesOf(state: SessionState, ids = Object.keys(state.jobs)): JobSummary[] {
  return Object.entries(state.jobs)
    .filter(([id]) => ids.includes(id))
    .map(([id, open]) => ({
      job_id: id,
      owner: open.owner,
      tool_name: open.name,
      arguments: open.arguments,
      stopping: !isRunning(open.job),
    }));
}
