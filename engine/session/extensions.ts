import { badInput } from "../base/errors.ts";
import { importUserModule } from "../base/user-modules/import.ts";
import { isDefinedTool, type ToolDefinition } from "../features/calls/define.ts";
import { type Blueprint, isDefinedBlueprint } from "../features/subagents/blueprints/define.ts";

export interface Extensions {
  tools: readonly ToolDefinition[];
  blueprints: readonly Blueprint[];
}

/** The tools and blueprints that these modules export, alone or in arrays. */
export async function loadExtensions(files: readonly string[]): Promise<Extensions> {
  const all: unknown[] = [];
  for (const file of files) {
    const exported = Object.values(await importUserModule(file)).flat();
    if (!exported.some((value) => isDefinedTool(value) || isDefinedBlueprint(value)))
      throw badInput(
        `the extension ${file} exports no tool; export the result of defineTool or defineBlueprint`,
      );
    all.push(...exported);
  }
  return { tools: all.filter(isDefinedTool), blueprints: all.filter(isDefinedBlueprint) };
}
