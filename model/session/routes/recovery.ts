// A new owner records the end of whatever died with the last one. It starts nothing.

import { afterCrash } from "../../calls/tool-call.ts";
import { isWorking } from "../../turn/turn.ts";
import type { Decision } from "../decision.ts";
import { liveJobs, startedCalls, traitsOf } from "../lookup.ts";
import type { InputOf } from "../schema/inputs.ts";
import type { OpenCall } from "../schema/state.ts";
import { withdrawQuestions } from "./approvals.ts";
import { missCheckpoints } from "./checkpoints.ts";
import { interruptSafeJobs } from "./job-reruns.ts";
import { endJob } from "./jobs.ts";
import { interruptNestedCalls } from "./nested-calls.ts";
import { NO_RESULT, settleCall } from "./results.ts";
import { interruptSubagents } from "./subagents.ts";
import { abandonTask } from "./tasks.ts";

export function recover(decision: Decision, { rerunsJobs, hasForeignApprovals }: InputOf<"open">): void {
  const { phase, request } = decision.state;
  const reruns: Record<string, OpenCall> = {};
  const interrupted: string[] = [];
  for (const { id, ...call } of startedCalls(decision.state)) {
    const replay = traitsOf(decision.config, call.name)?.replay ?? "unsafe";
    if (afterCrash(replay, phase === "stopping") === "rerun") reruns[id] = { ...call, startedAt: null };
    else interrupted.push(id);
  }

  missCheckpoints(decision);
  if (isWorking(phase)) {
    decision.emit({
      type: "turn.interrupted",
      rule: "turn",
      data: { turn_id: decision.turnId },
      next: { phase: decision.phaseAfter("CRASH"), request: null, calls: reruns },
    });
  }
  if (request !== null && request.sentAt !== null) {
    decision.emit({
      type: "output.message.discarded",
      rule: "turn",
      data: { turn_id: decision.turnId, cause: "interrupted" },
      next: { phase: decision.phaseAfter("DISCARD"), request: null },
    });
  }
  if (hasForeignApprovals) withdrawQuestions(decision);
  abandonTask(decision);
  interruptNestedCalls(decision);
  for (const id of interrupted) {
    settleCall(decision, id, "tool-call", { ...NO_RESULT, success: false, status: "interrupted" });
  }
  interruptSubagents(decision);
  if (rerunsJobs) interruptSafeJobs(decision);
  for (const id of liveJobs(decision.state)) endJob(decision, id, null);
}
