// A job whose tool is safe to repeat outlives a crash, and runs again from its start when the turn continues.
import { isRunning, NEW_JOB } from "../../calls/job.ts";
import { afterCrash } from "../../calls/tool-call.ts";
import { NO_USAGE } from "../../common/usage.ts";
import type { Decision } from "../decision.ts";
import { callOf, traitsOf } from "../lookup.ts";
import type { OpenJob } from "../schema/state.ts";
import { endJob, identityOf } from "./jobs.ts";
import { judgeRerun } from "./policies.ts";
import { policyRefusalOf } from "./refusals.ts";

function mayRerun(decision: Decision, id: string, open: OpenJob): boolean {
  const { config } = decision;
  const traits = traitsOf(config, open.name);
  if (traits === undefined || open.owner !== "model" || open.child !== undefined) return false;
  const isUnwanted = open.dismissed || !isRunning(open.job);
  const call = { name: open.name, intent: { kind: "run", narrowTo: open.narrowTo } } as const;
  if (afterCrash(traits.replay, isUnwanted) !== "rerun") return false;
  return (
    policyRefusalOf(config, traits, call) === null && judgeRerun(decision, callOf(id)).outcome === "allow"
  );
}

export function interruptSafeJobs(decision: Decision): void {
  for (const [id, open] of Object.entries(decision.state.jobs)) {
    if (open.interrupted || !mayRerun(decision, id, open)) continue;
    const next = { jobs: { [id]: { ...open, interrupted: true } } } as const;
    decision.emit({ type: "job.interrupted", rule: "tool-call", data: { job_id: id }, next });
  }
}

/** Each is judged again, since the tools and the policy may have changed with the session's owner. */
export function restartJobs(decision: Decision): void {
  for (const [id, { interrupted, ...open }] of Object.entries(decision.state.jobs)) {
    if (!interrupted) continue;
    if (!mayRerun(decision, id, open)) {
      endJob(decision, id, null);
      continue;
    }
    const restarted = { ...open, startedAt: decision.now, charged: NO_USAGE, job: NEW_JOB };
    decision.emit({
      type: "job.restarted",
      rule: "tool-call",
      data: identityOf(id, open),
      // It starts from nothing, so an answer waits for it afresh.
      next: { jobs: { [id]: restarted }, waitingSince: decision.now },
    });
  }
}
