// Verification: runs the project's tests when the rules ask, and reports how they went.
import path from "node:path";
import { afterAtLeast, type Clock } from "../../base/clock.ts";
import type { Settings } from "../../base/settings/schema.ts";
import type { Feature, LoopInputs } from "../../core/feature.ts";
import type { Observation } from "../../core/observation.ts";
import type { CommittedEventOf } from "../../core/record.ts";
import { TaskRunner, type TaskSignals } from "../calls/task-runner.ts";
import type { SuiteOrder, SuiteSeen } from "./suite.ts";

export type RunSuite = (order: SuiteOrder) => Promise<SuiteSeen>;

const runRealSuite: RunSuite = async (order) => (await import("./suite.ts")).runSuite(order);

interface VerifyParts extends LoopInputs {
  settings: Settings;
  clock: Clock;
  place: Pick<SuiteOrder, "cwd" | "shell" | "folder" | "secrets">;
  artifacts: { folder: string; maxBytes: number };
  /** Ends what commands left running, and the kernel. */
  stopProcesses(force: AbortSignal): Promise<unknown>;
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
  tasks: TaskRunner,
  signals: TaskSignals,
): Promise<Observation> {
  const { settings, clock, place, artifacts, runSuite = runRealSuite } = parts;
  const { roster, limit_ms, stops_processes } = data;
  if (stops_processes) await parts.stopProcesses(signals.force);
  let timedOut = false;
  let cancel = afterAtLeast(clock, limit_ms, () => {
    timedOut = true;
    tasks.stop();
    cancel = afterAtLeast(clock, settings.killGraceMs, () => tasks.kill());
  });
  const log = { path: path.join(artifacts.folder, `verify_${sequence}.log`), maxBytes: artifacts.maxBytes };
  const order = { command: settings.verify ?? "", roster: roster ?? null, log, ...place, ...signals };
  const seen = await runSuite(order).finally(() => cancel());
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
  return {
    onEvent(event) {
      tasks.onEvent(event);
      if (event.type === "verify.started") tasks.run((signals) => verify(parts, event, tasks, signals));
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
