// Internal tasks: work of the engine's own that reports once. Journals call a task an "errand".
import * as z from "zod";
import { TaskTimer } from "../../calls/task-timer.ts";
import { Millis } from "../../common/count.ts";
import { ofTurn } from "./facts.ts";
import { slot, type Topic } from "./topic.ts";

const TaskKind = z.enum(["measure", "summary", "tree", "verify"]);

const InternalTask = z.strictObject({ kind: TaskKind, since: Millis, timer: TaskTimer.optional() });
export type InternalTask = z.infer<typeof InternalTask>;

/** The task stops the session's background processes and its Python kernel first, so that they write no more. */
export const stopsProcesses = { stops_processes: z.literal(true).optional() };

export const TASKS_TOPIC = {
  rules: {
    "task-timer": [
      "calls",
      "Stops a run of the tests at its time limit, and kills what does not stop within the grace period.",
    ],
  },
  state: { errand: slot(InternalTask.nullable(), null) },
  inputs: {
    /** The task is about to stop the background processes and the kernel. */
    stop_processes: {},
    /** All of them have ended. With `testsFollow`, the tests start now. */
    processes_stopped: { testsFollow: z.boolean() },
  },
  events: {
    "processes.stopping": ofTurn,
    "processes.killing": ofTurn,
    "processes.stopped": { ...ofTurn, tests_follow: z.boolean() },
    /** The engine crashed or the turn was stopped, so the task has no result. */
    "errand.abandoned": { ...ofTurn, kind: TaskKind },
  },
} satisfies Topic;
