// A subagent's plan, made from its parent's. It may have less than its parent, and never more.

import { isolatedSubagentKeeps, subagentMayHave } from "../../../model/subagents/inheritance.ts";
import { transportFor } from "../../adapters/process/transports.ts";
import { isSandboxed } from "../../adapters/sandbox/folders.ts";
import { badInput } from "../../base/errors.ts";
import { workspacesFolder } from "../../base/home.ts";
import { resolveRealPath, segmentsOf } from "../../base/real-path.ts";
import type { Layer } from "../../base/settings/check.ts";
import { withoutKey } from "../../base/settings/keys.ts";
import { mergeLayers } from "../../base/settings/layers.ts";
import { checkModelsPriced } from "../../features/budgets/open.ts";
import { workingCopyIn } from "../../features/subagents/copies/layout.ts";
import { subagentNote, UNREACHABLE_COPY } from "../../features/subagents/messages.ts";
import type { SubagentSpec } from "../../features/subagents/parent.ts";
import { assemblePlan } from "../assemble.ts";
import type { RuntimeDeps } from "../deps.ts";
import type { Plan, StoredSetup } from "../plan.ts";
import { planStored } from "../planner.ts";
import { BUILT_IN_TOOLS } from "../toolbox.ts";

/** The budget, the tests and the answer's shape are the root's to answer for. */
const NOT_INHERITED = ["budget", "verify", "outputSchema", "blueprint"];

const realSegments = (folder: string) => segmentsOf(resolveRealPath(folder));

/** No settings file is read again, since a model may have written to one. */
function inheritedSettings({ setup, settings }: Plan, spec: SubagentSpec): Layer {
  const layer = NOT_INHERITED.reduce(withoutKey, JSON.parse(setup.settings) as Layer);
  if (spec.blueprint !== undefined) {
    const config = spec.config !== undefined && { config: JSON.parse(spec.config) };
    layer.blueprint = { name: spec.blueprint, ...config };
  }
  if (spec.workspace === "isolated")
    layer.writableFolders = settings.writableFolders.filter((folder) =>
      isolatedSubagentKeeps(realSegments(folder), realSegments(setup.cwd)),
    );
  return layer;
}

/** The tools that a subagent would have and its parent has not, a blueprint's private ones aside. */
function beyondParent(child: Plan, parent: Plan): string[] {
  const isPrivate = (name: string): boolean =>
    child.settings.blueprint !== null && !BUILT_IN_TOOLS.some((tool) => tool === child.toolbox.get(name));
  const parentTools = parent.config.tools.map(({ name, byClient = false }) => ({ name, byClient }));
  const names = child.config.tools.map(({ name }) => name);
  return names.filter((name) => !subagentMayHave({ name, isPrivate: isPrivate(name) }, parentTools));
}

async function within(parent: Plan, chosen: Layer, planned: (chosen: Layer) => Promise<Plan>): Promise<Plan> {
  const whole = await planned(chosen);
  const denyTools = beyondParent(whole, parent);
  return denyTools.length === 0 ? whole : planned(mergeLayers(chosen, { policy: { denyTools } }));
}

/** Bubblewrap mounts whichever directory it is given, but a user's wrapper sees only what is mapped. */
function reachableCopy(parent: RuntimeDeps, childId: string): string {
  const { id, host, plan } = parent;
  const { transport } = plan.settings;
  const copy = workingCopyIn(workspacesFolder(host.home, id, childId));
  if (transport === null || transport === "bubblewrap") return copy;
  const place = { cwd: plan.setup.cwd, home: host.home, env: host.env, writable: [] };
  if (transportFor(transport, place).toSandbox(copy) === null) throw badInput(UNREACHABLE_COPY);
  return copy;
}

/** The directories that a subagent must not write: its parent's if it is isolated, and those that its parent must not. */
function parentDirectoriesOf({ config, setup }: Plan, { workspace }: SubagentSpec): string[] {
  const inherited = isSandboxed(config.sandbox) ? (config.sandbox.parent_directories ?? []) : [];
  return workspace === "isolated" ? [...inherited, setup.cwd] : inherited;
}

/** It stores and starts nothing, so it also tells whether a subagent could be made. */
export async function planSubagent(parent: RuntimeDeps, spec: SubagentSpec): Promise<Plan> {
  const { id, host, store, plan } = parent;
  const { root = id, depth = 0 } = plan.config.origin ?? {};
  const isIsolated = spec.workspace === "isolated";
  const choices = {
    model: spec.model,
    cwd: isIsolated ? reachableCopy(parent, spec.child_id) : plan.setup.cwd,
    vault: plan.mcp.vault,
    mounts: plan.config.mounts,
    parentDirectories: parentDirectoriesOf(plan, spec),
    child: {
      origin: { parent: id, root, depth: depth + 1 },
      note: subagentNote(isIsolated ? plan.setup.cwd : null),
    },
  };
  const child = await within(plan, inheritedSettings(plan, spec), (chosen) =>
    assemblePlan({ ...choices, chosen }, plan.supplies.given, host.env, null),
  );
  await checkModelsPriced(store, root, [], child, host.clock.wall());
  return child;
}

/** A stored subagent takes its parent's present settings, or it would keep what a resume has since taken away. */
export function replanSubagent(parent: RuntimeDeps, spec: SubagentSpec, earlier: StoredSetup): Promise<Plan> {
  const { host, plan } = parent;
  const { policy, network } = JSON.parse(earlier.setup.settings) as Layer;
  const stillNarrowed = mergeLayers(inheritedSettings(plan, spec), { policy, network });
  return within(plan, stillNarrowed, (chosen) => {
    const setup = { ...earlier.setup, settings: JSON.stringify(chosen) };
    return planStored(
      { ...earlier, setup, parentDirectories: parentDirectoriesOf(plan, spec) },
      plan.supplies.given,
      host.env,
      plan.mcp.vault,
    );
  });
}
