// All that an open session acts with: its providers, its shell, its servers, its errands and its children.

import { configOf } from "../../model/session/lookup.ts";
import { runSpending } from "../../model/session/routes/run-spending.ts";
import type { Report } from "../../model/session/schema/facts.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { Shell } from "../adapters/process/shell.ts";
import type { Sandbox } from "../adapters/sandbox/sandbox.ts";
import { LONGEST_TIMER_MS } from "../base/clock.ts";
import { artifactFolder, sessionFolder, workspacesFolder } from "../base/home.ts";
import type { Secrets } from "../base/secrets/secrets.ts";
import type { Observation } from "../core/loop.ts";
import type { CommittedEvent } from "../core/record.ts";
import type { PutText } from "../core/texts.ts";
import type { ToolEnvironment, ToolSource } from "../core/tool.ts";
import { BudgetReader } from "../features/budgets/reader.ts";
import { PendingClientCalls } from "../features/calls/client.ts";
import { type ErrandParts, Errands, realInspector } from "../features/calls/errands.ts";
import { runNestedCall } from "../features/calls/nested-calls.ts";
import { type EffectParts, Effects } from "../features/calls/runner.ts";
import type { Children } from "../features/calls/subagents.ts";
import { PendingWrites } from "../features/files/edit/pending.ts";
import type { Paths } from "../features/files/paths.ts";
import { historyOf } from "../features/history/open.ts";
import { McpServer } from "../features/mcp/server.ts";
import { SessionMounts } from "../features/memories/mounts.ts";
import { Guard } from "../features/protection/guard.ts";
import { Protection } from "../features/protection/protection.ts";
import { KernelHost } from "../features/python/host.ts";
import { Supervisor, type SupervisorParts } from "../features/subagents/supervisor.ts";
import { confine } from "./confine.ts";
import type { Runtime, RuntimeParts } from "./runtime.ts";

type Outlets = Pick<EffectParts, "progress" | "observe" | "onDelta"> &
  Pick<ErrandParts, "fail"> &
  Pick<SupervisorParts, "parent" | "onChildEvent"> & { secrets: Secrets };

/** A child's copy has no .git, and git must not take a repository that holds the home for its own. */
function withinCopy(env: NodeJS.ProcessEnv, cwd: string, home: string): NodeJS.ProcessEnv {
  const copies = workspacesFolder(home);
  return cwd.startsWith(`${copies}/`) ? { ...env, GIT_CEILING_DIRECTORIES: copies } : env;
}

function budgetReaderOf({ id, host, store, plan }: RuntimeParts): BudgetReader {
  return new BudgetReader({
    rootId: plan.config.origin?.root ?? id,
    store,
    settings: plan.settings,
    models: [...plan.providers.keys()],
    hasPricedModel: (plan.config.spending?.unpriced.length ?? Infinity) < plan.providers.size,
    now: () => host.clock.wall(),
  });
}

function mountsOf({ id, host, store, plan }: RuntimeParts, runtime: Runtime): SessionMounts | undefined {
  const { mounts } = plan.config;
  if (mounts === undefined) return undefined;
  return new SessionMounts({
    mounts,
    cwd: plan.setup.cwd,
    folder: sessionFolder(host.home, id),
    memories: store.memories,
    submit: (...submission) => runtime.loop.submit(...submission),
    now: () => host.clock.wall(),
  });
}

function guardOf({
  host: { home, env },
  plan: { config, settings, setup },
}: RuntimeParts): Guard | undefined {
  if (config.sandbox === undefined || settings.sandbox === "off" || process.platform !== "linux")
    return undefined;
  return new Guard({
    cwd: setup.cwd,
    home,
    env,
    writable: settings.writableFolders,
    modules: settings.extensions,
  });
}

export class Workshop {
  readonly protection: Protection | undefined;
  readonly shell: Shell;
  readonly budgetReader: BudgetReader;
  readonly client: PendingClientCalls;
  readonly withheldVariables: readonly string[];
  readonly #effects: Effects;
  readonly #supervisor: Supervisor;
  readonly #parts: RuntimeParts;
  readonly #servers: ReadonlyMap<string, McpServer>;
  readonly #kernel: KernelHost;
  readonly #sandbox: Sandbox | undefined;
  readonly #mounts: SessionMounts | undefined;
  readonly #place: ToolEnvironment;
  readonly #errands: Errands;
  #children: Promise<Children> | undefined;

  constructor(parts: RuntimeParts, { secrets, parent, onChildEvent, ...outlets }: Outlets) {
    const { id, host, plan, views, inspector = realInspector } = parts;
    const { home, clock } = host;
    const { providers, settings } = plan;
    const { cwd } = plan.setup;
    const [folder, artifacts] = [sessionFolder(home, id), artifactFolder(home, id)];
    const { transport: wrapper, passEnv } = settings;
    const commands = secrets.forCommands([
      ...passEnv,
      ...(typeof wrapper === "object" && wrapper ? wrapper.env : []),
    ]);

    this.#parts = parts;
    this.withheldVariables = commands.withheld;
    const bare = withinCopy(commands.env, cwd, home);
    const { transport, paths } = confine(parts, bare);
    this.#sandbox = transport.sandbox;
    this.shell = new Shell({ cwd, env: bare, folder, transport });
    this.#kernel = new KernelHost({
      transport,
      settings,
      home,
      folder,
      env: bare,
      cellsSoFar: () => views.cells,
    });
    this.#servers = new Map(plan.mcp.servers.map((server) => [server.name, new McpServer(server, secrets)]));
    this.budgetReader = budgetReaderOf(parts);
    const guard = guardOf(parts);
    const hasProcesses = (): boolean => this.#sandbox?.hasProcesses ?? true;
    this.protection = guard && new Protection({ ...outlets, guard, hasProcesses });
    const afterWork = (): void => this.protection?.check();
    this.client = new PendingClientCalls(
      host.hasClients ? Math.min(settings.clientWaitMs, LONGEST_TIMER_MS) : null,
    );
    this.#mounts = mountsOf(parts, parent);
    this.#place = this.#workplace(parent, paths);

    const shared = { ...outlets, providers, views, secrets, budgetReader: this.budgetReader, afterWork };
    const saving = { folder: artifacts, maxBytes: settings.artifactMaxBytes };
    this.#effects = new Effects({ ...shared, reader: plan, place: this.#place, artifacts: saving });
    this.#supervisor = new Supervisor({ parent, onChildEvent, place: this.#place, artifacts: saving });
    const place = { cwd, home, folder, artifacts, shell: this.shell };
    const stopProcesses = (force: AbortSignal) =>
      Promise.all([this.#kernel.stop(force), this.shell.endLeftovers(force)]);
    this.#errands = new Errands({ ...shared, inspector, settings, clock, place, stopProcesses });
  }

  #workplace(parent: Runtime, paths: Paths): ToolEnvironment {
    const { id, host, store, plan, views } = this.#parts;
    const { home } = host;
    const { cwd } = plan.setup;
    return {
      cwd,
      shell: this.shell,
      secrets: parent.secrets,
      withheldVariables: this.withheldVariables,
      kernel: this.#kernel,
      sources: new Map<string, ToolSource>([...this.#servers, ["remote", this.#kernel.remote]]),
      client: this.client,
      children: () => {
        this.#children ??= import("../features/subagents/service.ts").then(
          ({ SubagentService }) => new SubagentService(parent, this.#supervisor),
        );
        return this.#children;
      },
      runNested: (call, run) =>
        runNestedCall(
          {
            loop: parent.loop,
            policy: plan.policy,
            place: this.#place,
            afterCommand: () => this.protection?.check(),
          },
          call,
          run,
        ),
      network: [plan.settings.network].flat(),
      paths,
      guard: this.protection?.guard,
      mounts: this.#mounts,
      history: historyOf({ sessionId: id, store, lineage: views.lineage, folder: sessionFolder(home, id) }),
      funds: () => this.budgetReader.funds(),
      runSpending: () => runSpending(parent.loop.state, parent.spending.factsFor(id)),
      lastSeen: (file) => views.files.hashes.get(file),
      pendingWrites: new PendingWrites(sessionFolder(home, id)),
    };
  }

  /** `state` is the state after the whole record. */
  start(event: CommittedEvent, state: SessionState): void {
    this.protection?.start(event, state);
    this.#effects.start(event, state);
    this.#errands.start(event, configOf(state).rules);
    this.#supervisor.start(event, state);
  }

  reportOf(work: string, put: PutText): Report | undefined {
    return this.#effects.reportOf(work, put) ?? this.#supervisor.reportOf(work, put);
  }

  /** The MCP servers and the kernel. */
  async closeServers(force: AbortSignal): Promise<void> {
    await Promise.all([this.#kernel, ...this.#servers.values()].map((server) => server.close(force)));
  }

  /** For when all work has ended. It gives the record of what the last processes left behind, if anything. */
  async finishProtecting(): Promise<Observation | null> {
    if (!this.protection?.guard.isArmed) return null;
    await this.#sandbox?.close();
    return this.protection.guard.disarm();
  }

  /** Ends everything at once. */
  async abandon(): Promise<void> {
    this.#effects.abandon();
    this.#errands.abandon();
    this.#place.history.close();
    for (const provider of this.#parts.plan.providers.values()) provider.close();
    await Promise.all([
      this.#supervisor.abandon(),
      this.#mounts?.close(),
      this.shell.endLeftovers(AbortSignal.abort()),
      this.closeServers(AbortSignal.abort()),
      this.#sandbox?.close(),
    ]);
    this.protection?.abandon();
  }
}
