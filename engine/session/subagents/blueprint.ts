// A blueprint with its configuration filled in.
import { badInput, messageOf } from "../../base/errors.ts";
import type { BlueprintSetting } from "../../base/settings/subagents.ts";
import type { Toolbox, ToolInfo } from "../../core/tool.ts";
import { type ToolDefinition, toolFrom } from "../../features/calls/define.ts";
import { type Blueprint, configSchemaOf } from "../../features/subagents/blueprints/define.ts";
import type { BlueprintRegistry } from "../../features/subagents/blueprints/registry.ts";
import { BUILT_IN_TOOLS } from "../toolbox.ts";

interface ResolvedBlueprint {
  blueprint: Blueprint;
  config: unknown;
  prompt: string;
  toolbox: Toolbox;
}

async function checkedConfig(blueprint: Blueprint, given: Record<string, unknown> = {}): Promise<unknown> {
  const { name, config: schema } = blueprint;
  if (schema === undefined) {
    if (Object.keys(given).length === 0) return undefined;
    throw badInput(`the blueprint ${name} takes no config; leave it out`);
  }
  const parsed = await schema.safeParseAsync(given);
  if (parsed.success) return parsed.data;
  const violations = parsed.error.issues.map(
    ({ path, message }) => `${["config", ...path].join(".")}: ${message}`,
  );
  const wanted = JSON.stringify(configSchemaOf(blueprint));
  throw badInput(
    `the config does not fit the blueprint ${name} (${violations.join("; ")}); its schema is ${wanted}`,
  );
}

function toolOf(entry: ToolDefinition | string): ToolInfo {
  if (typeof entry !== "string") return toolFrom(entry);
  const tool = BUILT_IN_TOOLS.find(({ spec }) => spec.name === entry);
  if (tool === undefined) throw new Error(`no built-in tool is named ${JSON.stringify(entry)}`);
  return tool;
}

function promptOf({ prompt }: Blueprint, config: unknown): string {
  if (typeof prompt === "function") return String(prompt(config));
  return config === undefined ? prompt : `${prompt}\n\nYour configuration: ${JSON.stringify(config)}`;
}

export async function resolveBlueprint(
  registry: BlueprintRegistry,
  { name, config: given }: BlueprintSetting,
): Promise<ResolvedBlueprint> {
  const blueprint = registry.get(name);
  if (blueprint === undefined)
    throw badInput(
      `no blueprint is named ${JSON.stringify(name)}; name one of ${[...registry.keys()].join(", ")}`,
    );
  const config = await checkedConfig(blueprint, given);
  try {
    const tools = (typeof blueprint.tools === "function" ? blueprint.tools(config) : blueprint.tools).map(
      toolOf,
    );
    const toolbox = new Map(tools.map((tool) => [tool.spec.name, tool]));
    if (toolbox.size < tools.length) throw new Error("two of its tools have one name");
    return { blueprint, config, prompt: promptOf(blueprint, config), toolbox };
  } catch (error) {
    throw badInput(`the blueprint ${name} is at fault (${messageOf(error)}); correct its definition`);
  }
}
