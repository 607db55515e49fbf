// Changed files: takes snapshots of the session's directory, and reports how two differ.

import type { Feature, LoopInputs } from "../../core/feature.ts";
import type { Observation } from "../../core/observation.ts";
import type { ChangesSoFar, FileChange } from "../../views/changed-files.ts";
import type { StopProcesses } from "../calls/stop-processes.ts";
import { TaskRunner } from "../calls/task-runner.ts";
import type { TreePlace, TreeSeen } from "./tree.ts";

export type ReadTree = (place: TreePlace, against: string | null, written: FileChange[]) => Promise<TreeSeen>;

const readRealTree: ReadTree = async (...order) => (await import("./tree.ts")).readTree(...order);

interface ChangesParts extends LoopInputs {
  place: TreePlace;
  views: { latestTurn: { written: FileChange[]; changesSoFar: ChangesSoFar | null } };
  stopProcesses: StopProcesses;
  /** Stands in for the disk. */
  readTree?: ReadTree | undefined;
}

export interface ChangesFeature extends Feature {
  /** Keeps what the tests have just written out of the turn's changes. */
  ignoreTestOutput(): Promise<void>;
}

export function changesFeature(parts: ChangesParts): ChangesFeature {
  const { place, views, readTree = readRealTree } = parts;
  const tasks = new TaskRunner(parts);
  return {
    onEvent(event) {
      tasks.onEvent(event);
      if (event.type !== "tree.reading") return;
      tasks.run(async ({ force }) => {
        if (event.data.stops_processes) await parts.stopProcesses(force);
        return observeTree(await readTree(place, event.data.against, views.latestTurn.written));
      });
    },
    abandon: () => tasks.kill(),
    async ignoreTestOutput() {
      const { changesSoFar } = views.latestTurn;
      if (changesSoFar === null || readTree !== readRealTree) return;
      await (await import("./tree.ts")).discountTestOutput(place, changesSoFar);
    },
  };
}

export function observeTree({ reading, differences }: TreeSeen): Observation {
  return (put) => ({
    type: "tree",
    reading,
    paths: put(JSON.stringify(differences.map(({ path }) => path))),
    differences: differences.map(({ path: _, ...difference }) => difference),
  });
}
