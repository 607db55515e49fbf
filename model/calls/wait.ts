// Every blocking wait: a call waits for its work, the jobs tool or a user for a job, and a turn for its jobs.
import * as z from "zod";
import { Millis, plus } from "../common/count.ts";

export const Wait = z.strictObject({ since: Millis, budgetMs: Millis });
export type Wait = z.infer<typeof Wait>;

export type Poll = "detach" | "settle" | "wait";

export function deadlineOf(wait: Wait): number {
  return plus(wait.since, wait.budgetMs);
}

/**
 * A passed deadline detaches even when the end is ready. So the outcome depends on the clock alone, and
 * not on whether the timer or the end happened to arrive first.
 */
export function waitPoll(wait: Wait, now: number, ready: boolean): Poll {
  if (now >= deadlineOf(wait)) return "detach";
  return ready ? "settle" : "wait";
}

/** What a tool that never becomes a job can wait for. */
export const ToolWait = z.enum(["client", "remote_function", "subagents"]);
export type ToolWait = z.infer<typeof ToolWait>;

export const ToolWaitLimits = z.strictObject({ clientWaitMs: Millis, blockingBudgetMs: Millis });
export type ToolWaitLimits = z.infer<typeof ToolWaitLimits>;

/** A client may need a person's answer, so it has a limit of its own. */
export function toolWaitOf(limits: ToolWaitLimits, waitsFor: ToolWait, since: number): Wait {
  return { since, budgetMs: waitsFor === "client" ? limits.clientWaitMs : limits.blockingBudgetMs };
}
