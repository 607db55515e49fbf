// All that an open session acts with: its providers, its shell, its servers, its errands and its children.

import type { Report } from "../../model/session/facts.ts";
import { configOf } from "../../model/session/lookup.ts";
import { runSpending } from "../../model/session/run-spending.ts";
import type { SessionState } from "../../model/session/state.ts";
import { Treasury } from "../budgets/treasury.ts";
import { Supervisor, type SupervisorParts } from "../children/supervisor.ts";
import { artifactFolder, sessionFolder, workspacesFolder } from "../home.ts";
import type { Happening } from "../journal/record.ts";
import type { PutText } from "../journal/texts.ts";
import { KernelHost } from "../kernel/host.ts";
import { LONGEST_TIMER_MS } from "../loop/clock.ts";
import { type EffectParts, Effects } from "../loop/effects.ts";
import { type ErrandParts, Errands, realInspector } from "../loop/errands.ts";
import type { Observation } from "../loop/loop.ts";
import { runNestedCall } from "../loop/nested-calls.ts";
import { McpServer } from "../mcp/server.ts";
import { SessionMounts } from "../memories/mounts.ts";
import { Shell } from "../process/shell.ts";
import { Guard } from "../protection/guard.ts";
import { Protection } from "../protection/protection.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Secrets } from "../secrets.ts";
import type { Children } from "../tools/children.ts";
import { ClientDesk } from "../tools/client.ts";
import { PendingWrites } from "../tools/edit/pending.ts";
import type { Paths } from "../tools/paths.ts";
import type { ToolSource, Workplace } from "../tools/tool.ts";
import { confine } from "./confine.ts";
import { historyOf } from "./history.ts";
import type { Runtime, RuntimeParts } from "./runtime.ts";

type Outlets = Pick<EffectParts, "board" | "observe" | "onDelta"> &
  Pick<ErrandParts, "fail"> &
  Pick<SupervisorParts, "parent" | "onChildEvent"> & { secrets: Secrets };

/** A child's copy has no .git, and git must not take a repository that holds the home for its own. */
function withinCopy(env: NodeJS.ProcessEnv, cwd: string, home: string): NodeJS.ProcessEnv {
  const copies = workspacesFolder(home);
  return cwd.startsWith(`${copies}/`) ? { ...env, GIT_CEILING_DIRECTORIES: copies } : env;
}

function treasuryOf({ id, host, store, plan }: RuntimeParts): Treasury {
  return new Treasury({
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
  readonly treasury: Treasury;
  readonly client: ClientDesk;
  readonly withheldVariables: readonly string[];
  readonly #effects: Effects;
  readonly #supervisor: Supervisor;
  readonly #parts: RuntimeParts;
  readonly #servers: ReadonlyMap<string, McpServer>;
  readonly #kernel: KernelHost;
  readonly #sandbox: Sandbox | undefined;
  readonly #mounts: SessionMounts | undefined;
  readonly #place: Workplace;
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
    this.treasury = treasuryOf(parts);
    const guard = guardOf(parts);
    const hasProcesses = (): boolean => this.#sandbox?.hasProcesses ?? true;
    this.protection = guard && new Protection({ ...outlets, guard, hasProcesses });
    const afterWork = (): void => this.protection?.check();
    this.client = new ClientDesk(host.hasClients ? Math.min(settings.clientWaitMs, LONGEST_TIMER_MS) : null);
    this.#mounts = mountsOf(parts, parent);
    this.#place = this.#workplace(parent, paths);

    const shared = { ...outlets, providers, views, secrets, treasury: this.treasury, afterWork };
    const saving = { folder: artifacts, maxBytes: settings.artifactMaxBytes };
    this.#effects = new Effects({ ...shared, reader: plan, place: this.#place, artifacts: saving });
    this.#supervisor = new Supervisor({ parent, onChildEvent, place: this.#place, artifacts: saving });
    const place = { cwd, home, folder, artifacts, shell: this.shell };
    const stopProcesses = (force: AbortSignal) =>
      Promise.all([this.#kernel.stop(force), this.shell.endLeftovers(force)]);
    this.#errands = new Errands({ ...shared, inspector, settings, clock, place, stopProcesses });
  }

  #workplace(parent: Runtime, paths: Paths): Workplace {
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
        this.#children ??= import("../children/desk.ts").then(
          ({ Desk }) => new Desk(parent, this.#supervisor),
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
      funds: () => this.treasury.funds(),
      runSpending: () => runSpending(parent.loop.state, parent.spending.factsFor(id)),
      lastSeen: (file) => views.files.hashes.get(file),
      pendingWrites: new PendingWrites(sessionFolder(home, id)),
    };
  }

  /** `state` is the state after the whole record. */
  start(happening: Happening, state: SessionState): void {
    this.protection?.start(happening, state);
    this.#effects.start(happening, state);
    this.#errands.start(happening, configOf(state).rules);
    this.#supervisor.start(happening, state);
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
