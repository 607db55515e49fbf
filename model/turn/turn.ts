// The life of a turn. The chart has no context and no guards: the other rules' verdicts are its events,
// so it is finite and can be enumerated whole.
import { createMachine, transition } from "xstate";
import * as z from "zod";

export const Phase = z.enum([
  "idle",
  "ready",
  "generating",
  "backing_off",
  "running_tools",
  "waiting_for_jobs",
  "checking",
  "stopping",
  "interrupted",
  "waiting",
  "answered",
  "failed",
  "limit",
  "cancelled",
]);
export type Phase = z.infer<typeof Phase>;

export const TurnEvent = z.enum([
  "START",
  "RESUME",
  "RESUME_CALLS",
  "GENERATE",
  "REPLY",
  "CALLS",
  "DISCARD",
  "BACK_OFF",
  "BATCH_CLOSED",
  "WAIT",
  "CHECK",
  "CHECKED",
  "STOP",
  "CRASH",
  "SUSPEND",
  "CONTINUE",
  "CONTINUE_CALLS",
  "ANSWER",
  "FAIL",
  "LIMIT",
  "CANCEL",
]);
export type TurnEvent = z.infer<typeof TurnEvent>;

const whileWorking = { STOP: "stopping", CRASH: "interrupted" } as const;
const whenUnfinished = { START: "ready", RESUME: "ready" } as const;

export const turnChart = createMachine({
  id: "turn",
  types: {} as { events: { type: TurnEvent } },
  initial: "idle",
  states: {
    idle: { on: { START: "ready" } },
    // A decision passes through here and never ends here.
    ready: {
      on: {
        GENERATE: "generating",
        BACK_OFF: "backing_off",
        WAIT: "waiting_for_jobs",
        CHECK: "checking",
        STOP: "stopping",
        ANSWER: "answered",
        FAIL: "failed",
        LIMIT: "limit",
      },
    },
    generating: { on: { REPLY: "ready", CALLS: "running_tools", DISCARD: "ready", ...whileWorking } },
    backing_off: {
      on: { GENERATE: "generating", CHECK: "checking", FAIL: "failed", LIMIT: "limit", ...whileWorking },
    },
    running_tools: { on: { BATCH_CLOSED: "ready", SUSPEND: "waiting", ...whileWorking } },
    waiting_for_jobs: {
      on: {
        GENERATE: "generating",
        CHECK: "checking",
        SUSPEND: "waiting",
        ANSWER: "answered",
        FAIL: "failed",
        LIMIT: "limit",
        ...whileWorking,
      },
    },
    // The engine runs an internal task between rounds: it compacts, reads the tree or runs the tests.
    checking: { on: { CHECKED: "ready", ...whileWorking } },
    // Whatever was in flight still reports, and starts nothing.
    stopping: {
      on: {
        REPLY: "stopping",
        CALLS: "stopping",
        DISCARD: "stopping",
        BATCH_CLOSED: "stopping",
        SUSPEND: "waiting",
        LIMIT: "limit",
        CANCEL: "cancelled",
      },
    },
    interrupted: {
      on: {
        DISCARD: "interrupted",
        BATCH_CLOSED: "interrupted",
        RESUME: "ready",
        RESUME_CALLS: "running_tools",
      },
    },
    // It is suspended until a person answers a question, and needs no process.
    waiting: { on: { CONTINUE: "ready", CONTINUE_CALLS: "running_tools" } },
    answered: { on: { START: "ready" } },
    failed: { on: whenUnfinished },
    limit: { on: whenUnfinished },
    cancelled: { on: whenUnfinished },
  },
});

function consultChart(phase: Phase, type: TurnEvent): Phase | null {
  const snapshot = turnChart.resolveState({ value: phase });
  if (!snapshot.can({ type })) return null;
  const [next] = transition(turnChart, snapshot, { type });
  return Phase.parse(next.value);
}

// A step of the chart costs about as much as the rest of a decision, and the chart is finite.
const consulted = new Map<string, Phase | null>();

/** The next phase, or null if the event cannot happen in this one. */
export function turnStep(phase: Phase, event: TurnEvent): Phase | null {
  const key = `${phase} ${event}`;
  if (!consulted.has(key)) consulted.set(key, consultChart(phase, event));
  return consulted.get(key) ?? null;
}

/** Whether the turn is at work, so that a stop or a crash would cut it short. */
export function isWorking(phase: Phase): boolean {
  return turnStep(phase, "STOP") !== null;
}

/** Whether the turn has not ended yet. */
export function isOpen(phase: Phase): boolean {
  return isWorking(phase) || phase === "stopping";
}
