// Routes the calls that take the kernel through the cell rule.
import { cellTurn } from "../../python/cell.ts";
import type { Decision } from "../decision.ts";
import { blockingWait, jobsWhere, type StartedCall, startedCalls, summariesOf, traitsOf } from "../lookup.ts";
import type { Next, OpenCall } from "../schema/state.ts";
import { NO_RESULT, settleCall } from "./results.ts";

function takesKernel({ config }: Decision, name: string): boolean {
  return traitsOf(config, name)?.takesKernel === true;
}

function jobsHoldingKernel(decision: Decision): string[] {
  return jobsWhere(decision.state, (job) => takesKernel(decision, job.name));
}

function turnOf(decision: Decision, since: number): ReturnType<typeof cellTurn> {
  return cellTurn(jobsHoldingKernel(decision).length > 0, blockingWait(decision.config, since), decision.now);
}

export function mustQueue(decision: Decision, call: OpenCall): boolean {
  return takesKernel(decision, call.name) && turnOf(decision, decision.now) !== "run";
}

export function pollQueued(decision: Decision, call: StartedCall): void {
  if (turnOf(decision, call.startedAt) !== "busy") return;
  const jobs = summariesOf(decision.state, jobsHoldingKernel(decision));
  settleCall(decision, call.id, "cell", {
    ...NO_RESULT,
    jobs,
    success: false,
    status: "busy",
    cause: "kernel_busy",
  });
}

/** The end of the job that holds the kernel lets the waiting cell run, in what is left of its budget. */
export function releaseKernel(decision: Decision, job: string): Next {
  const waiting = startedCalls(decision.state).find((call) => call.queued);
  if (waiting === undefined || !jobsHoldingKernel(decision).includes(job)) return {};
  const { id, ...call } = waiting;
  return { calls: { [id]: { ...call, queued: false } } };
}
