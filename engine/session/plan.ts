// Checks and gathers everything that a session needs before anything is stored or started.

import path from "node:path";
import * as z from "zod";
import type { Config, Setup, ToolTraits } from "../../model/session/facts.ts";
import type { SessionState } from "../../model/session/state.ts";
import { directoryProblem } from "../directory.ts";
import { badInput, LawfulError } from "../errors.ts";
import { type PutText, type Readable, readable, type Texts } from "../journal/texts.ts";
import type { Observation } from "../loop/loop.ts";
import { intentOf, type Reader } from "../loop/observations.ts";
import { type McpPlan, planServers } from "../mcp/plan.ts";
import type { Vault } from "../mcp/vault.ts";
import { checkedSandboxCwd } from "../process/transport.ts";
import { openProvider } from "../providers/index.ts";
import type { Provider, ToolSpec } from "../providers/types.ts";
import type { Layer } from "../settings/check.ts";
import { anchoredModel, givenLayer, layersOnDisk, merged } from "../settings/layers.ts";
import { checkDeniedNames } from "../settings/policy.ts";
import { Settings, type SettingsInput } from "../settings/schema.ts";
import { checkBudget } from "../tools/check-budget.ts";
import type { ToolDefinition } from "../tools/define.ts";
import { dyn } from "../tools/dyn.ts";
import { queryHistory } from "../tools/query-history.ts";
import type { Tool } from "../tools/tool.ts";
import { BUILT_IN_TOOLS, openToolbox, type Toolbox } from "../tools/toolbox.ts";
import { configFrom, modelsOf } from "./config.ts";
import { sandboxNote, systemPrompt } from "./system-prompt.ts";

export interface OpenOptions {
  /** Such as "anthropic/NAME". */
  model?: string;
  tools?: readonly ToolDefinition[];
  settings?: SettingsInput;
}

export interface CreateOptions extends OpenOptions {
  /** The directory that the session works in. It must exist. */
  cwd: string;
  /** Unique in the home. */
  name?: string;
}

export interface Plan extends Reader {
  setup: Readable<Setup>;
  config: Config;
  settings: Settings;
  /** For every model that the session may call. */
  providers: ReadonlyMap<string, Provider>;
  mcp: McpPlan;
}

/** What a stored session was last set up with. */
export interface Earlier {
  setup: Readable<Setup>;
  config: Config;
}

/** A JavaScript caller has no type checker, and a name that is no string would make the journal unreadable. */
function checkTypes(options: Partial<CreateOptions>): void {
  for (const key of ["cwd", "name", "model"] as const) {
    if (typeof (options[key] ?? "") !== "string") throw badInput(`the option ${key} must be a string`);
  }
  if (!Array.isArray(options.tools ?? [])) throw badInput("the option tools must be an array of tools");
}

export function checkName(name: unknown): void {
  if (name === undefined || (typeof name === "string" && /^(?!session_)[^\p{C}]{1,128}$/u.test(name))) return;
  throw badInput('a session\'s name has 1 to 128 printable characters and does not start with "session_"');
}

function chosenModel(options: OpenOptions, given: Layer, otherwise: unknown): string {
  const model = options.model ?? given.model ?? otherwise;
  if (typeof model !== "string") {
    throw badInput(
      "no model is named; give one such as --model anthropic/NAME, or set model in settings.json",
    );
  }
  return anchoredModel(model, ".");
}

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

/** What a session with MCP servers lacks to reach them: `dyn`, if it was stored before that existed. */
function neededForServers(toolbox: Toolbox, earlierSpecs: readonly ToolSpec[]): Tool[] {
  const stored = earlierSpecs.find(({ name }) => name === dyn.spec.name);
  const takesArguments = "arguments" in Object(stored?.parameters.properties);
  if (toolbox.get(dyn.spec.name) !== dyn || (stored !== undefined && !takesArguments)) {
    throw badInput(
      'mcpServers needs the built-in tool "dyn", and a tool of yours has that name; rename yours, in a new session',
    );
  }
  return stored === undefined ? [dyn] : [];
}

/**
 * The tools that a session had keep their places, and built-in ones their words, so that its requests
 * keep their prefix. A user's tool is updated or added.
 */
function toolsOf(
  toolbox: Toolbox,
  earlier: Earlier | null,
  hasServers: boolean,
  settings: Settings,
): { specs: ToolSpec[]; traits: ToolTraits[] } {
  const current = [...toolbox.values()].filter((tool) => earlier === null || !BUILT_IN_TOOLS.includes(tool));
  const earlierSpecs = earlier === null ? [] : storedSpecs(earlier.setup.tools);
  if (hasServers) current.push(...neededForServers(toolbox, earlierSpecs));
  const wanted = [
    settings.compaction !== "off" && queryHistory,
    Object.keys(settings.budget).length > 0 && checkBudget,
  ];
  for (const tool of earlier === null ? [] : wanted) {
    const isMissing = tool && !earlierSpecs.some(({ name }) => name === tool.spec.name);
    if (isMissing && toolbox.get(tool.spec.name) === tool) current.push(tool);
  }
  return {
    specs: byName([...earlierSpecs, ...current.map((tool) => tool.spec)]),
    traits: byName([...(earlier?.config.tools ?? []), ...current.map((tool) => tool.traits)]),
  };
}

const AUTO_VERIFY_UNDER_TRANSPORT =
  'verify is "auto", whose report goes to the engine\'s home, where a transport cannot write; give the command itself, as in --verify "npm test"';

interface Choices {
  model: string;
  cwd: string;
  chosen: Layer;
  vault: Vault;
}

async function planOf(
  choices: Choices,
  options: OpenOptions,
  env: NodeJS.ProcessEnv,
  earlier: Earlier | null,
): Promise<Plan> {
  const { model, cwd, vault } = choices;
  const { model: _, ...chosen } = choices.chosen;
  const settings = Settings.parse(chosen);
  const sandboxCwd = checkedSandboxCwd(settings.transport, cwd, env);
  if (settings.verify === "auto" && settings.transport !== null) throw badInput(AUTO_VERIFY_UNDER_TRANSPORT);
  const system =
    earlier?.setup.system ??
    systemPrompt(cwd, sandboxNote(cwd, sandboxCwd, settings.transport === "bubblewrap"));
  const providers = new Map(modelsOf(model, settings).map((name) => [name, openProvider(name, env)]));
  const { journaled, ...mcp } = planServers(settings.mcpServers, { cwd, env, vault });
  if (chosen.mcpServers !== undefined) chosen.mcpServers = journaled;
  const toolbox = await openToolbox(options.tools ?? [], settings.extensions, earlier?.config.tools);
  const { specs, traits } = toolsOf(toolbox, earlier, mcp.servers.length > 0, settings);
  const policy = [settings.policy].flat();
  checkDeniedNames(policy, [...toolbox.keys(), ...traits.map(({ name }) => name)]);
  const problem =
    settings.verify === "auto" ? (await import("../verify/auto.ts")).autoVerifyProblem(cwd, env) : null;
  if (problem !== null && (earlier === null || options.settings?.verify !== undefined))
    throw badInput(problem);
  const { outputSchema } = settings;
  const checkAnswer = outputSchema && (await import("../output-schema.ts")).answerCheckFor(outputSchema);
  const setup = { model, cwd, system, tools: JSON.stringify(specs), settings: JSON.stringify(chosen) };
  return {
    setup,
    config: await configFrom(model, settings, traits),
    settings,
    toolbox,
    policy,
    checkAnswer,
    providers,
    mcp,
  };
}

export async function planNew(options: CreateOptions, home: string, env: NodeJS.ProcessEnv): Promise<Plan> {
  checkTypes(options);
  const cwd = options.cwd && path.resolve(options.cwd);
  const problem = directoryProblem(cwd);
  if (problem !== null) throw badInput(`${problem}; name a directory that exists`);
  checkName(options.name);

  const given = givenLayer(options.settings);
  const chosen = merged(layersOnDisk(home, cwd), given);
  const model = chosenModel(options, given, chosen.model);
  return planOf({ model, cwd, chosen, vault: new Map() }, options, env, null);
}

export async function planAgain(
  earlier: Earlier,
  options: OpenOptions,
  env: NodeJS.ProcessEnv,
  vault: Vault,
): Promise<Plan> {
  checkTypes(options);
  const { cwd } = earlier.setup;
  const problem = directoryProblem(cwd);
  if (problem !== null) throw badInput(`${problem}; restore it, as a session runs nowhere else`);

  const given = givenLayer(options.settings);
  const stored = JSON.parse(earlier.setup.settings) as Layer;
  // A session from before compaction had it off by default, and keeps its settings.
  const kept = earlier.config.compaction === undefined ? { compaction: "off", ...stored } : stored;
  const chosen = merged(kept, given);
  const model = chosenModel(options, given, earlier.setup.model);
  return planOf({ model, cwd, chosen, vault }, options, env, earlier);
}

export function setupFrom({ model, cwd, system, tools, settings }: Readable<Setup>, put: PutText): Setup {
  return { model, cwd, system: put(system), tools: put(tools), settings: put(settings) };
}

/** The calls that a crash held back were read under the old policy, so they are read again. */
export function observeSetup(plan: Plan, state: SessionState, texts: Texts): Observation {
  return (put) => {
    const intents = Object.entries(state.calls).map(([id, call]) => [
      id,
      intentOf(readable(call, texts), plan, put),
    ]);
    return {
      type: "configure",
      setup: setupFrom(plan.setup, put),
      config: plan.config,
      ...(intents.length > 0 && { intents: Object.fromEntries(intents) }),
    };
  };
}
