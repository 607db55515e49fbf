// The blueprints that a session can spawn.
import { badInput } from "../../../base/errors.ts";
import { type Blueprint, checkBlueprint, configSchemaOf } from "./define.ts";
import { explorer } from "./explorer.ts";

export type BlueprintRegistry = ReadonlyMap<string, Blueprint>;

/** A user's blueprint replaces a built-in one of the same name. */
export function blueprintRegistry(given: readonly Blueprint[]): BlueprintRegistry {
  const own = new Map<string, Blueprint>();
  for (const blueprint of new Set(given)) {
    checkBlueprint(blueprint);
    if (own.has(blueprint.name)) throw badInput(`two blueprints are named "${blueprint.name}"; rename one`);
    own.set(blueprint.name, blueprint);
  }
  return new Map([[explorer.name, explorer], ...own]);
}

/** For the description of the tool that spawns them. */
export function describeBlueprints(registry: BlueprintRegistry): string {
  const lines = [...registry.values()].map((blueprint) => {
    const schema = configSchemaOf(blueprint);
    return `- ${blueprint.name}: ${blueprint.description}${schema === null ? "" : ` config: ${JSON.stringify(schema)}`}`;
  });
  return ["Blueprints:", ...lines].join("\n");
}
