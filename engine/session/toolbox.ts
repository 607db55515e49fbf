import type { ToolTraits } from "../../model/session/schema/facts.ts";
import { badInput } from "../base/errors.ts";
import type { Toolbox, ToolInfo } from "../core/tool.ts";
import { BUDGET_TOOLS } from "../features/budgets/feature.ts";
import { bash } from "../features/calls/bash.ts";
import { type ToolDefinition, toolFrom } from "../features/calls/define.ts";
import { CALL_TOOLS } from "../features/calls/feature.ts";
import { jobs } from "../features/calls/jobs.ts";
import { editFile } from "../features/files/edit-file.ts";
import { FILE_TOOLS } from "../features/files/feature.ts";
import { readFile } from "../features/files/read-file.ts";
import { writeFile } from "../features/files/write-file.ts";
import { HISTORY_TOOLS } from "../features/history/feature.ts";
import { dyn } from "../features/mcp/dyn.ts";
import { MCP_TOOLS } from "../features/mcp/feature.ts";
import { PYTHON_TOOLS } from "../features/python/feature.ts";
import { SUBAGENT_TOOLS } from "../features/subagents/feature.ts";
import { WEB_TOOLS } from "../features/web/feature.ts";

/** In the order in which the model is shown them. */
export const BUILT_IN_TOOLS: readonly ToolInfo[] = [
  ...CALL_TOOLS,
  ...FILE_TOOLS,
  ...WEB_TOOLS,
  ...MCP_TOOLS,
  ...PYTHON_TOOLS,
  ...HISTORY_TOOLS,
  ...BUDGET_TOOLS,
  ...SUBAGENT_TOOLS,
];

export const CORE_TOOLS: readonly ToolInfo[] = [bash, jobs, readFile, writeFile, editFile];

/** A user's tool of the same name takes the place of one of these, so a new one breaks no program. */
const REPLACEABLE_TOOLS = BUILT_IN_TOOLS.filter((tool) => !CORE_TOOLS.includes(tool));

/** A user's tool always detaches and never takes the kernel. So does `dyn`, which tool-list.ts checks separately. */
export function isUserTool({ name, detaches, takesKernel }: ToolTraits): boolean {
  return detaches && !takesKernel && name !== dyn.spec.name;
}

export function openToolbox(given: readonly ToolDefinition[], stored: readonly ToolTraits[] = []): Toolbox {
  const toolbox = new Map<string, ToolInfo>();
  const own = [...new Set(given)].map(toolFrom);
  // A stored session may have had a user's tool of such a name, and a built-in one must not replace it.
  const taken = [...own.map(({ traits }) => traits), ...stored.filter(isUserTool)].map(({ name }) => name);
  const further = REPLACEABLE_TOOLS.filter(({ spec }) => !taken.includes(spec.name));
  for (const tool of [...CORE_TOOLS, ...further, ...own]) {
    const { name } = tool.spec;
    if (toolbox.has(name)) throw badInput(`two tools are named "${name}"; rename yours`);
    toolbox.set(name, tool);
  }
  return toolbox;
}
