// Verification: runs the project's tests when the rules ask, and reports how they went.

import path from "node:path";
import type { Feature, LoopInputs } from "../../core/feature.ts";
import type { Observation } from "../../core/observation.ts";
import type { CommittedEventOf } from "../../core/record.ts";
import type { StopProcesses } from "../calls/stop-processes.ts";
import { TaskRunner, type TaskSignals } from "../calls/task-runner.ts";
import type { SuiteOptions, SuiteResult } from "./suite.ts";

export type RunSuite = (options: SuiteOptions) => Promise<SuiteResult>;

const runRealSuite: RunSuite = async (options) => (await import("./suite.ts")).runSuite(options);

interface VerifyDeps extends LoopInputs {
  command: string;
  environment: Pick<SuiteOptions, "cwd" | "shell" | "folder" | "secrets">;
  artifacts: { folder: string; maxBytes: number };
  stopProcesses: StopProcesses;
  /** Keeps what the tests have just written out of the turn's changes. */
  ignoreTestOutput(): Promise<void>;
  /** Takes a checkpoint before and after, so that what the tests write is recorded as theirs. */
  aroundTests<Result>(run: () => Promise<Result>, stop: AbortSignal): Promise<Result>;
  /** Called when the tests have ended, before that is observed. */
  afterWork(): void;
  /** Replaces the project's tests. */
  runSuite?: RunSuite | undefined;
}

async function verify(
  deps: VerifyDeps,
  { data, sequence }: CommittedEventOf<"verify.started">,
  signals: TaskSignals,
  isOverLimit: () => boolean,
): Promise<Observation> {
  const { command, environment, artifacts, runSuite = runRealSuite } = deps;
  const { roster, stops_processes } = data;
  if (stops_processes) await deps.stopProcesses(signals.force, { testsFollow: true });
  const log = { path: path.join(artifacts.folder, `verify_${sequence}.log`), maxBytes: artifacts.maxBytes };
  const options = { command, roster: roster ?? null, log, ...environment, ...signals };
  const run = async () => ({ result: await runSuite(options), timedOut: isOverLimit() });
  const { result, timedOut } = await (stops_processes ? run() : deps.aroundTests(run, signals.stop));
  deps.afterWork();
  if (stops_processes) {
    await deps.stopProcesses(signals.force);
    // Only such a run directly follows a snapshot, so only here is every other change known.
    await deps.ignoreTestOutput();
  }
  return observeSuite(result, { timedOut, log: log.path, isFirst: roster === undefined });
}

export function verifyFeature(deps: VerifyDeps): Feature {
  const tasks = new TaskRunner(deps);
  let isOverLimit = false;
  return {
    onEvent(event) {
      tasks.onEvent(event);
      if (event.type === "verify.started") {
        isOverLimit = false;
        tasks.run((signals) => verify(deps, event, signals, () => isOverLimit));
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
  result: SuiteResult,
  run: { timedOut: boolean; log: string; isFirst: boolean },
): Observation {
  return (put) => ({
    type: "suite",
    run: {
      command: put(result.command),
      exit_code: run.timedOut ? null : result.exitCode,
      timed_out: run.timedOut,
      tests: result.tests,
      output_end: put(result.outputEnd),
      ...(result.isLogged && { log: run.log }),
    },
    groups: result.groups.map((group) => ({ ...group, names: put(JSON.stringify(group.names)) })),
    ...(run.isFirst && { roster: put(result.roster) }),
  });
}
