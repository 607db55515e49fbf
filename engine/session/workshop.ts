// All that an open session acts with: its providers, its shell, its servers and its errands.

import { configOf } from "../../model/session/lookup.ts";
import type { SessionState } from "../../model/session/state.ts";
import { Treasury } from "../budgets/treasury.ts";
import { artifactFolder, sessionFolder } from "../home.ts";
import type { Happening } from "../journal/record.ts";
import { KernelHost } from "../kernel/host.ts";
import { type EffectParts, Effects } from "../loop/effects.ts";
import { type ErrandParts, Errands, realInspector } from "../loop/errands.ts";
import { McpServer } from "../mcp/server.ts";
import { Shell } from "../process/shell.ts";
import { transportFor } from "../process/transport.ts";
import type { Secrets } from "../secrets.ts";
import { Paths } from "../tools/paths.ts";
import type { ToolSource, Workplace } from "../tools/tool.ts";
import { refusalOf } from "./admission.ts";
import { historyOf } from "./history.ts";
import type { RuntimeParts } from "./runtime.ts";

type Outlets = Pick<EffectParts, "board" | "observe" | "onDelta"> &
  Pick<ErrandParts, "fail"> & { secrets: Secrets };

export class Workshop {
  readonly shell: Shell;
  readonly treasury: Treasury;
  readonly effects: Effects;
  readonly #parts: RuntimeParts;
  readonly #servers: ReadonlyMap<string, McpServer>;
  readonly #kernel: KernelHost;
  readonly #place: Workplace;
  readonly #errands: Errands;

  constructor(parts: RuntimeParts, { secrets, ...outlets }: Outlets) {
    const { id, host, store, plan, views, inspector = realInspector } = parts;
    const { home, env, clock } = host;
    const {
      providers,
      settings,
      setup: { cwd },
    } = plan;
    const [folder, artifacts] = [sessionFolder(home, id), artifactFolder(home, id)];
    const { keys } = secrets;

    this.#parts = parts;
    const bare = secrets.withheldFrom(env);
    const transport = transportFor(settings.transport, {
      cwd,
      home,
      env: bare,
      writable: settings.writableFolders,
    });
    this.shell = new Shell({ cwd, env: bare, folder, transport });
    this.#kernel = new KernelHost({
      transport,
      settings,
      home,
      folder,
      env: bare,
      cellsSoFar: () => views.cells,
    });
    this.#servers = new Map(plan.mcp.servers.map((server) => [server.name, new McpServer(server, keys)]));
    this.treasury = new Treasury({
      rootId: id,
      store,
      settings,
      models: [...providers.keys()],
      now: () => clock.wall(),
    });
    this.#place = this.#workplace();

    const shared = { ...outlets, providers, views, keys, treasury: this.treasury };
    const saving = { folder: artifacts, maxBytes: settings.artifactMaxBytes };
    this.effects = new Effects({ ...shared, reader: plan, place: this.#place, artifacts: saving });
    const place = { cwd, home, folder, artifacts, shell: this.shell };
    this.#errands = new Errands({ ...shared, inspector, settings, clock, place });
  }

  #workplace(): Workplace {
    const {
      id,
      host: { home },
      store,
      plan,
      views,
    } = this.#parts;
    const { cwd } = plan.setup;
    return {
      cwd,
      shell: this.shell,
      kernel: this.#kernel,
      sources: new Map<string, ToolSource>([...this.#servers, ["remote", this.#kernel.remote]]),
      refusalOf: (tool, input) => refusalOf(plan, tool, input),
      network: [plan.settings.network].flat(),
      paths: new Paths({
        cwd,
        writable: plan.settings.writableFolders,
        home,
        artifacts: artifactFolder(home, id),
        isInherited: (file) => views.files.artifacts.has(file),
      }),
      history: historyOf({ sessionId: id, store, lineage: views.lineage, folder: sessionFolder(home, id) }),
      funds: () => this.treasury.funds(),
      lastSeen: (file) => views.files.hashes.get(file),
    };
  }

  /** `state` is the state after the whole record. */
  start(happening: Happening, state: SessionState): void {
    this.effects.start(happening, state);
    this.#errands.start(happening, configOf(state).rules);
  }

  /** The MCP servers and the kernel. */
  async closeServers(force: AbortSignal): Promise<void> {
    await Promise.all([this.#kernel, ...this.#servers.values()].map((server) => server.close(force)));
  }

  /** Ends everything at once. */
  async abandon(): Promise<void> {
    this.effects.abandon();
    this.#errands.abandon();
    this.#place.history.close();
    for (const provider of this.#parts.plan.providers.values()) provider.close();
    await Promise.all([this.shell.endLeftovers(AbortSignal.abort()), this.closeServers(AbortSignal.abort())]);
  }
}
