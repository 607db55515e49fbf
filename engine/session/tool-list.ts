// The tools that a session's model is shown, which are frozen in its journal.
import * as z from "zod";
import type { ToolTraits } from "../../model/session/facts.ts";
import { type Shelf, shelfInWords } from "../blueprints/shelf.ts";
import { badInput, LawfulError } from "../errors.ts";
import type { ToolSpec } from "../providers/types.ts";
import { clientTool } from "../tools/client.ts";
import { dyn } from "../tools/dyn.ts";
import { spawnAgent } from "../tools/spawn-agent.ts";
import type { Tool } from "../tools/tool.ts";
import { BUILT_IN_TOOLS, type Toolbox } from "../tools/toolbox.ts";
import type { Earlier } from "./plan.ts";

function byName<Named extends { name: string }>(items: Iterable<Named>): Named[] {
  return [...new Map([...items].map((item) => [item.name, item])).values()];
}

/** The chain vouches for a text's bytes, but an imported journal may have been made by anyone. */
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
function checkDynIsBuiltIn(toolbox: Toolbox, earlierSpecs: readonly ToolSpec[]): void {
  const stored = earlierSpecs.find(({ name }) => name === dyn.spec.name);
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
  earlier: Earlier | null,
): Toolbox {
  const names = earlier?.config.tools.filter(({ byClient }) => byClient).map(({ name }) => name) ?? [];
  const isStored = earlier !== null && names.length > 0;
  const specs = isStored
    ? storedSpecs(earlier.setup.tools).filter(({ name }) => names.includes(name))
    : given;
  if (specs.length === 0) return toolbox;
  return new Map([...toolbox, ...specs.map((spec) => [spec.name, clientTool(spec)] as const)]);
}

function specShown(tool: Tool, shelf: Shelf): ToolSpec {
  const { spec } = tool;
  return tool === spawnAgent ? { ...spec, description: `${spec.description}\n${shelfInWords(shelf)}` } : spec;
}

/**
 * The tools that a session had keep their places, and built-in ones their words, so that its requests
 * keep their prefix. A user's tool is updated or added.
 */
export function toolsOf(
  toolbox: Toolbox,
  earlier: Earlier | null,
  { hasServers, shelf }: { hasServers: boolean; shelf: Shelf },
): { specs: ToolSpec[]; traits: ToolTraits[] } {
  const current = [...toolbox.values()].filter((tool) => earlier === null || !BUILT_IN_TOOLS.includes(tool));
  const earlierSpecs = earlier === null ? [] : storedSpecs(earlier.setup.tools);
  // One that was not offered before may be now, if a limit has been raised.
  const withheld = (earlier?.config.tools ?? []).flatMap(({ name }) =>
    earlierSpecs.some((spec) => spec.name === name) ? [] : (toolbox.get(name) ?? []),
  );
  if (hasServers) checkDynIsBuiltIn(toolbox, earlierSpecs);
  return {
    specs: byName([...earlierSpecs, ...[...withheld, ...current].map((tool) => specShown(tool, shelf))]),
    traits: byName([...(earlier?.config.tools ?? []), ...current.map((tool) => tool.traits)]),
  };
}
