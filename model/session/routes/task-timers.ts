// Routes a run of the tests, and the stopping of background processes, through the task-timer rule.
import { type TaskLimits, type TaskTimer, taskTick, taskWaitOf } from "../../calls/task-timer.ts";
import type { Wait } from "../../calls/wait.ts";
import { suiteLimitMs } from "../../workspace/verify.ts";
import type { Decision } from "../decision.ts";
import { configOf } from "../lookup.ts";
import type { Config } from "../schema/config.ts";
import type { InputOf } from "../schema/inputs.ts";
import type { Next, SessionState } from "../schema/state.ts";

export function taskLimitsOf({ verify, rules }: Config): TaskLimits {
  return { testsMs: suiteLimitMs(verify?.limitMs ?? 0, rules.timeoutMs), graceMs: rules.killGraceMs };
}

export function taskWaitIn(state: SessionState): Wait | null {
  const timer = state.errand?.timer;
  return timer === undefined ? null : taskWaitOf(taskLimitsOf(configOf(state)), timer);
}

function setTimer({ state: { errand }, now }: Decision, phase: TaskTimer["phase"]): Next {
  return errand ? { errand: { ...errand, timer: { phase, since: now } } } : {};
}

export function stopProcesses(decision: Decision): void {
  if (!decision.state.errand) return;
  const next = setTimer(decision, "stopping_processes");
  decision.emit({ type: "processes.stopping", rule: "task-timer", data: { turn_id: decision.turnId }, next });
}

/** The tests' time starts here, so that a process which is slow to stop takes none of it. */
export function takeProcessesStopped(decision: Decision, input: InputOf<"processes_stopped">): void {
  const { errand } = decision.state;
  if (!errand) return;
  const testsFollow = input.testsFollow && errand.kind === "verify";
  decision.emit({
    type: "processes.stopped",
    rule: "task-timer",
    data: { turn_id: decision.turnId, tests_follow: testsFollow },
    next: setTimer(decision, testsFollow ? "testing" : "off"),
  });
}

export function tickTask(decision: Decision): void {
  const timer = decision.state.errand?.timer;
  if (timer === undefined) return;
  const limits = taskLimitsOf(decision.config);
  const { state, action } = taskTick(limits, timer, decision.now);
  const data = { turn_id: decision.turnId };
  const event = { rule: "task-timer", data, next: setTimer(decision, state.phase) } as const;
  if (action === "stop_tests")
    decision.emit({ type: "verify.stopping", ...event, data: { ...data, limit_ms: limits.testsMs } });
  if (action === "kill_tests") decision.emit({ type: "verify.killing", ...event });
  if (action === "kill_processes") decision.emit({ type: "processes.killing", ...event });
}
