// Questions about a state's subagents, shared by the routes and by the engine.

import { isRunning } from "../calls/job.ts";
import type { Wait } from "../calls/wait.ts";
import type { SubagentLimits, SubagentState, SubagentStop } from "../subagents/child.ts";
import type { Config } from "./schema/config.ts";
import type { OpenJob, SessionState } from "./schema/state.ts";

export interface SubagentJob {
  id: string;
  open: OpenJob;
  child: NonNullable<OpenJob["child"]>;
}

export function subagentJobs({ jobs }: SessionState): SubagentJob[] {
  return Object.entries(jobs).flatMap(([id, open]) => (open.child ? [{ id, open, child: open.child }] : []));
}

/** Without limits, a session can have no subagents. */
export function subagentLimitsOf({ children }: Config): SubagentLimits {
  return children ?? { maxDepth: 0, maxAtOnce: 1, stallMs: 0 };
}

/** Null unless the job holds a subagent that could stall. */
export function stallWaitOf(config: Config, { child, job }: OpenJob): Wait | null {
  if (child === undefined || child.asleep || child.asking || !isRunning(job)) return null;
  return { since: child.quietSince, budgetMs: subagentLimitsOf(config).stallMs };
}

export function stopCauseOf({ child, job }: OpenJob): SubagentStop {
  if (isRunning(job)) return "none";
  return child?.stalled ? "stalled" : "cancelled";
}

/** From a subagent's own state, once it is closed. A turn that is still open was interrupted. */
export function finalStateOf({ phase, mail }: SessionState): SubagentState {
  const ended = (["idle", "answered", "failed", "limit", "cancelled"] as const).find((it) => it === phase);
  return {
    turn: ended ?? "interrupted",
    unread: Object.values(mail).some((message) => message.kind === "message"),
  };
}
