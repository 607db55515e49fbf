import { badInput } from "../errors.ts";
import { importUserModule } from "../user-modules/import.ts";
import { isDefinedTool, type ToolDefinition } from "./define.ts";

/** The tools that these modules export, alone or in arrays. */
export async function loadTools(files: readonly string[]): Promise<ToolDefinition[]> {
  const tools: ToolDefinition[] = [];
  for (const file of files) {
    const exported = Object.values(await importUserModule(file)).flat();
    const found = exported.filter(isDefinedTool);
    if (found.length === 0)
      throw badInput(`the extension ${file} exports no tool; export the result of defineTool`);
    tools.push(...found);
  }
  return tools;
}
