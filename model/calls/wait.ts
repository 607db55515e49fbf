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
