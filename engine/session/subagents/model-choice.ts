// Which model a subagent runs on.

import { type ModelStrategy, modelSource } from "../../../model/subagents/inheritance.ts";
import { checkModelAllowed } from "../../adapters/providers/allowed-models.ts";
import { badInput } from "../../base/errors.ts";
import { resolveScriptPath } from "../../base/settings/layers.ts";
import type { SpawnRequest } from "../../features/calls/subagents.ts";
import type { Plan } from "../plan.ts";
import { resolveBlueprint } from "./blueprint.ts";

function checkedModel(model: string, { providers, settings, setup }: Plan): string {
  const named = resolveScriptPath(model, setup.cwd);
  checkModelAllowed(named, { inUse: [...providers.keys()], listed: settings.children.models }, "session");
  return named;
}

interface ModelOptions {
  strategy: ModelStrategy;
  /** The blueprint's model, as it is written there. */
  ofBlueprint?: string;
  requested: unknown;
}

async function optionsFor(plan: Plan, request: SpawnRequest): Promise<ModelOptions> {
  const requested = request.model || undefined;
  if (!request.blueprint) {
    if (Object.keys(request.config ?? {}).length > 0)
      throw badInput("a config is for a blueprint; name one, or leave it out");
    return { strategy: "none", requested };
  }
  const setting = { name: request.blueprint, config: request.config ?? undefined };
  const { blueprint, config } = await resolveBlueprint(plan.supplies.registry, setting);
  const { model = "inherit" } = blueprint;
  if (model === "inherit") return { strategy: "inherit", requested };
  if (!("default" in model)) return { strategy: "fixed", ofBlueprint: model.fixed, requested };
  const inConfig = (config as { model?: unknown } | undefined)?.model;
  return { strategy: "default", ofBlueprint: model.default, requested: requested ?? inConfig };
}

/** It also validates the blueprint's configuration. */
export async function modelFor(plan: Plan, request: SpawnRequest): Promise<string> {
  const { strategy, ofBlueprint, requested } = await optionsFor(plan, request);
  const usual = ofBlueprint === undefined ? plan.setup.model : resolveScriptPath(ofBlueprint, ".");
  const asksForAnother = typeof requested === "string" && requested !== usual && requested !== ofBlueprint;
  switch (modelSource(strategy, asksForAnother)) {
    case "parent":
      return plan.setup.model;
    case "blueprint":
      return usual;
    case "request":
      return checkedModel(String(requested), plan);
    case "refused":
      throw badInput(`the blueprint ${request.blueprint} runs on ${usual}; leave the model out`);
  }
}
