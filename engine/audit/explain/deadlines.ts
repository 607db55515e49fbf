// What the session's clock ends: a wait inside a tool, a run of the tests, and the stopping of processes.
import {
  task_kill_follows_a_whole_grace,
  task_timer_acts_when_due,
  tests_get_their_whole_limit,
} from "../../../laws/calls/task-timer.ts";
import { tool_wait_expires_at_its_limit } from "../../../laws/calls/wait.ts";
import type { ToolWait } from "../../../model/calls/wait.ts";
import type { Event } from "../../../model/session/schema/events.ts";
import { exactTime } from "./amounts.ts";
import type { EventContext } from "./event-context.ts";
import { type Explainers, type ExplanationParts, elapsed, timeSetting } from "./explainer.ts";

const AWAITED: Record<ToolWait, [what: string, setting: string, then: string]> = {
  client: ["the client's result", "clientWaitMs", "The call fails, though the client may have run the tool."],
  remote_function: [
    "a @remote function",
    "toolBlockingBudgetMs",
    "The call fails, though the function may still run.",
  ],
  subagents: [
    "subagents",
    "toolBlockingBudgetMs",
    "The call returns the reports that have come. The other subagents continue.",
  ],
};

function killing(context: EventContext, what: string): ExplanationParts {
  return {
    title: `Killing ${what}`,
    tone: "warning",
    state: [
      elapsed(context, "Time since the request to stop", context.state.errand?.timer?.since),
      timeSetting(context, "killGraceMs"),
    ],
    outcome: "The grace period has passed, so whatever still runs gets KILL.",
    laws: { task_kill_follows_a_whole_grace, task_timer_acts_when_due },
  };
}

export const DEADLINE_EXPLAINERS = {
  "tool.wait_expired": (context) => {
    const { tool_call_id, waited_for, limit_ms } = context.event.data;
    const [what, setting, then] = AWAITED[waited_for];
    const call = context.state.calls[tool_call_id] ?? context.state.nestedCalls?.[tool_call_id];
    return {
      title: `Stopped waiting for ${what}`,
      tone: waited_for === "subagents" ? "quiet" : "warning",
      state: [
        elapsed(context, "The call had taken", call?.startedAt),
        [`Longest wait (${setting})`, exactTime(limit_ms)],
      ],
      outcome: `The wait has reached its limit. ${then}`,
      laws: { tool_wait_expires_at_its_limit },
    };
  },

  "verify.stopping": (context) => ({
    title: "Stopping the tests at their time limit",
    tone: "warning",
    state: [
      elapsed(context, "The tests had taken", context.state.errand?.timer?.since),
      ["Their time limit (verifyTimeoutMs, timeoutMs)", exactTime(context.event.data.limit_ms)],
    ],
    outcome: "The tests get TERM. A run that is stopped has no exit code, so it cannot pass.",
    laws: { tests_get_their_whole_limit, task_timer_acts_when_due },
  }),

  "verify.killing": (context) => killing(context, "the tests"),

  "processes.stopping": (context) => ({
    title: "Stopping background processes and the Python kernel",
    tone: "quiet",
    state: [timeSetting(context, "killGraceMs")],
    outcome:
      "Any that run could change files after the tests' verdict. They get TERM now, and KILL after the grace period.",
    laws: { task_kill_follows_a_whole_grace },
  }),

  "processes.killing": (context) => killing(context, "background processes and the Python kernel"),

  "processes.stopped": (context) => ({
    title: "No background process is left",
    tone: "quiet",
    state: [elapsed(context, "Time since the last signal", context.state.errand?.timer?.since)],
    outcome: context.event.data.tests_follow
      ? "The tests start, and their time limit counts from now."
      : "Nothing of the session's can change the files now.",
    laws: { tests_get_their_whole_limit },
  }),
} satisfies Partial<Explainers<Event["type"]>>;
