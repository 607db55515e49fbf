import { TaskLimits, TaskTimer, taskTick, taskWaitOf } from "../../model/calls/task-timer.ts";
import { deadlineOf } from "../../model/calls/wait.ts";
import { MAX_COUNT, Millis, plus } from "../../model/common/count.ts";
import { law, same } from "../law.ts";

export const tests_get_their_whole_limit = law({
  says: "a run of the tests is left alone until its time limit, and is then asked to stop, never killed",
  restates: true,
  forAll: { limits: TaskLimits, since: Millis, now: Millis },
  given: ({ now }) => now < MAX_COUNT,
  holds: ({ limits, since, now }) =>
    taskTick(limits, { phase: "testing", since }, now).action ===
    (now - since >= limits.testsMs ? "stop_tests" : null),
});

export const task_kill_follows_a_whole_grace = law({
  says: "tests and processes are killed a whole grace period after they were asked to stop, however late that was",
  forAll: { limits: TaskLimits, since: Millis, askedAt: Millis, now: Millis },
  given: ({ limits, since, askedAt, now }) => askedAt - since >= limits.testsMs && now < MAX_COUNT,
  holds: ({ limits, since, askedAt, now }) => {
    const isOver = now - askedAt >= limits.graceMs;
    const tests = taskTick(limits, { phase: "testing", since }, askedAt).state;
    return (
      taskTick(limits, tests, now).action === (isOver ? "kill_tests" : null) &&
      taskTick(limits, { phase: "stopping_processes", since: askedAt }, now).action ===
        (isOver ? "kill_processes" : null)
    );
  },
});

export const task_timer_acts_when_due = law({
  says: "the timer acts exactly from its alarm on, and changes nothing before, so one alarm is enough",
  restates: true,
  forAll: { limits: TaskLimits, timer: TaskTimer, now: Millis },
  holds: ({ limits, timer, now }) => {
    const wait = taskWaitOf(limits, timer);
    const { state, action } = taskTick(limits, timer, now);
    return wait !== null && now >= deadlineOf(wait) ? action !== null : action === null && same(state, timer);
  },
});

export const task_timer_runs_out = law({
  says: "whatever hangs has been killed after the limit and the grace period, and no alarm is left then",
  forAll: { limits: TaskLimits, timer: TaskTimer },
  holds: ({ limits, timer }) => {
    const atLimit = plus(timer.since, limits.testsMs);
    const { state } = taskTick(limits, timer, atLimit);
    return taskWaitOf(limits, taskTick(limits, state, plus(atLimit, limits.graceMs)).state) === null;
  },
});
