// Verification: runs the project's tests when the rules ask, and reports how they went.

import path from "node:path";
import type { Feature, LoopInputs } from "../../core/feature.ts";
import type { Observation } from "../../core/observation.ts";
import type { CommittedEventOf } from "../../core/record.ts";
import type { StopProcesses } from "../calls/stop-processes.ts";
import { TaskRunner, type TaskSignals } from "../calls/task-runner.ts";
import type { SuiteOrder, SuiteSeen } from "./suite.ts";

export type RunSuite = (order: SuiteOrder) => Promise<SuiteSeen>;

const runRealSuite: RunSuite = async (order) => (await import("./suite.ts")).runSuite(order);

interface VerifyParts extends LoopInputs {
  command: string;
  place: Pick<SuiteOrder, "cwd" | "shell" | "folder" | "secrets">;
  artifacts: { folder: string; maxBytes: number };
  stopProcesses: StopProcesses;
  /** Keeps what the tests have just written out of the turn's changes. */
  ignoreTestOutput(): Promise<void>;
  /** Called when the tests have ended, before that is observed. */
  afterWork(): void;
  /** Stands in for the project's tests. */
  runSuite?: RunSuite | undefined;
}

async function verify(
  parts: VerifyParts,
  { data, sequence }: CommittedEventOf<"verify.started">,
  signals: TaskSignals,
  isOverLimit: () => boolean,
): Promise<Observation> {
  const { command, place, artifacts, runSuite = runRealSuite } = parts;
  const { roster, stops_processes } = data;
  if (stops_processes) await parts.stopProcesses(signals.force, { testsFollow: true });
  const log = { path: path.join(artifacts.folder, `verify_${sequence}.log`), maxBytes: artifacts.maxBytes };
  const order = { command, roster: roster ?? null, log, ...place, ...signals };
  const seen = await runSuite(order);
  const timedOut = isOverLimit();
  parts.afterWork();
  if (stops_processes) {
    await parts.stopProcesses(signals.force);
    // Only such a run directly follows a snapshot, so only here is every other change known.
    await parts.ignoreTestOutput();
  }
  return observeSuite(seen, { timedOut, log: log.path, isFirst: roster === undefined });
}

export function verifyFeature(parts: VerifyParts): Feature {
  const tasks = new TaskRunner(parts);
  let isOverLimit = false;
  return {
    onEvent(event) {
      tasks.onEvent(event);
      if (event.type === "verify.started") {
        isOverLimit = false;
        tasks.run((signals) => verify(parts, event, signals, () => isOverLimit));
      }
      if (event.type === "verify.stopping") {
        isOverLimit = true;
        tasks.stop();
      }
      if (event.type === "verify.killing") tasks.kill();
    },
    abandon: () => tasks.kill(),
  };
}

export function observeSuite(
  seen: SuiteSeen,
  run: { timedOut: boolean; log: string; isFirst: boolean },
): Observation {
  return (put) => ({
    type: "suite",
    run: {
      command: put(seen.command),
      exit_code: run.timedOut ? null : seen.exitCode,
      timed_out: run.timedOut,
      tests: seen.tests,
      output_end: put(seen.outputEnd),
      ...(seen.isLogged && { log: run.log }),
    },
    groups: seen.groups.map((group) => ({ ...group, names: put(JSON.stringify(group.names)) })),
    ...(run.isFirst && { roster: put(seen.roster) }),
  });
}
