// What the laws of the routes read from states and records, without any lookup of model/session/.
import type { SharedBudget } from "../../../model/session/schema/budgets.ts";
import type { Event, EventOf } from "../../../model/session/schema/events.ts";
import type { JobSummary, Report, WorkEnd } from "../../../model/session/schema/facts.ts";
import type { InputOf } from "../../../model/session/schema/inputs.ts";
import type { Next, OpenCall, OpenJob, SessionState } from "../../../model/session/schema/state.ts";
import { same } from "../../law.ts";
import type { SessionRecord } from "../../session-law.ts";
import { callIdOf, jobIdOf, settingsOf, toolOf } from "../reading.ts";
import type { Context } from "./form.ts";

/** Whether `value` has each of these fields with this content. A field that is undefined must be absent. */
export function shows(value: object | null | undefined, fields: Record<string, unknown>): boolean {
  if (!value) return false;
  for (const key in fields) if (!same((value as Record<string, unknown>)[key], fields[key])) return false;
  return true;
}

/** How the work ended. A write that was not allowed makes that an error, and one that was approved gives it back. */
export function endOfWork(
  before: SessionState,
  input: InputOf<"end" | "report">,
): { end: WorkEnd; report: Report } {
  const id = callIdOf(input.work);
  const failing = before.deniedWrites?.calls[id];
  if (failing === undefined) return input;
  const first = before.judgedCalls?.[id]?.approved.includes(failing.law) && failing.question?.ended;
  if (first) return input.end.kind === "returned" ? first : input;
  return { end: { kind: "threw", error: failing.note ?? failing.says }, report: input.report };
}

/** A flag as events carry it: true, or absent. */
export const flag = (isSet: unknown): true | undefined => (isSet ? true : undefined);

export function eventOf<Type extends Event["type"]>(
  { events }: Pick<SessionRecord, "events">,
  wanted: Type,
): EventOf<Type> | undefined {
  return events.find((event): event is EventOf<Type> => event.type === wanted);
}

export function has({ events }: Pick<SessionRecord, "events">, wanted: Event["type"]): boolean {
  return events.some(({ type }) => type === wanted);
}

export function earlierEvents({ before, record }: Context): readonly Event[] {
  return record.events.slice(0, before.sequence - record.before.sequence);
}

export function restores({ type }: Event): boolean {
  return type === "session.rewound" || type === "session.forked";
}

type Slot = Exclude<keyof Next, "calls" | "nestedCalls" | "jobs" | "mail">;

export function slotAfter<Name extends Slot>(
  { next }: Event,
  before: SessionState,
  slot: Name,
): SessionState[Name] {
  return (next[slot] === undefined ? before[slot] : next[slot]) as SessionState[Name];
}

export function leaves(event: Event, before: SessionState, slot: Slot): boolean {
  return event.next[slot] === undefined || restores(event) || same<unknown>(event.next[slot], before[slot]);
}

export const mailCount = ({ mail }: SessionState): number => Object.keys(mail).length;

export function currentModel(state: SessionState): string {
  const { model, fallbacks = [] } = settingsOf(state);
  return [model, ...fallbacks][state.fallback ?? 0] ?? model;
}

export const WORKING = [
  "ready",
  "generating",
  "backing_off",
  "running_tools",
  "waiting_for_jobs",
  "checking",
];
export const isAtWork = ({ phase }: SessionState): boolean => WORKING.includes(phase);
export const isUnderWay = (state: SessionState): boolean => isAtWork(state) || state.phase === "stopping";

export const isAskedToStop = ({ job }: OpenJob): boolean => job.stop.phase !== "running";
export const isTheModels = ({ owner }: OpenJob): boolean => owner === "model";
export const isAwaited = (job: OpenJob): boolean => isTheModels(job) && !job.dismissed;

/** A crash has ended its work, and the turn has yet to continue. */
export const isSuspended = ({ interrupted, child }: OpenJob): boolean =>
  Boolean(interrupted || child?.asleep);

export function isOpenWork({ calls, nestedCalls = {}, jobs }: SessionState, call: string): boolean {
  return call in calls || call in nestedCalls || jobIdOf(call) in jobs;
}

export const hasQuestions = (job: OpenJob): boolean => job.child?.asking !== undefined && !isAskedToStop(job);

export const awaitsAnswer = ({ approval }: OpenCall): boolean => approval !== undefined && !approval.answer;

/** Whether a close would keep the turn, and its calls that have not started, for an answer. */
export function isKeptForAnswer(state: SessionState): boolean {
  const isAsked =
    Object.values(state.calls).some(awaitsAnswer) || Object.values(state.jobs).some(hasQuestions);
  return state.stopping?.reason === "close" && isAsked;
}

/** Whether the call waits for jobs, and each of those is a subagent with a question. */
export function awaitsOnlyQuestions(state: SessionState, { intent }: OpenCall): boolean {
  const isAwaitedByCall = (job: OpenJob): boolean =>
    intent.kind === "jobs"
      ? intent.action === "wait" && (intent.job === null || state.jobs[intent.job] === job)
      : intent.kind === "run" && intent.children === "awaits" && job.child !== undefined;
  const awaited = Object.values(state.jobs).filter(isAwaitedByCall);
  return awaited.length > 0 && awaited.every(hasQuestions);
}

export function jobIds({ jobs }: SessionState, wanted: (job: OpenJob) => boolean): string[] {
  return Object.keys(jobs).filter((id) => wanted(jobs[id] as OpenJob));
}

export function listing(
  { jobs }: SessionState,
  wanted: (job: OpenJob) => boolean = () => true,
): JobSummary[] {
  return Object.entries(jobs)
    .filter(([, job]) => wanted(job))
    .map(([job_id, job]) => ({
      job_id,
      owner: job.owner,
      tool_name: job.name,
      arguments: job.arguments,
      stopping: isAskedToStop(job),
    }));
}

export function canBecomeJob(state: SessionState, { name, intent }: OpenCall): boolean {
  return toolOf(state, name)?.detaches === true && !(intent.kind === "run" && intent.bounded);
}

export function slotsInUse(state: SessionState): number {
  const calls = Object.values(state.calls).filter(
    (call) => call.startedAt !== null && canBecomeJob(state, call),
  );
  return Object.keys(state.jobs).length + calls.length;
}

export function isRunningCall({ startedAt, intent, queued }: OpenCall): boolean {
  return startedAt !== null && intent.kind === "run" && !queued;
}

export function holdsKernel(state: SessionState, { name }: { name: string }): boolean {
  return toolOf(state, name)?.takesKernel === true;
}

export function hasBlockedLongEnough(state: SessionState, since: number | null, now: number): boolean {
  return since !== null && now - since >= settingsOf(state).rules.toolBlockingBudgetMs;
}

export function isOutOfTime(state: SessionState, now: number): boolean {
  return !state.blocked && now - state.runStartedAt >= (settingsOf(state).rules.timeoutMs ?? Infinity);
}

/** Whether the tests must see the very files that the user gets. Under rules 3 they need not. */
export function testsFinalFiles(state: SessionState): boolean {
  return settingsOf(state).verify?.allowRed !== undefined;
}

/** The input's budgets, after these events of its record. */
export function budgetsAfter(
  { input }: Pick<SessionRecord, "input">,
  events: readonly Event[],
): SharedBudget[] {
  const entries = events.flatMap(({ type, data }) => (type === "budget.debited" ? data.entries : []));
  return (input.funds?.budgets ?? []).map((budget) => ({
    ...budget,
    spent: entries.reduce((sum, it) => sum + (it.budget_id === budget.id ? it.amount : 0), budget.spent),
  }));
}

/** Whether the record ends the turn early by this rule, at once or after a last snapshot. */
export function endsBy({ events }: SessionRecord, wanted: Event["rule"]): boolean {
  return events.some(
    ({ type, rule, next }) =>
      next.ending?.rule === wanted ||
      (rule === wanted && (type === "turn.failed" || type === "turn.limited")),
  );
}
