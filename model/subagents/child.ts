// A subagent is another session, which its parent runs as a job. The job rule makes it end exactly once. This
// rule decides whether it may start, when it has stalled, and which status it reports.
import * as z from "zod";
import { hasRoomForJob } from "../calls/batch.ts";
import { deadlineOf, type Wait } from "../calls/wait.ts";
import { Count, Millis, PositiveCount } from "../common/count.ts";

export const SubagentLimits = z.strictObject({ maxDepth: Count, maxAtOnce: PositiveCount, stallMs: Millis });
export type SubagentLimits = z.infer<typeof SubagentLimits>;

export const SpawnFacts = z.strictObject({
  /** The parent's depth. The root's is 0. */
  depth: Count,
  /** The subagents that are running in the whole tree. */
  running: Count,
  /** The parent's jobs, with its calls that could become one. */
  jobs: Count,
  /** Whether the parent's turn is running, and so will wait for the subagent or stop it. */
  working: z.boolean(),
});
export type SpawnFacts = z.infer<typeof SpawnFacts>;

export const SpawnRefusal = z.enum(["too_deep", "too_many_children", "too_many_jobs", "no_turn"]);
export type SpawnRefusal = z.infer<typeof SpawnRefusal>;

export function spawnVerdict(limits: SubagentLimits, facts: SpawnFacts): "admitted" | SpawnRefusal {
  if (facts.depth >= limits.maxDepth) return "too_deep";
  if (facts.running >= limits.maxAtOnce) return "too_many_children";
  if (!hasRoomForJob(facts.jobs)) return "too_many_jobs";
  return facts.working ? "admitted" : "no_turn";
}

/** Something that a subagent, or one of its descendants, was seen to do. */
export const Activity = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("output"), tool: z.string(), isEmpty: z.boolean() }),
  /** A call has completed, with this status. */
  z.strictObject({ kind: z.literal("result"), tool: z.string(), status: z.string() }),
  z.strictObject({ kind: z.enum(["job_end", "answer", "other"]) }),
]);
export type Activity = z.infer<typeof Activity>;

function onlyWaits(tool: string): boolean {
  return tool === "jobs" || tool === "agents";
}

/** Tokens, retries and polling are not progress, since a subagent that is stuck has plenty of each. */
export function isRealProgress(activity: Activity): boolean {
  switch (activity.kind) {
    case "output":
      return !activity.isEmpty && !onlyWaits(activity.tool);
    case "result":
      return (activity.status === "finished" || activity.status === "failed") && !onlyWaits(activity.tool);
    default:
      return activity.kind !== "other";
  }
}

/** `quiet` runs from the last progress that the parent has recorded, and `quietMs` from the last that it saw. */
export function stallPoll(quiet: Wait, now: number, quietMs: number): { stalled: boolean; since: number } {
  const since = Math.max(quiet.since, now - quietMs);
  return { stalled: now >= deadlineOf({ since, budgetMs: quiet.budgetMs }), since };
}

/** The state of a subagent's own session between turns. */
export const SubagentState = z.strictObject({
  turn: z.enum(["idle", "interrupted", "answered", "failed", "limit", "cancelled"]),
  /** A message is waiting that its model has not been shown. */
  unread: z.boolean(),
});
export type SubagentState = z.infer<typeof SubagentState>;

export const SubagentStop = z.enum(["none", "cancelled", "stalled"]);
export type SubagentStop = z.infer<typeof SubagentStop>;

/** Whether it runs a turn, or else is closed and reports. A turn that has just failed is not retried. */
export function subagentContinues(state: SubagentState, stop: SubagentStop, hasJustRun: boolean): boolean {
  if (stop !== "none") return false;
  return state.turn === "interrupted" || (state.unread && (!hasJustRun || state.turn === "answered"));
}

export const SubagentStatus = z.enum(["answered", "failed", "cancelled", "stalled"]);
export type SubagentStatus = z.infer<typeof SubagentStatus>;

/** If the subagent ended before a stop took effect, its own outcome is reported. */
export function subagentStatus(state: SubagentState, stop: SubagentStop): SubagentStatus {
  if (state.turn === "answered" && !state.unread) return "answered";
  if ((state.turn === "failed" || state.turn === "limit") && !state.unread) return "failed";
  if (stop !== "none") return stop;
  return state.turn === "cancelled" ? "cancelled" : "failed";
}

/** Whether an isolated subagent's copy may be merged. Work that was cut short may be half a file. */
export function hasFinished(status: SubagentStatus, abandonedJobs: number): boolean {
  return status === "answered" && abandonedJobs === 0;
}

/**
 * Whether a report starts a turn in a parent that had answered and stopped waiting. A cancelled subagent starts
 * none, even if it had just answered.
 */
export function reportWakes(stop: SubagentStop, mailed: boolean, parentHasAnswered: boolean): boolean {
  return mailed && parentHasAnswered && stop !== "cancelled";
}
