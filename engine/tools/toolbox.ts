import { badInput } from "../errors.ts";
import { bash } from "./bash.ts";
import { type ToolDefinition, toolFrom } from "./define.ts";
import { editFile } from "./edit-file.ts";
import { jobs } from "./jobs.ts";
import { readFile } from "./read-file.ts";
import type { Tool } from "./tool.ts";
import { writeFile } from "./write-file.ts";

export const BUILT_IN_TOOLS: readonly Tool[] = [bash, jobs, readFile, writeFile, editFile];

/** The tools that this process can run, by name. */
export type Toolbox = ReadonlyMap<string, Tool>;

export async function openToolbox(
  given: readonly ToolDefinition[],
  extensions: readonly string[],
): Promise<Toolbox> {
  const extended =
    extensions.length === 0 ? [] : await (await import("./extensions.ts")).loadTools(extensions);
  const toolbox = new Map<string, Tool>();
  for (const tool of [...BUILT_IN_TOOLS, ...[...new Set([...extended, ...given])].map(toolFrom)]) {
    const { name } = tool.spec;
    if (toolbox.has(name)) throw badInput(`two tools are named "${name}"; rename yours`);
    toolbox.set(name, tool);
  }
  return toolbox;
}
