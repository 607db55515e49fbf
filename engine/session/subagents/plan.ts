// A subagent's plan, made from its parent's. It may have less than its parent, and never more.

import {
  isInheritedSetting,
  isolatedSubagentKeeps,
  offLimitDirectories,
  positionBelow,
  subagentMayHave,
} from "../../../model/subagents/inheritance.ts";
import { transportFor } from "../../adapters/process/transports.ts";
import { isSandboxed } from "../../adapters/sandbox/folders.ts";
import { badInput } from "../../base/errors.ts";
import { workspacesFolder } from "../../base/home.ts";
import { resolveRealPath, segmentsOf } from "../../base/real-path.ts";
import type { Layer } from "../../base/settings/check.ts";
import { mergeLayers } from "../../base/settings/layers.ts";
import { checkModelsPriced } from "../../features/budgets/open.ts";
import { workingCopyIn } from "../../features/subagents/copies/layout.ts";
import { subagentNote, UNREACHABLE_COPY } from "../../features/subagents/messages.ts";
import type { SubagentSpec } from "../../features/subagents/parent.ts";
import { assemblePlan } from "../assemble.ts";
import type { RuntimeDeps } from "../deps.ts";
import type { Plan, StoredSetup } from "../plan.ts";
import { planStored } from "../planner.ts";
import type { EarlierPolicies } from "../policies.ts";
import { BUILT_IN_TOOLS } from "../toolbox.ts";

const realSegments = (folder: string) => segmentsOf(resolveRealPath(folder));

/** No settings file is read again, since a model may have written to one. */
function inheritedSettings({ setup, settings }: Plan, spec: SubagentSpec): Layer {
  const ofParent = Object.entries(JSON.parse(setup.settings) as Layer);
  const layer: Layer = Object.fromEntries(ofParent.filter(([name]) => isInheritedSetting(name)));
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

/** The tools in a subagent's plan that the inheritance rule does not let it have. */
function forbiddenTools(subagent: Plan, parent: Plan): string[] {
  const isPrivate = (name: string): boolean =>
    subagent.settings.blueprint !== null &&
    !BUILT_IN_TOOLS.some((tool) => tool === subagent.toolbox.get(name));
  const parentTools = parent.config.tools.map(({ name, byClient = false }) => ({ name, byClient }));
  const names = subagent.config.tools.map(({ name }) => name);
  return names.filter((name) => !subagentMayHave({ name, isPrivate: isPrivate(name) }, parentTools));
}

/** Plans the subagent, and plans it again without the tools that it may not have. */
async function planWithinParent(
  parent: Plan,
  chosen: Layer,
  makePlan: (chosen: Layer) => Promise<Plan>,
): Promise<Plan> {
  const unrestricted = await makePlan(chosen);
  const denyTools = forbiddenTools(unrestricted, parent);
  return denyTools.length === 0 ? unrestricted : makePlan(mergeLayers(chosen, { policy: { denyTools } }));
}

/** Bubblewrap mounts whichever directory it is given, but a user's wrapper sees only what is mapped. */
function reachableCopy(parent: RuntimeDeps, subagentId: string): string {
  const { id, host, plan } = parent;
  const { transport } = plan.settings;
  const copy = workingCopyIn(workspacesFolder(host.home, id, subagentId));
  if (transport === null || transport === "bubblewrap") return copy;
  const options = { cwd: plan.setup.cwd, home: host.home, env: host.env, writable: [] };
  if (transportFor(transport, options).toSandbox(copy) === null) throw badInput(UNREACHABLE_COPY);
  return copy;
}

function parentDirectoriesOf({ config, setup }: Plan, { workspace }: SubagentSpec): string[] {
  const inherited = isSandboxed(config.sandbox) ? (config.sandbox.parent_directories ?? []) : [];
  return offLimitDirectories(inherited, setup.cwd, workspace === "isolated");
}

function inheritedPolicies(
  { policies, setup }: Plan,
  { workspace, child_id }: SubagentSpec,
): EarlierPolicies {
  if (workspace !== "isolated") return { inherited: policies?.set, copy: policies?.copy };
  const originals = [...(policies?.copy?.originals ?? []), setup.cwd];
  return { inherited: policies?.set, copy: { directory: `@${child_id}`, originals } };
}

/** It has no side effects, so it also serves to check that a subagent could start. */
export async function planSubagent(parent: RuntimeDeps, spec: SubagentSpec): Promise<Plan> {
  const { id, host, store, plan } = parent;
  const origin = positionBelow(id, plan.config.origin ?? null);
  const isIsolated = spec.workspace === "isolated";
  const choices = {
    model: spec.model,
    cwd: isIsolated ? reachableCopy(parent, spec.child_id) : plan.setup.cwd,
    project: plan.project,
    vault: plan.mcp.vault,
    mounts: plan.config.mounts,
    playback: plan.playback,
    parentDirectories: parentDirectoriesOf(plan, spec),
    policies: inheritedPolicies(plan, spec),
    child: {
      origin,
      note: subagentNote(isIsolated ? plan.setup.cwd : null),
    },
  };
  const subagent = await planWithinParent(plan, inheritedSettings(plan, spec), (chosen) =>
    assemblePlan({ ...choices, chosen }, plan.supplies.given, host.env, null),
  );
  await checkModelsPriced(store, origin.root, [], subagent, host.clock.wall());
  return subagent;
}

/** A stored subagent gets its parent's current settings, or it would keep permissions that a resume has removed. */
export function replanSubagent(parent: RuntimeDeps, spec: SubagentSpec, stored: StoredSetup): Promise<Plan> {
  const { host, plan } = parent;
  const { policy, network } = JSON.parse(stored.setup.settings) as Layer;
  const stillNarrowed = mergeLayers(inheritedSettings(plan, spec), { policy, network });
  return planWithinParent(plan, stillNarrowed, (chosen) => {
    const setup = { ...stored.setup, settings: JSON.stringify(chosen) };
    return planStored(
      {
        ...stored,
        setup,
        playback: plan.playback,
        project: plan.project,
        parentDirectories: parentDirectoriesOf(plan, spec),
        policies: inheritedPolicies(plan, spec),
      },
      plan.supplies.given,
      host.env,
      plan.mcp.vault,
    );
  });
}
