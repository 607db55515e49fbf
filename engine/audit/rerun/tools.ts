// The tools of a rerun. One whose code is not loaded is declared as the recording has it, and never runs.
import path from "node:path";
import * as z from "zod";
import type { RerunTool } from "../../../model/audit/rerun.ts";
import type { ToolTraits } from "../../../model/session/schema/facts.ts";
import { containsPath } from "../../base/real-path.ts";
import { parseArguments, type ToolInfo } from "../../core/tool.ts";
import { BUDGET_TOOLS } from "../../features/budgets/feature.ts";
import type { ToolDefinition } from "../../features/calls/define.ts";
import { FILE_TOOLS } from "../../features/files/feature.ts";
import { HISTORY_TOOLS } from "../../features/history/feature.ts";
import { dyn, REMOTE } from "../../features/mcp/dyn.ts";
import type { Blueprint } from "../../features/subagents/blueprints/define.ts";
import { blueprintRegistry } from "../../features/subagents/blueprints/registry.ts";
import { webFetch } from "../../features/web/web-fetch.ts";
import type { Extensions } from "../../session/extensions.ts";
import type { ServedOptions } from "../../session/options.ts";
import { BUILT_IN_TOOLS, CORE_TOOLS, isUserTool } from "../../session/toolbox.ts";
import type { RecordedSetup, Recording } from "./recording.ts";
import { settingsOf } from "./settings.ts";

/** It marks a declaration, too. */
const NOT_AT_HAND = "Its results come from a recording.";

const isAmong = (tools: readonly ToolInfo[], name: string): boolean =>
  tools.some(({ spec }) => spec.name === name);

function isBuiltIn(traits: ToolTraits): boolean {
  const { name } = traits;
  return isAmong(CORE_TOOLS, name) || (isAmong(BUILT_IN_TOOLS, name) && !isUserTool(traits));
}

function declared({ name, readOnly }: ToolTraits): ToolDefinition {
  const execute = (): never => {
    throw new Error(NOT_AT_HAND);
  };
  return { name, description: NOT_AT_HAND, input: z.looseObject({}), readOnly, execute };
}

function declaredBlueprint(name: string, { config }: RecordedSetup): Blueprint {
  return {
    name,
    description: NOT_AT_HAND,
    prompt: NOT_AT_HAND,
    tools: config.tools.map((traits) => (isBuiltIn(traits) ? traits.name : declared(traits))),
    maxRounds: config.rules.maxRounds,
    config: z.looseObject({}),
  };
}

/** `loaded` are the user's tools and blueprints that are at hand. What is returned stands in for the rest. */
export function declarationsFor(
  recording: Recording,
  setup: RecordedSetup,
  loaded: Extensions,
): Extensions & Pick<ServedOptions, "clientTools"> {
  const known = blueprintRegistry(loaded.blueprints);
  const blueprints = new Map<string, Blueprint>();
  for (const each of recording.tree.flatMap(({ setups }) => setups)) {
    const name = (settingsOf(each).blueprint as { name?: unknown } | null | undefined)?.name;
    if (typeof name === "string" && !known.has(name)) blueprints.set(name, declaredBlueprint(name, each));
  }
  const { tools } = setup.config;
  const isLacking = (traits: ToolTraits): boolean =>
    !traits.byClient && !isBuiltIn(traits) && !loaded.tools.some(({ name }) => name === traits.name);
  return {
    tools: tools.filter(isLacking).map(declared),
    blueprints: [...blueprints.values()],
    clientTools: tools
      .filter(({ byClient }) => byClient)
      .map(({ name }) => ({ name, description: NOT_AT_HAND, parameters: { type: "object" } })),
  };
}

function isInMemory(file: unknown, setups: readonly RecordedSetup[]): boolean {
  return (
    typeof file === "string" &&
    setups.some(({ cwd, config: { mounts = [] } }) =>
      mounts.some((mount) => containsPath(path.resolve(cwd, mount.path), path.resolve(cwd, file))),
    )
  );
}

/** `recorded` are the call's arguments as the recording has them. */
export function kindOfCall(
  { spec, traits }: ToolInfo,
  recorded: string,
  setups: readonly RecordedSetup[],
  hasServers: boolean,
): RerunTool {
  const isOneOf = (tools: readonly ToolInfo[]): boolean => tools.some((tool) => tool.spec === spec);
  const input = parseArguments(recorded) ?? {};
  if (traits.byClient || spec.description === NOT_AT_HAND) return "unavailable";
  if (isOneOf([...HISTORY_TOOLS, ...BUDGET_TOOLS])) return "unavailable";
  if (isOneOf(FILE_TOOLS) && isInMemory(input.path, setups)) return "unavailable";
  if (isOneOf([dyn])) {
    if (String(input.name).startsWith(`${REMOTE}/`)) return "confined";
    return hasServers ? "external" : "unavailable";
  }
  return isOneOf(BUILT_IN_TOOLS) && !isOneOf([webFetch]) ? "confined" : "external";
}
