// The policy as the manual describes it, read from the settings without any code of the rules.
import type { ToolPolicy } from "../../model/session/schema/calls.ts";
import type { Intent, ToolTraits } from "../../model/session/schema/facts.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { settingsOf } from "./reading.ts";

type Tool = Pick<ToolTraits, "name" | "readOnly" | "byClient">;

/** What code in the kernel may ask for under a read-only policy. */
export const KERNEL_READERS = ["read_file", "grep_files", "glob_files"];

function names(list: readonly string[], name: string): boolean {
  return list.some(
    (entry) => entry === name || (entry.at(-1) === "*" && name.startsWith(entry.slice(0, -1))),
  );
}

/** Nothing is written by using the jobs tool, waiting for subagents, or listing the tools behind `dyn`. */
export function mayWrite(tool: Tool, intent: Intent): boolean {
  if (intent.kind === "jobs") return false;
  if (intent.kind === "run" && (intent.children === "awaits" || intent.target === null)) return false;
  return tool.byClient === true || !tool.readOnly;
}

/** `target` is the tool behind `dyn`, or null for its listing. */
function allows({ allowTools }: ToolPolicy, name: string, target: string | null | undefined): boolean {
  if (allowTools === null) return true;
  const choosesTargets = target !== undefined && allowTools.some((entry) => entry.includes("/"));
  return choosesTargets ? target === null || names(allowTools, target) : names(allowTools, name);
}

/** One layer is enough to refuse a call, and none can admit what another refuses. */
export function policyVerdict(state: SessionState, tool: Tool, intent: Intent) {
  const layers = settingsOf(state).rules.policy ?? [];
  const run = intent.kind === "run" ? intent : undefined;
  const target = run?.target;
  if (layers.some(({ denyTools }) => names(denyTools, tool.name) || (target && names(denyTools, target))))
    return "tool_denied";
  if (!layers.every((layer) => allows(layer, tool.name, target))) return "tool_not_allowed";
  // Subagents inherit a read-only policy, so directing them writes nothing.
  if (run?.children === undefined && mayWrite(tool, intent) && layers.some(({ readOnly }) => readOnly))
    return "read_only";
  return run?.deniedBy === undefined ? "admitted" : "command_denied";
}
