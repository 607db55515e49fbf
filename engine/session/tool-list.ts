// The tools that a session's model is shown, which are frozen in its journal.
import * as z from "zod";
import type { ToolTraits } from "../../model/session/schema/facts.ts";
import { badInput, LawfulError } from "../base/errors.ts";
import type { ToolSpec } from "../core/provider.ts";
import type { Toolbox, ToolInfo } from "../core/tool.ts";
import { clientTool } from "../features/clients/feature.ts";
import { dyn } from "../features/mcp/dyn.ts";
import { type BlueprintRegistry, describeBlueprints } from "../features/subagents/blueprints/registry.ts";
import { spawnAgent } from "../features/subagents/spawn-agent.ts";
import type { StoredSetup } from "./plan.ts";
import { BUILT_IN_TOOLS } from "./toolbox.ts";

function byName<Named extends { name: string }>(items: Iterable<Named>): Named[] {
  return [...new Map([...items].map((item) => [item.name, item])).values()];
}

/** The hash chain proves that a text is unchanged, but an imported journal may have been made by anyone. */
function storedSpecs(json: string): ToolSpec[] {
  const Spec = z.object({
    name: z.string(),
    description: z.string(),
    parameters: z.record(z.string(), z.unknown()),
  });
  try {
    const specs: unknown = JSON.parse(json);
    z.array(Spec).parse(specs);
    return specs as ToolSpec[];
  } catch {
    throw new LawfulError(
      "journal_unreadable",
      "the session's list of tools is malformed; start a new session",
    );
  }
}

/** MCP servers are reached through the built-in `dyn`, so no tool of the user's may have taken its name. */
function checkDynIsBuiltIn(toolbox: Toolbox, previousSpecs: readonly ToolSpec[]): void {
  const stored = previousSpecs.find(({ name }) => name === dyn.spec.name);
  const takesArguments = "arguments" in Object(stored?.parameters.properties);
  if (toolbox.get(dyn.spec.name) !== dyn || (stored !== undefined && !takesArguments)) {
    throw badInput(
      'mcpServers needs the built-in tool "dyn", and a tool of yours has that name; rename yours, in a new session',
    );
  }
}

/** A client's tools are known from the journal alone, and take the place of built-in ones of their names. */
export function withClientTools(
  toolbox: Toolbox,
  given: readonly ToolSpec[],
  earlier: StoredSetup | null,
): Toolbox {
  const names = earlier?.config.tools.filter(({ byClient }) => byClient).map(({ name }) => name) ?? [];
  const isStored = earlier !== null && names.length > 0;
  const specs = isStored
    ? storedSpecs(earlier.setup.tools).filter(({ name }) => names.includes(name))
    : given;
  if (specs.length === 0) return toolbox;
  return new Map([...toolbox, ...specs.map((spec) => [spec.name, clientTool(spec)] as const)]);
}

function specShown(tool: ToolInfo, registry: BlueprintRegistry): ToolSpec {
  const { spec } = tool;
  return tool === spawnAgent
    ? { ...spec, description: `${spec.description}\n${describeBlueprints(registry)}` }
    : spec;
}

/**
 * A stored session's tools keep their order, and built-in ones their descriptions, so that its requests
 * keep their cached prefix. A user's tool is updated or added.
 */
export function toolsOf(
  toolbox: Toolbox,
  earlier: StoredSetup | null,
  { hasServers, registry }: { hasServers: boolean; registry: BlueprintRegistry },
): { specs: ToolSpec[]; traits: ToolTraits[] } {
  const current = [...toolbox.values()].filter((tool) => earlier === null || !BUILT_IN_TOOLS.includes(tool));
  const previousSpecs = earlier === null ? [] : storedSpecs(earlier.setup.tools);
  // One that was not offered before may be now, if a limit has been raised.
  const withheld = (earlier?.config.tools ?? []).flatMap(({ name }) =>
    previousSpecs.some((spec) => spec.name === name) ? [] : (toolbox.get(name) ?? []),
  );
  if (hasServers) checkDynIsBuiltIn(toolbox, previousSpecs);
  return {
    specs: byName([...previousSpecs, ...[...withheld, ...current].map((tool) => specShown(tool, registry))]),
    traits: byName([...(earlier?.config.tools ?? []), ...current.map((tool) => tool.traits)]),
  };
}
