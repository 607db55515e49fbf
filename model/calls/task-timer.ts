// The one timer of an internal task: the time limit of a run of the tests, then the grace period between asking
// the tests, or the session's background processes, to stop and killing them.
import { match } from "ts-pattern";
import * as z from "zod";
import { Millis } from "../common/count.ts";
import { type Wait, waitPoll } from "./wait.ts";

export const TaskTimer = z.strictObject({
  phase: z.enum(["off", "testing", "stopping_tests", "stopping_processes"]),
  since: Millis,
});
export type TaskTimer = z.infer<typeof TaskTimer>;

export const TaskLimits = z.strictObject({ testsMs: Millis, graceMs: Millis });
export type TaskLimits = z.infer<typeof TaskLimits>;

export type TaskAction = "stop_tests" | "kill_tests" | "kill_processes";

export function taskWaitOf(limits: TaskLimits, { phase, since }: TaskTimer): Wait | null {
  if (phase === "off") return null;
  return { since, budgetMs: phase === "testing" ? limits.testsMs : limits.graceMs };
}

export interface TaskTick {
  state: TaskTimer;
  action: TaskAction | null;
}

export function taskTick(limits: TaskLimits, timer: TaskTimer, now: number): TaskTick {
  const wait = taskWaitOf(limits, timer);
  if (wait === null || waitPoll(wait, now, false) === "wait") return { state: timer, action: null };
  return match(timer.phase)
    .returnType<TaskTick>()
    .with("testing", () => ({ state: { phase: "stopping_tests", since: now }, action: "stop_tests" }))
    .with("stopping_tests", () => ({ state: { phase: "off", since: now }, action: "kill_tests" }))
    .otherwise(() => ({ state: { phase: "off", since: now }, action: "kill_processes" }));
}
