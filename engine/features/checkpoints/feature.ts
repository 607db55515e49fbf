// Checkpoints: takes those that the rules ask for at a turn's start and end. Calls and jobs ask for their own.

import type { Feature, LoopInputs } from "../../core/feature.ts";
import { changesSoFar, type TurnChanges, writtenFiles } from "../../views/changed-files.ts";
import type { StopProcesses } from "../calls/stop-processes.ts";
import { TaskRunner } from "../calls/task-runner.ts";
import { observeSnapshot, type SessionCheckpoints } from "./checkpoints.ts";
import type { SnapshotResult } from "./differences.ts";

interface CheckpointsFeatureDeps extends LoopInputs {
  checkpoints: SessionCheckpoints;
  views: { conversation: { latestTurn: { changes: TurnChanges } } };
  stopProcesses: StopProcesses;
  /** Replaces the disk. */
  snapshotDirectory?: (() => Promise<SnapshotResult>) | undefined;
}

export interface CheckpointsFeature extends Feature {
  /** Keeps what the tests have just written out of the turn's changes. */
  ignoreTestOutput(): Promise<void>;
  aroundTests: SessionCheckpoints["aroundTests"];
}

export function checkpointsFeature(deps: CheckpointsFeatureDeps): CheckpointsFeature {
  const { checkpoints, views, snapshotDirectory } = deps;
  const tasks = new TaskRunner(deps);
  return {
    onEvent(event, state) {
      tasks.onEvent(event);
      // Before the model is asked, so that as little as possible is mixed with what the crash cut. A failure is journaled.
      if ((event.type === "turn.resumed" || event.type === "turn.started") && state.checkpoint?.missed.length)
        checkpoints.take().catch(() => {});
      else if (event.type.startsWith("turn.") && state.deniedWrites?.pending.length)
        checkpoints.settle().catch(() => {});
      if (event.type !== "tree.reading") return;
      tasks.run(async ({ stop, force }) => {
        if (event.data.stops_processes) await deps.stopProcesses(force);
        if (snapshotDirectory) return observeSnapshot(await snapshotDirectory());
        await checkpoints.submitSnapshot(
          event.data.against,
          writtenFiles(views.conversation.latestTurn.changes),
          stop,
        );
        return () => null;
      });
    },
    close: () => checkpoints.settle().catch(() => {}),
    abandon() {
      tasks.kill();
      return checkpoints.close();
    },
    aroundTests: (run, stop) => (snapshotDirectory ? run() : checkpoints.aroundTests(run, stop)),
    async ignoreTestOutput() {
      if (!snapshotDirectory)
        await checkpoints.afterTests(changesSoFar(views.conversation.latestTurn.changes));
    },
  };
}
