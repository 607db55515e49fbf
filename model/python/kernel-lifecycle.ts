// When the Python kernel starts, restores, saves and shuts down. The chart has no context and no guards, so it is
// finite and its laws are checked on every path. The engine performs its actions, and reports back with events.
import { createMachine, transition } from "xstate";
import * as z from "zod";

export const KernelState = z.enum([
  "stopped",
  "stopped_while_saving",
  "start_queued",
  "starting",
  "restoring",
  "starting_empty",
  "idle",
  "unsaved",
  "saving",
  "saving_outdated",
  "running",
  "running_while_saving",
  "cancelling_save",
  "final_save",
  "exiting",
  "closed",
]);
export type KernelState = z.infer<typeof KernelState>;

export const KernelEvent = z.enum([
  // A cell needs a kernel, and none is ready.
  "START",
  "STARTED",
  // It started, and there is a snapshot that it may load.
  "SNAPSHOT_FOUND",
  "START_FAILED",
  // The kernel survived the restore, whether or not that succeeded.
  "RESTORE_ENDED",
  "RESTORE_CRASHED",
  "CELL_STARTED",
  "CELL_ENDED",
  // A call of a @remote function, which can change the names as a cell does.
  "CALL_ENDED",
  "IDLE_TIMEOUT",
  // It succeeded, failed or was cancelled.
  "SAVE_ENDED",
  "EXITED",
  "EXIT_TIMEOUT",
  "CLOSE",
  "KILL",
]);
export type KernelEvent = z.infer<typeof KernelEvent>;

export const KernelAction = z.enum([
  "start",
  "restore",
  "start_empty",
  // These two answer the cell that waits for the kernel.
  "report_ready",
  "report_failure",
  "start_idle_timer",
  "save",
  "cancel_save",
  "ask_to_exit",
  "kill",
]);
export type KernelAction = z.infer<typeof KernelAction>;

const killOnClose = { CLOSE: "closed", KILL: "closed" } as const;
const becomeReady = { target: "idle", actions: "report_ready" } as const;
const whileStarting = {
  CLOSE: { target: "closed", actions: "report_failure" },
  KILL: { target: "closed", actions: "report_failure" },
} as const;
const whileSpawning = {
  ...whileStarting,
  STARTED: becomeReady,
  START_FAILED: { target: "stopped", actions: "report_failure" },
} as const;

export const kernelChart = createMachine({
  id: "kernel",
  types: {} as { events: { type: KernelEvent }; actions: { type: KernelAction } },
  initial: "stopped",
  states: {
    stopped: { on: { START: "starting", ...killOnClose } },
    // The last kernel's snapshot may still be completed, and the next kernel must read that one.
    stopped_while_saving: { on: { START: "start_queued", SAVE_ENDED: "stopped", ...killOnClose } },
    start_queued: { on: { SAVE_ENDED: "starting", ...whileStarting } },
    starting: { entry: "start", on: { SNAPSHOT_FOUND: "restoring", ...whileSpawning } },
    restoring: {
      entry: "restore",
      on: { RESTORE_ENDED: becomeReady, RESTORE_CRASHED: "starting_empty", ...whileStarting },
    },
    starting_empty: { entry: "start_empty", on: whileSpawning },
    idle: {
      on: {
        CELL_STARTED: "running",
        CALL_ENDED: "unsaved",
        EXITED: "stopped",
        CLOSE: "exiting",
        KILL: "closed",
      },
    },
    unsaved: {
      entry: "start_idle_timer",
      on: {
        CELL_STARTED: "running",
        CALL_ENDED: { actions: "start_idle_timer" },
        IDLE_TIMEOUT: { target: "saving", actions: "save" },
        EXITED: "stopped",
        CLOSE: { target: "final_save", actions: "save" },
        KILL: "closed",
      },
    },
    // A forked copy of the kernel writes the snapshot, so cells can run meanwhile.
    saving: {
      on: {
        CELL_STARTED: "running_while_saving",
        CALL_ENDED: "saving_outdated",
        SAVE_ENDED: "idle",
        EXITED: "stopped_while_saving",
        CLOSE: "final_save",
        KILL: "closed",
      },
    },
    saving_outdated: {
      on: {
        CELL_STARTED: "running_while_saving",
        SAVE_ENDED: "unsaved",
        EXITED: "stopped_while_saving",
        CLOSE: "cancelling_save",
        KILL: "closed",
      },
    },
    running: { on: { CELL_ENDED: "unsaved", EXITED: "stopped", ...killOnClose } },
    running_while_saving: {
      on: {
        CELL_ENDED: "saving_outdated",
        SAVE_ENDED: "running",
        EXITED: "stopped_while_saving",
        ...killOnClose,
      },
    },
    cancelling_save: {
      entry: "cancel_save",
      on: { SAVE_ENDED: { target: "final_save", actions: "save" }, EXITED: "closed", KILL: "closed" },
    },
    final_save: { on: { SAVE_ENDED: "exiting", EXITED: "closed", KILL: "closed" } },
    exiting: { entry: "ask_to_exit", on: { EXITED: "closed", EXIT_TIMEOUT: "closed", KILL: "closed" } },
    closed: { entry: "kill" },
  },
});

export interface KernelStep {
  state: KernelState;
  actions: readonly KernelAction[];
}

function consultChart(state: KernelState, type: KernelEvent): KernelStep {
  const [next, actions] = transition(kernelChart, kernelChart.resolveState({ value: state }), { type });
  return {
    state: KernelState.parse(next.value),
    actions: actions.map((action) => KernelAction.parse(action.type)),
  };
}

// A step of the chart costs more than a small cell's round trip.
const steps = new Map<string, KernelStep>();

/** An event that the state does not handle changes nothing. */
export function kernelStep(state: KernelState, event: KernelEvent): KernelStep {
  const key = `${state} ${event}`;
  const step = steps.get(key) ?? consultChart(state, event);
  steps.set(key, step);
  return step;
}

/** Whether a cell can start now. */
export function acceptsCell(state: KernelState): boolean {
  return kernelStep(state, "CELL_STARTED").state !== state;
}

export const SnapshotOrigin = z.enum(["same_transport", "host", "other_transport"]);
export type SnapshotOrigin = z.infer<typeof SnapshotOrigin>;

/** Loading a pickle runs its code, so a snapshot must not gain access that the kernel which wrote it lacked. */
export function mayRestore(origin: SnapshotOrigin, isInDefaultSandbox: boolean): boolean {
  return origin === "same_transport" || (origin === "host" && isInDefaultSandbox);
}
