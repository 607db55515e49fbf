// Calls and jobs: it runs every tool, and has the two that run and manage commands.

import { type Feature, withServices } from "../../core/feature.ts";
import type { Tool } from "../../core/tool.ts";
import { bash, type ShellServices } from "./bash.ts";
import { jobs } from "./jobs.ts";
import { CallRunner, type CallRunnerDeps } from "./runner.ts";

export const CALL_TOOLS: readonly Tool<ShellServices>[] = [bash, jobs];

export function callsFeature(deps: CallRunnerDeps, services: ShellServices): Feature {
  const runner = new CallRunner(deps);
  return {
    tools: withServices(CALL_TOOLS, services),
    onEvent: (event, state) => runner.onEvent(event, state),
    report: (workId, put) => runner.report(workId, put),
    abandon: () => runner.abandon(),
  };
}
