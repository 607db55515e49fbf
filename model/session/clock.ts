// Time. The state says when it next needs the clock, and the engine keeps one timer for that.

import type { Stop } from "../calls/stop.ts";
import { deadlineOf, type Wait, waitPoll } from "../calls/wait.ts";
import { outOfTime } from "../turn/next-move.ts";
import { isWorking } from "../turn/turn.ts";
import { jobWaitWhileBlocked } from "./approval-lookup.ts";
import type { Decision } from "./decision.ts";
import {
  blockingWait,
  configOf,
  mayDetach,
  runTimeLimitOf,
  type StartedCall,
  startedCalls,
  workOf,
} from "./lookup.ts";
import { detachCall } from "./routes/calls.ts";
import { pollQueued } from "./routes/cells.ts";
import { awaitsOnlyStops } from "./routes/final-tree.ts";
import { pollCommand, tickJob } from "./routes/jobs.ts";
import { giveUpWaiting, targetJobOf } from "./routes/jobs-tool.ts";
import { sendAgain } from "./routes/requests.ts";
import { pollStalls } from "./routes/subagents.ts";
import { taskWaitIn, tickTask } from "./routes/task-timers.ts";
import { expireToolWaits, waitingCalls } from "./routes/tool-waits.ts";
import { stopTurn, tickStoppingTurn } from "./routes/turn-end.ts";
import type { InputOf } from "./schema/inputs.ts";
import type { SessionState } from "./schema/state.ts";
import { stallWaitOf } from "./subagent-lookup.ts";

export interface Alarm {
  at: number;
  /** The work whose report the decision will need. */
  reads?: string | undefined;
}

function blockedCalls(state: SessionState): StartedCall[] {
  if (state.phase !== "running_tools") return [];
  const config = configOf(state);
  return startedCalls(state).filter((call) => call.intent.kind === "jobs" || mayDetach(config, call));
}

function workAwaitedBy(state: SessionState, call: StartedCall): string | undefined {
  if (call.queued) return undefined;
  return call.intent.kind === "jobs" ? targetJobOf(state, call.intent) : workOf(call.id);
}

export function alarmsOf(state: SessionState): Alarm[] {
  if (state.config === null) return [];
  const { config } = state;
  const alarms: Alarm[] = [];
  const after = (wait: Wait | null | undefined, reads?: string): void => {
    if (wait) alarms.push({ at: deadlineOf(wait), reads });
  };
  const graceOf = (stop: Stop | undefined): Wait | null =>
    stop?.phase === "stopping" ? { since: stop.since, budgetMs: config.rules.killGraceMs } : null;

  if (isWorking(state.phase)) after(runTimeLimitOf(state));
  if (state.phase === "backing_off") after(state.request?.backoff);
  if (state.blocked) after(jobWaitWhileBlocked(state));
  else if (state.phase === "waiting_for_jobs" && !awaitsOnlyStops(state))
    after({ since: state.waitingSince, budgetMs: config.rules.jobWaitMs });
  after(graceOf(state.stopping?.stop));
  after(taskWaitIn(state));
  for (const { wait } of waitingCalls(state)) after(wait);
  after(state.rewinding && blockingWait(config, state.rewinding.since));
  for (const call of blockedCalls(state))
    after(blockingWait(config, call.startedAt), workAwaitedBy(state, call));
  for (const [id, open] of Object.entries(state.jobs)) {
    after(graceOf(open.job.stop));
    after(stallWaitOf(config, open), id);
    if (open.blocking) after(blockingWait(config, open.startedAt), id);
  }
  return alarms;
}

function pollCall(decision: Decision, call: StartedCall, reports: InputOf<"clock">["reports"]): void {
  if (waitPoll(blockingWait(decision.config, call.startedAt), decision.now, false) !== "detach") return;
  const id = workAwaitedBy(decision.state, call);
  const report = id === undefined ? undefined : reports[id];
  const work = id !== undefined && report !== undefined ? { id, report } : undefined;
  if (call.queued) pollQueued(decision, call);
  else if (call.intent.kind === "jobs") giveUpWaiting(decision, call, work);
  else if (work !== undefined) detachCall(decision, call, work.report);
}

export function takeClock(decision: Decision, { reports }: InputOf<"clock">): void {
  // Grace periods come first, so that no decision both asks work to stop and kills it.
  tickStoppingTurn(decision);
  tickTask(decision);
  for (const id of Object.keys(decision.state.jobs)) {
    tickJob(decision, id);
    const report = reports[id];
    if (report !== undefined) pollCommand(decision, id, report);
  }
  pollStalls(decision, reports);
  // A turn that waits for its jobs may still answer; its next move weighs the two deadlines.
  if (
    decision.state.phase !== "waiting_for_jobs" &&
    outOfTime(runTimeLimitOf(decision.state), decision.now)
  ) {
    stopTurn(decision, "timeout");
  }
  for (const call of blockedCalls(decision.state)) pollCall(decision, call, reports);
  expireToolWaits(decision);

  const { phase, request } = decision.state;
  if (
    phase === "backing_off" &&
    request?.backoff &&
    waitPoll(request.backoff, decision.now, false) === "detach"
  ) {
    sendAgain(decision, request.retry);
  }
}
