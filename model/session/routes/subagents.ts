// Routes subagents through their rules. Each is held by a job, so it is awaited, stopped, rewound and
// reported like any job. Unlike other jobs, it survives a crash.

import { waitPoll } from "../../calls/wait.ts";
import {
  reportWakes,
  type SpawnFacts,
  spawnVerdict,
  stallPoll,
  subagentStatus,
} from "../../subagents/child.ts";
import { mergePlan } from "../../subagents/merge.ts";
import { isWorking } from "../../turn/turn.ts";
import { isAsking } from "../approval-lookup.ts";
import type { Decision } from "../decision.ts";
import { configOf, jobSlotsTaken } from "../lookup.ts";
import type { Report } from "../schema/facts.ts";
import type { InputOf } from "../schema/inputs.ts";
import type { SessionState } from "../schema/state.ts";
import { stallWaitOf, stopCauseOf, subagentJobs, subagentLimitsOf } from "../subagent-lookup.ts";
import { continueIfSuspended } from "./blocked-turn.ts";
import { recordCheckpoint } from "./checkpoints.ts";
import { endJob, startJob, stopJob } from "./jobs.ts";
import { startTurn } from "./turns.ts";
import { endAfterWrites } from "./written-calls.ts";

export function spawnFactsOf(state: SessionState, running: number): SpawnFacts {
  const depth = configOf(state).origin?.depth ?? 0;
  return { depth, running, jobs: jobSlotsTaken(state), working: isWorking(state.phase) };
}

export function assignSubagent(decision: Decision, input: InputOf<"assign">): void {
  const { child_id, job_id, prompt, birth } = input;
  // A call that runs again after a crash, or two that wake one subagent, must not start it twice.
  if (subagentJobs(decision.state).some(({ child }) => child.id === child_id)) return;

  const cause = spawnVerdict(subagentLimitsOf(decision.config), spawnFactsOf(decision.state, input.running));
  if (cause !== "admitted") {
    decision.emit({ type: "child.refused", rule: "child", data: { child_id, cause }, next: {} });
    return;
  }
  const data = { child_id, job_id, prompt };
  if (birth === null) decision.emit({ type: "child.reassigned", rule: "child", data, next: {} });
  else decision.emit({ type: "child.spawned", rule: "child", data: { ...data, ...birth }, next: {} });
  startJob(decision, job_id, {
    owner: "model",
    name: "spawn_agent",
    arguments: input.label,
    narrowTo: null,
    startedAt: decision.now,
    child: { id: child_id, quietSince: decision.now, stalled: false, asleep: false },
  });
}

export function dismissSubagent(decision: Decision, { child_id }: InputOf<"dismiss">): void {
  const held = subagentJobs(decision.state).find(({ child }) => child.id === child_id);
  if (held !== undefined) stopJob(decision, held.id, "model");
}

export function pollStalls(decision: Decision, reports: Readonly<Record<string, Report>>): void {
  for (const { id, open, child } of subagentJobs(decision.state)) {
    const quiet = stallWaitOf(decision.config, open);
    if (quiet === null || waitPoll(quiet, decision.now, false) !== "detach") continue;
    const { stalled, since } = stallPoll(quiet, decision.now, reports[id]?.quietMs ?? decision.now);
    decision.emit({
      type: stalled ? "child.stalled" : "child.progressed",
      rule: "child",
      data: { child_id: child.id, job_id: id, quiet_ms: decision.now - since },
      next: { jobs: { [id]: { ...open, child: { ...child, quietSince: since, stalled } } } },
    });
    if (stalled) stopJob(decision, id, "stalled");
  }
}

export function takeSubagentReport(decision: Decision, input: InputOf<"report">): void {
  const held = subagentJobs(decision.state).find(({ id }) => id === input.work);
  if (held === undefined) return;
  recordCheckpoint(decision, input.checkpoint, held.id);
  const { standing, usage, head, handBack, unfinished } = input.child;
  const identity = { child_id: held.child.id, job_id: held.id };
  const stop = stopCauseOf(held.open);
  const status = subagentStatus(standing, stop);

  if (handBack !== undefined) {
    const { facts, ...fields } = handBack;
    const data = { ...identity, ...fields, steps: facts.map((path) => mergePlan(path)) };
    decision.emit({ type: "child.merged", rule: "merge", data, next: {} });
  }
  if (unfinished !== undefined)
    decision.emit({
      type: "child.kept_aside",
      rule: "child",
      data: { ...identity, ...unfinished },
      next: {},
    });
  decision.emit({
    type: "child.reported",
    rule: "child",
    data: { ...identity, status, usage, journal_head: head },
    // The subagent has paid the shared budgets itself, so this only adds to the totals.
    next: decision.charge(usage),
  });
  endJob(decision, held.id, endAfterWrites(decision, input));

  const mailed = Object.values(decision.state.mail).some(
    (message) => "id" in message && message.id === held.id,
  );
  if (input.turnId !== null && reportWakes(stop, mailed, decision.state.phase === "answered"))
    startTurn(decision, input.turnId, held.id);
  // It failed before it could withdraw its questions, for which the turn may be suspended.
  if (held.child.asking && input.turnId !== null) continueIfSuspended(decision);
}

/** The crash has killed whatever the subagent ran, so a stop that was under way needs no KILL. */
export function interruptSubagents(decision: Decision, jobs = subagentJobs(decision.state)): void {
  for (const { id, open, child } of jobs) {
    const isInGrace = open.job.stop.phase === "stopping";
    if (child.asleep && !isInGrace) continue;
    const job = isInGrace ? ({ ...open.job, stop: { phase: "killing" } } as const) : open.job;
    decision.emit({
      type: "child.interrupted",
      rule: "child",
      data: { child_id: child.id, job_id: id },
      next: { jobs: { [id]: { ...open, job, child: { ...child, asleep: true } } } },
    });
  }
}

/** A close would cancel their questions, so they continue under the next owner instead. */
export function setAsideAskingSubagents(decision: Decision): void {
  interruptSubagents(
    decision,
    subagentJobs(decision.state).filter(({ open }) => isAsking(open)),
  );
}

export function resumeSubagents(decision: Decision): void {
  for (const { id, open, child } of subagentJobs(decision.state)) {
    if (!child.asleep) continue;
    // It may have been answered meanwhile, so it is awaited until it says otherwise.
    const asking = child.asking && { asking: { ...child.asking, suspended: false } };
    decision.emit({
      type: "child.resumed",
      rule: "child",
      data: { child_id: child.id, job_id: id },
      next: {
        jobs: { [id]: { ...open, child: { ...child, ...asking, asleep: false, quietSince: decision.now } } },
      },
    });
  }
}
