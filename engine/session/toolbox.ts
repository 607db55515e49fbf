import type { ToolTraits } from "../../model/session/schema/facts.ts";
import { badInput } from "../base/errors.ts";
import type { Tool } from "../core/tool.ts";
import { checkBudget } from "../features/budgets/check-budget.ts";
import { bash } from "../features/calls/bash.ts";
import { type ToolDefinition, toolFrom } from "../features/calls/define.ts";
import { dyn } from "../features/calls/dyn.ts";
import { jobs } from "../features/calls/jobs.ts";
import { editFile } from "../features/files/edit-file.ts";
import { globFiles } from "../features/files/glob-files.ts";
import { grepFiles } from "../features/files/grep-files.ts";
import { listDirectory } from "../features/files/list-directory.ts";
import { readFile } from "../features/files/read-file.ts";
import { writeFile } from "../features/files/write-file.ts";
import { queryHistory } from "../features/history/query-history.ts";
import { python } from "../features/python/python-tool.ts";
import { agents } from "../features/subagents/agents-tool.ts";
import { spawnAgent } from "../features/subagents/spawn-agent.ts";
import { webFetch } from "../features/web/web-fetch.ts";

export const CORE_TOOLS: readonly Tool[] = [bash, jobs, readFile, writeFile, editFile];

/** A user's tool of the same name takes the place of one of these, so a new one breaks no program. */
const FURTHER_TOOLS: readonly Tool[] = [
  grepFiles,
  globFiles,
  listDirectory,
  webFetch,
  dyn,
  python,
  queryHistory,
  checkBudget,
  spawnAgent,
  agents,
];

export const BUILT_IN_TOOLS: readonly Tool[] = [...CORE_TOOLS, ...FURTHER_TOOLS];

/** The tools that this process can run, by name. */
export type Toolbox = ReadonlyMap<string, Tool>;

/** Every tool of a user's detaches, and none takes the kernel. `dyn` looks the same, and plan.ts tells it apart. */
function isOfUser({ name, detaches, takesKernel }: ToolTraits): boolean {
  return detaches && !takesKernel && name !== dyn.spec.name;
}

export function openToolbox(given: readonly ToolDefinition[], stored: readonly ToolTraits[] = []): Toolbox {
  const toolbox = new Map<string, Tool>();
  const own = [...new Set(given)].map(toolFrom);
  // A stored session may have had a user's tool of such a name, and a built-in one must not pass for it.
  const taken = [...own.map(({ traits }) => traits), ...stored.filter(isOfUser)].map(({ name }) => name);
  const further = FURTHER_TOOLS.filter(({ spec }) => !taken.includes(spec.name));
  for (const tool of [...CORE_TOOLS, ...further, ...own]) {
    const { name } = tool.spec;
    if (toolbox.has(name)) throw badInput(`two tools are named "${name}"; rename yours`);
    toolbox.set(name, tool);
  }
  return toolbox;
}
