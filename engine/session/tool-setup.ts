// Gathers a session's tools and blueprints. A blueprint's session gets only that blueprint's tools.
import type { ToolTraits } from "../../model/session/schema/facts.ts";
import { resolveScriptPath } from "../base/settings/layers.ts";
import type { Settings } from "../base/settings/schema.ts";
import type { Toolbox } from "../core/tool.ts";
import { type BlueprintRegistry, blueprintRegistry } from "../features/subagents/blueprints/registry.ts";
import type { Extensions } from "./extensions.ts";
import { openToolbox } from "./toolbox.ts";

interface Asked {
  model: string;
  settings: Settings;
}

export interface ToolSetup extends Asked {
  toolbox: Toolbox;
  /** A blueprint's prompt, which takes the place of the usual one. */
  guidance: string | null;
  supplies: { given: Extensions; registry: BlueprintRegistry };
}

export async function loadTools(
  { model, settings }: Asked,
  { tools, blueprints }: Partial<Extensions>,
  stored?: readonly ToolTraits[],
): Promise<ToolSetup> {
  const given = { tools: tools ?? [], blueprints: blueprints ?? [] };
  const { extensions } = settings;
  const loaded =
    extensions.length === 0 ? null : await (await import("./extensions.ts")).loadExtensions(extensions);
  const registry = blueprintRegistry([...(loaded?.blueprints ?? []), ...given.blueprints]);
  const supplies = { given, registry };
  if (settings.blueprint === null) {
    const toolbox = openToolbox([...(loaded?.tools ?? []), ...given.tools], stored);
    return { model, settings, toolbox, guidance: null, supplies };
  }

  const { resolveBlueprint } = await import("./subagents/blueprint.ts");
  const { blueprint, toolbox, prompt } = await resolveBlueprint(registry, settings.blueprint);
  const fixed =
    typeof blueprint.model === "object" && "fixed" in blueprint.model ? blueprint.model.fixed : null;
  const bounded = {
    ...settings,
    maxRounds: Math.min(settings.maxRounds, blueprint.maxRounds ?? settings.maxRounds),
    fallbackModels: fixed === null ? settings.fallbackModels : [],
  };
  return {
    model: resolveScriptPath(fixed ?? model, "."),
    settings: bounded,
    toolbox,
    guidance: prompt,
    supplies,
  };
}
