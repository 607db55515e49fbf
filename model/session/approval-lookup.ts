// What a state says about open questions, shared by the routes and by the engine.
import { isRunning } from "../calls/job.ts";
import type { Wait } from "../calls/wait.ts";
import { configOf } from "./lookup.ts";
import type { CallApproval, Question } from "./schema/approvals.ts";
import type { OpenCall, OpenJob, SessionState } from "./schema/state.ts";

/** A question about a call's writes has another id, so that no answer about the call itself can be taken for it. */
export function questionIdOf(callId: string, { writes }: Pick<CallApproval, "writes">): string {
  return callId.replace(/^call_/, writes === undefined ? "approval_" : "write_");
}

export function questionAbout(id: string, call: OpenCall, { law, says, writes }: CallApproval): Question {
  const tool_call = { id, name: call.name, arguments: call.arguments };
  return { id: questionIdOf(id, { writes }), law, says, ...(writes && { writes }), tool_call };
}

export function awaitsAnswer({ approval }: OpenCall): boolean {
  return approval !== undefined && approval.answer === undefined;
}

export function ownQuestions({ calls }: SessionState): Question[] {
  return Object.entries(calls).flatMap(([id, call]) =>
    call.approval && awaitsAnswer(call) ? [questionAbout(id, call, call.approval)] : [],
  );
}

/** Those of the job's subagent. One that is being stopped will withdraw them. */
export function questionsOfJob({ child, job }: OpenJob): Question[] {
  return child?.asking && isRunning(job) ? child.asking.approvals : [];
}

export function isAsking(open: OpenJob): boolean {
  return questionsOfJob(open).length > 0;
}

/** The session's own, then those of its subagents. */
export function openQuestions(state: SessionState): Question[] {
  return [...ownQuestions(state), ...Object.values(state.jobs).flatMap(questionsOfJob)];
}

function jobsAwaitedBy({ jobs }: SessionState, { intent }: OpenCall): OpenJob[] {
  if (intent.kind === "run" && intent.children === "awaits")
    return Object.values(jobs).filter(({ child }) => child !== undefined);
  if (intent.kind !== "jobs" || intent.action !== "wait") return [];
  return Object.entries(jobs)
    .filter(([id]) => (intent.job ?? id) === id)
    .map(([, open]) => open);
}

/** Such a call would only time out, again and again, until a person answers. */
export function waitsForAskingSubagents(state: SessionState, call: OpenCall): boolean {
  const awaited = jobsAwaitedBy(state, call);
  return awaited.length > 0 && awaited.every(isAsking);
}

export function awaitsAskingSubagent({ jobs }: SessionState): boolean {
  return Object.values(jobs).some((open) => isAsking(open) && !open.dismissed);
}

/** Whether only an answer, or the end of a job, can move the turn on. */
export function isBlocked(state: SessionState): boolean {
  if (state.phase === "waiting_for_jobs")
    return awaitsAskingSubagent(state) && Object.keys(state.mail).length === 0;
  if (state.phase !== "running_tools" || state.errand) return false;
  // The calls after the first are held by it.
  return Object.values(state.calls).every((call, index) => {
    const { answer } = call.approval ?? {};
    if (answer !== undefined) return answer.approved && waitsForAskingSubagents(state, call);
    return (
      awaitsAnswer(call) || waitsForAskingSubagents(state, call) || (index > 0 && call.startedAt === null)
    );
  });
}

/** How long a blocked turn waits for its jobs before it is suspended. */
export function jobWaitWhileBlocked(state: SessionState): Wait | null {
  if (!state.blocked || state.phase === "waiting") return null;
  return { since: state.blocked.since, budgetMs: configOf(state).rules.jobWaitMs };
}
