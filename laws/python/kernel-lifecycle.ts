// The laws follow what is really in progress, judged only from the events and from the actions that were ordered.
// They allow every event that could then happen, whether or not the chart expects it.
import { match } from "ts-pattern";
import { initialTransition } from "xstate";
import * as z from "zod";
import {
  acceptsCell,
  KernelAction,
  KernelEvent,
  KernelState,
  type KernelStep,
  kernelChart,
  kernelStep,
  mayRestore,
  SnapshotOrigin,
} from "../../model/python/kernel-lifecycle.ts";
import { invariant, law, machine } from "../law.ts";

const World = z.object({
  process: z.enum([
    "none",
    "starting",
    "started",
    "restoring",
    "crashed",
    "starting_empty",
    "usable",
    "ready",
    "exiting",
  ]),
  cellWaits: z.boolean(),
  cellRuns: z.boolean(),
  /** Code has run in this kernel since its last save began. */
  hasChanges: z.boolean(),
  timerRuns: z.boolean(),
  save: z.enum(["none", "running", "cancelled"]),
  shutdown: z.enum(["none", "graceful", "forced"]),
  isKilled: z.boolean(),
});
type World = z.infer<typeof World>;

/** The world just after the latest event, and the actions that the chart answered it with. */
const Latest = z.object({ world: World, actions: z.array(KernelAction).max(2) });
type Latest = z.infer<typeof Latest>;

const NO_PROCESS = { process: "none", cellRuns: false, hasChanges: false } as const;

function afterEvent(world: World, event: KernelEvent): World {
  const isOpen = world.shutdown === "none";
  const change = match(event)
    .returnType<Partial<World>>()
    .with("START", () => ({ cellWaits: true }))
    .with("STARTED", "RESTORE_ENDED", () => ({ process: "usable" }))
    .with("SNAPSHOT_FOUND", () => ({ process: "started" }))
    .with("RESTORE_CRASHED", () => ({ process: "crashed" }))
    .with("START_FAILED", "EXITED", () => NO_PROCESS)
    .with("CELL_STARTED", () => ({ cellRuns: true }))
    .with("CELL_ENDED", () => ({ cellRuns: false, hasChanges: true }))
    .with("CALL_ENDED", () => ({ hasChanges: world.hasChanges || isOpen }))
    .with("IDLE_TIMEOUT", () => ({ timerRuns: false }))
    .with("SAVE_ENDED", () => ({ save: "none" }))
    .with("CLOSE", () => (isOpen ? { shutdown: "graceful" } : {}))
    .with("KILL", "EXIT_TIMEOUT", () => ({ shutdown: "forced" }))
    .exhaustive();
  return { ...world, ...change };
}

function afterAction(world: World, action: KernelAction): World {
  const change = match(action)
    .returnType<Partial<World>>()
    .with("start", () => ({ process: "starting" }))
    .with("restore", () => ({ process: "restoring" }))
    .with("start_empty", () => ({ process: "starting_empty" }))
    .with("report_ready", () => ({ process: "ready", cellWaits: false }))
    .with("report_failure", () => ({ cellWaits: false }))
    .with("start_idle_timer", () => ({ timerRuns: true }))
    .with("save", () => ({ save: "running", hasChanges: false }))
    .with("cancel_save", () => ({ save: "cancelled" }))
    .with("ask_to_exit", () => ({ process: "exiting" }))
    .with("kill", () => ({ ...NO_PROCESS, isKilled: true }))
    .exhaustive();
  return { ...world, ...change };
}

function now({ world, actions }: Latest): World {
  return actions.reduce(afterAction, world);
}

function canHappen({ ghost, event }: { ghost: Latest; event: KernelEvent }): boolean {
  const { process, cellRuns, timerRuns, save, shutdown } = now(ghost);
  return match(event)
    .with("START", () => process !== "ready" && shutdown === "none")
    .with("STARTED", "START_FAILED", () => process === "starting" || process === "starting_empty")
    .with("SNAPSHOT_FOUND", () => process === "starting")
    .with("RESTORE_ENDED", "RESTORE_CRASHED", () => process === "restoring")
    .with("CELL_STARTED", () => process === "ready" && !cellRuns && shutdown === "none")
    .with("CELL_ENDED", () => cellRuns)
    .with("CALL_ENDED", () => process === "ready")
    .with("IDLE_TIMEOUT", () => timerRuns)
    .with("SAVE_ENDED", () => save !== "none")
    .with("EXITED", () => process === "ready" || process === "exiting")
    .with("EXIT_TIMEOUT", () => process === "exiting")
    .with("CLOSE", "KILL", () => true)
    .exhaustive();
}

function atFirst(): Latest {
  const quiet = {
    cellWaits: false,
    timerRuns: false,
    save: "none",
    shutdown: "none",
    isKilled: false,
  } as const;
  return { world: { ...NO_PROCESS, ...quiet }, actions: [] };
}

function follow({ ghost, event, step }: { ghost: Latest; event: KernelEvent; step: KernelStep }): Latest {
  return { world: afterEvent(now(ghost), event), actions: [...step.actions] };
}

const kernel = machine({
  setting: z.null(),
  state: KernelState,
  event: KernelEvent,
  initial: () => KernelState.parse(initialTransition(kernelChart)[0].value),
  step: (_, state, event) => kernelStep(state, event),
});

export const kernel_starts_only_for_a_cell = invariant(kernel, {
  says: "a kernel is started only for a waiting cell, and only once the last kernel has ended and its save is over",
  ghost: Latest,
  start: atFirst,
  given: canHappen,
  track: follow,
  holds: ({ ghost: { world, actions } }) =>
    !actions.includes("start") || (world.cellWaits && world.process === "none" && world.save === "none"),
});

export const waiting_cell_is_never_forgotten = invariant(kernel, {
  says: "while a cell waits for a kernel, a start, a restore or the last kernel's save is in progress",
  ghost: Latest,
  start: atFirst,
  given: canHappen,
  track: follow,
  holds: ({ ghost }) => {
    const { cellWaits, process, save } = now(ghost);
    const isStarting = ["starting", "restoring", "starting_empty"].includes(process);
    return !cellWaits || isStarting || (process === "none" && save !== "none");
  },
});

export const bad_snapshot_never_blocks_a_cell = invariant(kernel, {
  says: "a snapshot is restored before any cell runs, and if that kills the kernel, the cell gets an empty one",
  ghost: Latest,
  start: atFirst,
  given: canHappen,
  track: follow,
  holds: ({ ghost: { world, actions } }) =>
    actions.includes("restore") === (world.process === "started") &&
    actions.includes("start_empty") === (world.process === "crashed") &&
    actions.includes("report_ready") === (world.process === "usable"),
});

export const cell_runs_only_in_a_ready_kernel = invariant(kernel, {
  says: "a cell is accepted exactly when the kernel is ready, runs no other cell, and is not being closed",
  ghost: Latest,
  start: atFirst,
  given: canHappen,
  track: follow,
  holds: ({ state, ghost }) => {
    const { process, cellRuns, shutdown } = now(ghost);
    return acceptsCell(state) === (process === "ready" && !cellRuns && shutdown === "none");
  },
});

export const snapshot_is_replaced_only_by_newer_work = invariant(kernel, {
  says: "a save begins only between cells, one at a time, and in a kernel that has run code since the last",
  ghost: Latest,
  start: atFirst,
  given: canHappen,
  track: follow,
  holds: ({ ghost: { world, actions } }) =>
    !actions.includes("save") ||
    (world.process === "ready" && world.hasChanges && !world.cellRuns && world.save === "none"),
});

export const idle_kernel_gets_saved = invariant(kernel, {
  says: "an idle kernel with unsaved changes is either saving, or has a timer running that starts a save",
  ghost: Latest,
  start: atFirst,
  given: canHappen,
  track: follow,
  holds: ({ state, ghost }) => {
    const { hasChanges, cellRuns, save, timerRuns } = now(ghost);
    const isScheduled = timerRuns && kernelStep(state, "IDLE_TIMEOUT").actions.includes("save");
    return !hasChanges || cellRuns || save !== "none" || isScheduled;
  },
});

export const closing_an_idle_kernel_loses_nothing = invariant(kernel, {
  says: "unless a close is forced, an idle kernel is not killed, and is asked to exit only after a save of all its changes has ended",
  ghost: Latest,
  start: atFirst,
  given: canHappen,
  track: follow,
  holds: ({ ghost: { world, actions } }) => {
    const isIdle = world.process === "ready" && !world.cellRuns;
    if (actions.includes("kill"))
      return world.shutdown === "forced" || (world.shutdown === "graceful" && !isIdle);
    if (actions.includes("cancel_save")) return world.hasChanges && world.save === "running";
    return !actions.includes("ask_to_exit") || (isIdle && !world.hasChanges && world.save === "none");
  },
});

export const closing_always_ends_in_a_kill = invariant(kernel, {
  says: "a close waits only for an up-to-date save or for the exit, a forced close for nothing, and no kernel outlives it",
  ghost: Latest,
  start: atFirst,
  given: canHappen,
  track: follow,
  holds: ({ state, ghost }) => {
    const { shutdown, isKilled, process, save, hasChanges, cellRuns, cellWaits } = now(ghost);
    if (state === "closed") return isKilled && process === "none" && !cellWaits;
    const isSaving =
      process === "ready" && !cellRuns && (save === "cancelled" || (save === "running" && !hasChanges));
    return shutdown === "none" || (shutdown === "graceful" && (isSaving || process === "exiting"));
  },
});

export const closed_kernel_stays_closed = law({
  says: "after a close, no event starts anything, not even the late result of a start or a save",
  forAll: { event: KernelEvent },
  holds: ({ event }) =>
    kernelStep("closed", event).state === "closed" && kernelStep("closed", event).actions.length === 0,
});

export const snapshot_never_leaves_its_sandbox = law({
  says: "a snapshot that a sandboxed or wrapped kernel wrote is never loaded under another transport",
  forAll: { isInDefaultSandbox: z.boolean() },
  holds: ({ isInDefaultSandbox }) => !mayRestore("other_transport", isInDefaultSandbox),
});

export const snapshot_is_restored_where_it_is_safe = law({
  says: "a snapshot is loaded under its own transport, and one from the host also in the default sandbox",
  restates: true,
  forAll: { origin: SnapshotOrigin, isInDefaultSandbox: z.boolean() },
  given: ({ origin }) => origin !== "other_transport",
  holds: ({ origin, isInDefaultSandbox }) =>
    mayRestore(origin, isInDefaultSandbox) === (origin !== "host" || isInDefaultSandbox),
});
