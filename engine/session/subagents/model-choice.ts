// Which model a subagent runs on.

import { checkOpen } from "../../adapters/providers/open-models.ts";
import { badInput } from "../../base/errors.ts";
import { resolveScriptPath } from "../../base/settings/layers.ts";
import type { SpawnRequest } from "../../features/calls/subagents.ts";
import type { Plan } from "../plan.ts";
import { resolveBlueprint } from "./blueprint.ts";

function checkedModel(model: string, { providers, settings, setup }: Plan): string {
  const named = resolveScriptPath(model, setup.cwd);
  checkOpen(named, { inUse: [...providers.keys()], listed: settings.children.models }, "session");
  return named;
}

/** It checks the blueprint's configuration on the way. */
export async function modelFor(plan: Plan, request: SpawnRequest): Promise<string> {
  if (!request.blueprint) {
    if (Object.keys(request.config ?? {}).length > 0)
      throw badInput("a config is for a blueprint; name one, or leave it out");
    return request.model ? checkedModel(request.model, plan) : plan.setup.model;
  }
  const setting = { name: request.blueprint, config: request.config ?? undefined };
  const { blueprint, config } = await resolveBlueprint(plan.supplies.registry, setting);
  const { model: strategy = "inherit" } = blueprint;
  if (strategy !== "inherit" && "default" in strategy) {
    const asked = request.model || (config as { model?: unknown } | undefined)?.model;
    const isOverridden = typeof asked === "string" && asked !== strategy.default;
    return isOverridden ? checkedModel(asked, plan) : resolveScriptPath(strategy.default, ".");
  }
  const model = strategy === "inherit" ? plan.setup.model : resolveScriptPath(strategy.fixed, ".");
  if (request.model && request.model !== model)
    throw badInput(`the blueprint ${blueprint.name} runs on ${model}; leave the model out`);
  return model;
}
