// When a snapshot of the directory is taken: before the first call that can write, and at a turn's end if one has run since.
import { changeOf } from "../../workspace/changes.ts";
import type { Decision } from "../decision.ts";
import { traitsOf } from "../lookup.ts";
import type { TextRef } from "../schema/facts.ts";
import type { InputOf } from "../schema/inputs.ts";
import type { Next, SessionState } from "../schema/state.ts";
import { recordCheckpoint } from "./checkpoints.ts";
import { verifiesFinalTree } from "./final-tree.ts";
import { callMayWrite } from "./refusals.ts";
import { NO_RESULT, settleCall } from "./results.ts";
import { beginTask, finishTask, taskOf } from "./tasks.ts";

function startSnapshot(decision: Decision, next: Next = {}, stopsProcesses = false): void {
  const { tree } = decision.state;
  decision.emit({
    type: "tree.reading",
    rule: "changes",
    data: {
      turn_id: decision.turnId,
      against: tree?.first ?? null,
      ...(stopsProcesses && { stops_processes: true }),
    },
    // Cleared as the snapshot starts, so that a job which ends during it forces another.
    next: { ...beginTask(decision, "tree"), ...(tree && { tree: { ...tree, dirty: false } }), ...next },
  });
}

/** Whether a call that can write must wait for the turn's first snapshot. */
export function snapshotsBeforeWrite(decision: Decision): boolean {
  const { tree, errand } = decision.state;
  if (!decision.config.readsTree || tree) return false;
  if (!errand) startSnapshot(decision);
  return true;
}

/** Whether a call must wait for a snapshot, since a policy lets it start only if no file has changed. */
export function snapshotsBeforeVerdict(decision: Decision): boolean {
  const { readsTree, checkpoints } = decision.config;
  if (!readsTree || !checkpoints || decision.input.type === "tree") return false;
  if (!decision.state.errand) startSnapshot(decision);
  return true;
}

/** Whether a turn's end must wait for a snapshot. `next` keeps what is to follow it. */
export function snapshotsBeforeEnd(decision: Decision, next?: Next, stopsProcesses = false): boolean {
  if (!decision.state.tree?.dirty || decision.startsNothing) return false;
  startSnapshot(decision, next, stopsProcesses);
  return true;
}

/** Something has run, or has had the chance to, that can write. */
export function markDirty(state: SessionState): Next {
  const { tree, verifying } = state;
  // The write may be to an ignored file or outside the directory, so no snapshot can show that the last verdict still holds.
  const outdatesTests = verifying && !verifying.stale && verifiesFinalTree(state);
  return {
    ...(tree && !tree.dirty && { tree: { ...tree, dirty: true } }),
    ...(outdatesTests && { verifying: { ...verifying, stale: true } }),
  };
}

/** The turn has no first snapshot yet, so the next call that can write asks for one again. */
function failWaitingCall(decision: Decision, error: TextRef): void {
  const data = { turn_id: decision.turnId, kind: "tree" } as const;
  decision.emit({ type: "errand.abandoned", rule: "turn", data, next: finishTask(decision) });
  const waiting = Object.entries(decision.state.calls).find(([, call]) => {
    const traits = traitsOf(decision.config, call.name);
    return call.startedAt === null && traits !== undefined && callMayWrite(traits, call);
  });
  if (waiting === undefined) return;
  const failed = { success: false, status: "failed", cause: "no_checkpoint", error } as const;
  settleCall(decision, waiting[0], "checkpoint", { ...NO_RESULT, ...failed });
}

export function takeSnapshot(decision: Decision, input: InputOf<"tree">): void {
  taskOf(decision, "tree");
  const { reading, paths, differences, checkpoint } = input;
  const { tree, verifying } = decision.state;
  recordCheckpoint(decision, checkpoint);
  if (!tree && checkpoint && "error" in checkpoint) {
    failWaitingCall(decision, checkpoint.error);
    return;
  }
  const { digest, partial } = reading;
  // A repair may lie where no snapshot looks, as an installed package does.
  const isRepair = verifying?.told && verifying.report.verdict !== "lost_tests";
  const mayHaveChanged = tree && (partial || digest !== tree.latest || isRepair);
  decision.emit({
    type: "tree.read",
    rule: "changes",
    data: {
      turn_id: decision.turnId,
      stage: tree ? "after" : "before",
      ...reading,
      paths,
      changes: differences.map((difference) => changeOf(difference, partial)),
    },
    next: {
      tree: { first: tree?.first ?? digest, latest: digest, dirty: tree?.dirty ?? false },
      ...(verifying && mayHaveChanged && { verifying: { ...verifying, stale: true } }),
      ...finishTask(decision),
    },
  });
}
