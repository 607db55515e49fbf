// The features of an open session, each given what it needs of the others.

import { runSpending } from "../../model/session/spend-counts.ts";
import { artifactFolder, sessionFolder } from "../base/home.ts";
import { projectOf } from "../base/project-files.ts";
import type { Secrets } from "../base/secrets/secrets.ts";
import type { Feature, LoopInputs } from "../core/feature.ts";
import type { Loop } from "../core/loop.ts";
import type { Tool, ToolEnvironment } from "../core/tool.ts";
import { budgetsFeature } from "../features/budgets/feature.ts";
import type { TreeSpending } from "../features/budgets/tree-spending.ts";
import { callsFeature } from "../features/calls/feature.ts";
import { nestedCallsFeature, type RunNested } from "../features/calls/nested-calls.ts";
import type { ProgressTracker } from "../features/calls/progress.ts";
import { processStopper } from "../features/calls/stop-processes.ts";
import { checkpointsFeature } from "../features/checkpoints/feature.ts";
import { clientsFeature } from "../features/clients/feature.ts";
import { filesFeature } from "../features/files/feature.ts";
import { historyFeature } from "../features/history/feature.ts";
import { instructionsFeature } from "../features/instructions/feature.ts";
import { mcpFeature } from "../features/mcp/feature.ts";
import { pythonFeature } from "../features/python/feature.ts";
import { KernelHost } from "../features/python/host.ts";
import { requestsFeature } from "../features/requests/feature.ts";
import { subagentsFeature } from "../features/subagents/feature.ts";
import type { ParentSession } from "../features/subagents/parent.ts";
import { verifyFeature } from "../features/verify/feature.ts";
import { webFeature } from "../features/web/feature.ts";
import type { RuntimeDeps } from "./deps.ts";
import { sessionProviders } from "./providers.ts";
import type { EventPublisher } from "./publisher.ts";
import type { Services } from "./services.ts";
import { BUILT_IN_TOOLS } from "./toolbox.ts";

export interface FeatureDeps extends RuntimeDeps {
  services: Services;
  secrets: Secrets;
  spending: TreeSpending;
  loop: Loop;
  inputs: LoopInputs;
  progress: ProgressTracker;
  publisher: EventPublisher;
  /** The session as its subagents see it. */
  parent: ParentSession;
}

const BUILT_IN_TOOLBOX = new Map(BUILT_IN_TOOLS.map((tool) => [tool.spec.name, tool]));

function toolEnvironment(cwd: string, secrets: Secrets, { mounts }: Services): ToolEnvironment {
  return { cwd, secrets, ...(mounts && { rewritePaths: (message) => mounts.withMountPaths(message) }) };
}

export function nestedCallRunner({
  plan,
  loop,
  secrets,
  services,
}: Pick<FeatureDeps, "plan" | "loop" | "secrets" | "services">): Feature & { run: RunNested } {
  const environment = toolEnvironment(plan.setup.cwd, secrets, services);
  const afterCommand = (): void => services.protection?.check();
  const deps = {
    loop,
    policy: plan.policy,
    policies: plan.policies,
    environment,
    toolbox: BUILT_IN_TOOLBOX,
    afterCommand,
    checkpoints: services.checkpoints,
  };
  return nestedCallsFeature(deps);
}

export function openFeatures(deps: FeatureDeps): Feature[] {
  const {
    id,
    host,
    store,
    plan,
    views,
    taskOverrides,
    services,
    secrets,
    loop,
    inputs,
    progress,
    publisher,
  } = deps;
  const { shell, env, transport, protection, mounts, files, budgetReader, withheldVariables, checkpoints } =
    services;
  const { home, clock } = host;
  const { settings } = plan;
  const { cwd } = plan.setup;
  const folder = sessionFolder(home, id);
  const artifacts = { folder: artifactFolder(home, id), maxBytes: settings.artifactMaxBytes };
  const environment = toolEnvironment(cwd, secrets, services);
  const afterWork = (): void => protection?.check();

  const subagents = subagentsFeature({
    parent: deps.parent,
    checkpoints,
    openedIn: deps.from.state,
    slots: deps.slots,
    createSubagentRun: deps.createSubagentRun,
    environment,
    artifacts,
    onSubagentEvent: (child_id, event) => publisher.publishLive("child.event", { child_id, event }),
  });
  const nestedCalls = nestedCallRunner(deps);
  const kernel = new KernelHost({
    transport,
    shims: services.shims,
    settings,
    home,
    folder,
    env,
    skills: plan.skills,
    cellsSoFar: () => views.session.cells,
    services: { ...environment, ...files, runNested: nestedCalls.run, subagents: subagents.subagents },
  });
  const processes = processStopper(
    loop,
    taskOverrides?.endProcesses ?? ((force) => Promise.all([kernel.stop(force), shell.endLeftovers(force)])),
  );
  const { stopProcesses } = processes;
  const snapshots = checkpointsFeature({
    ...inputs,
    views,
    stopProcesses,
    checkpoints,
    snapshotDirectory: taskOverrides?.snapshotDirectory,
  });
  const playback = plan.playback?.attach(id, loop, plan);
  const instructions = instructionsFeature({
    project: projectOf(cwd, home, host.env),
    mayRead: (file) => files.paths.allows("read", file) && !plan.policies?.restrictsReading(file),
    isInContext: (name) => views.prompt.holdsInstructions(name),
  });
  const { instructionsFor } = instructions;
  const toolNamed = (name: string): Tool | undefined => {
    const tool = plan.toolbox.get(name);
    // A user's tool belongs to no feature, and runs as it is.
    const ready = tool && (featureTools.get(tool.spec) ?? (tool as Tool));
    return ready && (playback?.wrap(ready) ?? ready);
  };

  const features: Feature[] = [
    // First, since it must record the protected files before any work starts.
    protection ?? {},
    playback ?? {},
    requestsFeature({
      ...inputs,
      budgetReader,
      views,
      clock,
      replyContext: plan,
      providers: sessionProviders(playback?.providers ?? plan.providers, {
        clock,
        secrets,
        onRateLimit: (model, wait_ms) => publisher.publishLive("provider.waiting", { model, wait_ms }),
      }),
      onDelta: ({ kind, text }, turn_id) =>
        publisher.publishLive(kind === "text" ? "output.message.delta" : "reason.thinking.delta", {
          turn_id,
          delta: text,
        }),
    }),
    instructions,
    callsFeature(
      { ...inputs, instructionsFor, toolNamed, progress, environment, artifacts, afterWork, checkpoints },
      { shell, withheldVariables },
    ),
    filesFeature(files),
    webFeature({ network: [settings.network].flat() }),
    mcpFeature(
      plan.mcp,
      { home, env: host.env, secrets, warn: (message) => host.warnOnce?.(message) },
      kernel.remote,
    ),
    pythonFeature({ kernel, shell }),
    historyFeature({ sessionId: id, store, lineage: () => views.lineage, folder }),
    budgetsFeature({
      funds: () => budgetReader.funds(),
      runSpending: () => runSpending(loop.state, deps.spending.factsFor(id)),
    }),
    clientsFeature(plan.toolbox, services.client),
    services.shims ?? {},
    nestedCalls,
    processes,
    snapshots,
    verifyFeature({
      ...inputs,
      command: settings.verify ?? "",
      artifacts,
      stopProcesses,
      afterWork,
      environment: { cwd, shell, folder, secrets },
      ignoreTestOutput: snapshots.ignoreTestOutput,
      aroundTests: snapshots.aroundTests,
      runSuite: taskOverrides?.runSuite,
    }),
    subagents,
    { abandon: () => mounts?.close() },
  ];
  const featureTools = new Map(features.flatMap(({ tools = [] }) => tools).map((tool) => [tool.spec, tool]));
  return features;
}
