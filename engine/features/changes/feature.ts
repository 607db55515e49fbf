// Changed files: takes snapshots of the session's directory, and reports how two differ.

import type { Feature, LoopInputs } from "../../core/feature.ts";
import type { Observation } from "../../core/observation.ts";
import { changesSoFar, type FileChange, type TurnChanges, writtenFiles } from "../../views/changed-files.ts";
import type { StopProcesses } from "../calls/stop-processes.ts";
import { TaskRunner } from "../calls/task-runner.ts";
import type { SnapshotPaths, SnapshotResult } from "./snapshots.ts";

export type SnapshotDirectory = (
  paths: SnapshotPaths,
  against: string | null,
  written: FileChange[],
) => Promise<SnapshotResult>;

const snapshotRealDirectory: SnapshotDirectory = async (...args) =>
  (await import("./snapshots.ts")).snapshotDirectory(...args);

interface ChangesDeps extends LoopInputs {
  paths: SnapshotPaths;
  views: { conversation: { latestTurn: { changes: TurnChanges } } };
  stopProcesses: StopProcesses;
  /** Replaces the disk. */
  snapshotDirectory?: SnapshotDirectory | undefined;
}

export interface ChangesFeature extends Feature {
  /** Keeps what the tests have just written out of the turn's changes. */
  ignoreTestOutput(): Promise<void>;
}

export function changesFeature(deps: ChangesDeps): ChangesFeature {
  const { paths, views, snapshotDirectory = snapshotRealDirectory } = deps;
  const tasks = new TaskRunner(deps);
  return {
    onEvent(event) {
      tasks.onEvent(event);
      if (event.type !== "tree.reading") return;
      tasks.run(async ({ force }) => {
        if (event.data.stops_processes) await deps.stopProcesses(force);
        return observeSnapshot(
          await snapshotDirectory(
            paths,
            event.data.against,
            writtenFiles(views.conversation.latestTurn.changes),
          ),
        );
      });
    },
    abandon: () => tasks.kill(),
    async ignoreTestOutput() {
      const soFar = changesSoFar(views.conversation.latestTurn.changes);
      if (soFar === null || snapshotDirectory !== snapshotRealDirectory) return;
      await (await import("./snapshots.ts")).discountTestOutput(paths, soFar);
    },
  };
}

export function observeSnapshot({ reading, differences }: SnapshotResult): Observation {
  return (put) => ({
    type: "tree",
    reading,
    paths: put(JSON.stringify(differences.map(({ path }) => path))),
    differences: differences.map(({ path: _, ...difference }) => difference),
  });
}
