// Gathers a session's tools and blueprints. One that is made from a blueprint gets what that says.
import type { ToolTraits } from "../../model/session/facts.ts";
import { type Shelf, shelfOf } from "../blueprints/shelf.ts";
import { anchoredModel } from "../settings/layers.ts";
import type { Settings } from "../settings/schema.ts";
import { openToolbox, type Toolbox } from "../tools/toolbox.ts";
import type { Additions } from "./extensions.ts";

interface Asked {
  model: string;
  settings: Settings;
}

export interface Equipment extends Asked {
  toolbox: Toolbox;
  /** A blueprint's prompt, which takes the place of the usual one. */
  guidance: string | null;
  supplies: { given: Additions; shelf: Shelf };
}

export async function equip(
  { model, settings }: Asked,
  { tools, blueprints }: Partial<Additions>,
  stored?: readonly ToolTraits[],
): Promise<Equipment> {
  const given = { tools: tools ?? [], blueprints: blueprints ?? [] };
  const { extensions } = settings;
  const loaded =
    extensions.length === 0 ? null : await (await import("./extensions.ts")).loadExtensions(extensions);
  const shelf = shelfOf([...(loaded?.blueprints ?? []), ...given.blueprints]);
  const supplies = { given, shelf };
  if (settings.blueprint === null) {
    const toolbox = openToolbox([...(loaded?.tools ?? []), ...given.tools], stored);
    return { model, settings, toolbox, guidance: null, supplies };
  }

  const { specialistFrom } = await import("../blueprints/specialist.ts");
  const { blueprint, toolbox, prompt } = await specialistFrom(shelf, settings.blueprint);
  const fixed =
    typeof blueprint.model === "object" && "fixed" in blueprint.model ? blueprint.model.fixed : null;
  const bounded = {
    ...settings,
    maxRounds: Math.min(settings.maxRounds, blueprint.maxRounds ?? settings.maxRounds),
    fallbackModels: fixed === null ? settings.fallbackModels : [],
  };
  return {
    model: anchoredModel(fixed ?? model, "."),
    settings: bounded,
    toolbox,
    guidance: prompt,
    supplies,
  };
}
