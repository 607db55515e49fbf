import type { ToolTraits } from "../../model/session/facts.ts";
import { badInput } from "../errors.ts";
import { agents } from "./agents.ts";
import { bash } from "./bash.ts";
import { checkBudget } from "./check-budget.ts";
import { type ToolDefinition, toolFrom } from "./define.ts";
import { dyn } from "./dyn.ts";
import { editFile } from "./edit-file.ts";
import { globFiles } from "./glob-files.ts";
import { grepFiles } from "./grep-files.ts";
import { jobs } from "./jobs.ts";
import { listDirectory } from "./list-directory.ts";
import { python } from "./python.ts";
import { queryHistory } from "./query-history.ts";
import { readFile } from "./read-file.ts";
import { spawnAgent } from "./spawn-agent.ts";
import type { Tool } from "./tool.ts";
import { webFetch } from "./web-fetch.ts";
import { writeFile } from "./write-file.ts";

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
