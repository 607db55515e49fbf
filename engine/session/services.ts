// What several of a session's features share: its shell, its view of the files, and its budgets.

import { Shell } from "../adapters/process/shell.ts";
import type { ShimSetup, Transport } from "../adapters/process/transport.ts";
import { sessionFolder, workspacesFolder } from "../base/home.ts";
import type { Secrets } from "../base/secrets/secrets.ts";
import type { Feature, LoopInputs } from "../core/feature.ts";
import type { Loop } from "../core/loop.ts";
import { BudgetReader } from "../features/budgets/reader.ts";
import { SessionCheckpoints } from "../features/checkpoints/checkpoints.ts";
import { PendingClientCalls } from "../features/clients/feature.ts";
import type { FileServices } from "../features/files/context.ts";
import { PendingWrites } from "../features/files/edit/pending-writes.ts";
import { SessionMounts } from "../features/memories/mounts.ts";
import { FileGuard } from "../features/protection/guard.ts";
import { Protection } from "../features/protection/protection.ts";
import { getByPath } from "../views/path-table.ts";
import { modelsOf } from "./config.ts";
import { confine } from "./confine.ts";
import type { RuntimeDeps } from "./deps.ts";

/** A subagent's copy has no .git, and git must not take a repository that holds the home for its own. */
function withinCopy(env: NodeJS.ProcessEnv, cwd: string, home: string): NodeJS.ProcessEnv {
  const copies = workspacesFolder(home);
  return cwd.startsWith(`${copies}/`) ? { ...env, GIT_CEILING_DIRECTORIES: copies } : env;
}

function budgetReaderOf({ id, host, store, plan }: RuntimeDeps): BudgetReader {
  const models = modelsOf(plan.setup.model, plan.settings);
  return new BudgetReader({
    rootId: plan.config.origin?.root ?? id,
    store,
    settings: plan.settings,
    models,
    hasPricedModel: (plan.config.spending?.unpriced.length ?? Infinity) < models.length,
    now: () => host.clock.wall(),
  });
}

function mountsOf(
  { id, host, store, plan }: RuntimeDeps,
  loop: Pick<Loop, "submit">,
): SessionMounts | undefined {
  const { mounts } = plan.config;
  if (mounts === undefined) return undefined;
  return new SessionMounts({
    mounts,
    cwd: plan.setup.cwd,
    folder: sessionFolder(host.home, id),
    memories: store.memories,
    submit: (...submission) => loop.submit(...submission),
    now: () => host.clock.wall(),
  });
}

function guardOf({
  host: { home, env },
  plan: { config, settings, setup, policies },
}: RuntimeDeps): FileGuard | undefined {
  if (config.sandbox === undefined || settings.sandbox === "off" || process.platform !== "linux")
    return undefined;
  return new FileGuard({
    cwd: setup.cwd,
    home,
    env,
    writable: settings.writableFolders,
    modules: [...settings.extensions, ...(policies?.files ?? [])],
  });
}

export interface Services {
  /** What commands get. */
  env: NodeJS.ProcessEnv;
  /** The names of the user's credentials that commands do not get. */
  withheldVariables: readonly string[];
  transport: Transport;
  shell: Shell;
  /** Under policies that name a program. */
  shims: (Feature & ShimSetup) | undefined;
  /** Absent with the sandbox off. */
  protection: Protection | undefined;
  mounts: SessionMounts | undefined;
  files: FileServices;
  checkpoints: SessionCheckpoints;
  budgetReader: BudgetReader;
  client: PendingClientCalls;
}

export function openServices(deps: RuntimeDeps, secrets: Secrets, loop: Loop, inputs: LoopInputs): Services {
  const { id, host, plan, views } = deps;
  const { transport: wrapper, passEnv, clientWaitMs } = plan.settings;
  const { cwd } = plan.setup;
  const folder = sessionFolder(host.home, id);
  const commands = secrets.forCommands([
    ...passEnv,
    ...(typeof wrapper === "object" && wrapper ? wrapper.env : []),
  ]);
  const env = withinCopy(commands.env, cwd, host.home);
  const { transport, paths } = confine(deps, env);
  const guard = guardOf(deps);
  const hasProcesses = (): boolean => transport.sandbox?.hasProcesses ?? true;
  const mounts = mountsOf(deps, loop);
  const takeCheckpoint = (): Promise<unknown> => checkpoints.take();
  const shims =
    plan.config.shims &&
    plan.policies?.judgePrograms({ loop, folder, env, exposed: transport.exposed, takeCheckpoint });
  const shell = new Shell({ cwd, env, folder, transport, shims });
  const hasLeftovers = (): boolean => shell.mayHaveLeftovers;
  const writeJudge = plan.policies?.judgeWrites?.(host.home, id);
  const checkpoints = new SessionCheckpoints({
    sessionId: id,
    home: host.home,
    cwd,
    loop,
    hasLeftovers,
    writeJudge,
  });
  return {
    env,
    withheldVariables: commands.withheld,
    transport,
    shell,
    shims,
    checkpoints,
    protection: guard && new Protection({ ...inputs, guard, hasProcesses }),
    mounts,
    files: {
      paths,
      guard,
      mounts,
      beforeWrite: (callId, real) => checkpoints.beforeWrite(callId, real),
      lastSeen: (file) => getByPath(views.conversation.files.hashes, file),
      pendingWrites: new PendingWrites(folder),
    },
    budgetReader: budgetReaderOf(deps),
    client: new PendingClientCalls(host.hasClients ? clientWaitMs : null),
  };
}
