// Checks and gathers everything that a session needs before anything is stored or started.

import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Config, Setup } from "../../model/session/schema/facts.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import { directoryProblem } from "../base/directory.ts";
import { badInput } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import type { Layer } from "../base/settings/check.ts";
import { anchoredModel, givenLayer, merged, settingsOnDisk } from "../base/settings/layers.ts";
import type { Settings, SettingsInput } from "../base/settings/schema.ts";
import { MODEL_LIMITS } from "../base/settings/trust.ts";
import type { Observation } from "../core/loop.ts";
import type { Provider, ToolSpec } from "../core/provider.ts";
import { type PutText, type Readable, readable, type Texts } from "../core/texts.ts";
import type { ToolDefinition } from "../features/calls/define.ts";
import { intentOf, type Reader } from "../features/calls/observations.ts";
import type { McpPlan } from "../features/mcp/plan.ts";
import type { Vault } from "../features/mcp/vault.ts";
import type { Memories } from "../features/memories/memories.ts";
import { checkMountsKept, planMounts, withUserStoreAccess } from "../features/memories/plan.ts";
import { restoreAfterCrash } from "../features/protection/guard.ts";
import type { Blueprint } from "../features/subagents/blueprints/define.ts";
import { planOf } from "./assemble.ts";
import { windowNotices } from "./config.ts";
import { limitsOfModel } from "./model-limits.ts";
import type { ToolSetup } from "./tool-setup.ts";

export interface OpenOptions {
  /** Such as "anthropic/NAME". */
  model?: string;
  tools?: readonly ToolDefinition[];
  /** The specialists that it may spawn, beside those of `extensions` and the shipped one. */
  blueprints?: readonly Blueprint[];
  settings?: SettingsInput;
}

export interface CreateOptions extends OpenOptions {
  /** The directory that the session works in. It must exist. */
  cwd: string;
  /** Unique in the home. */
  name?: string;
  /** "session_" and 32 lowercase hex digits. By default a random one. */
  id?: string;
  /** Takes the place of the usual guidance. The working directory and AGENTS.md still follow it. */
  systemPrompt?: string;
}

/** What the server can add. */
export interface ServedOptions extends CreateOptions {
  clientTools?: readonly ToolSpec[];
}

export interface Plan extends Reader {
  setup: Readable<Setup>;
  config: Config;
  settings: Settings;
  /** For every model that the session may call. */
  providers: ReadonlyMap<string, Provider>;
  mcp: McpPlan;
  /** What its children are equipped from. */
  supplies: ToolSetup["supplies"];
  /** What the project's settings file asked for in vain. */
  warnings?: string[];
  /** What was assumed, for a person who watches the run. */
  notices?: string[];
}

/** What a stored session was last set up with. */
export interface Earlier {
  setup: Readable<Setup>;
  config: Config;
  /** For a child that its parent opens: the directories that it must not write. */
  parentDirectories?: string[];
}

/** A JavaScript caller has no type checker, and a name that is no string would make the journal unreadable. */
function checkTypes(options: Partial<CreateOptions>): void {
  for (const key of ["cwd", "name", "model", "id", "systemPrompt"] as const) {
    if (typeof (options[key] ?? "") !== "string") throw badInput(`the option ${key} must be a string`);
  }
  for (const key of ["tools", "blueprints"] as const) {
    if (!Array.isArray(options[key] ?? [])) throw badInput(`the option ${key} must be an array of ${key}`);
  }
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

export async function planNew(
  options: ServedOptions,
  home: string,
  env: NodeJS.ProcessEnv,
  memories?: Memories,
): Promise<Plan> {
  checkTypes(options);
  const cwd = options.cwd && path.resolve(options.cwd);
  const problem = directoryProblem(cwd);
  if (problem !== null) throw badInput(`${problem}; name a directory that exists`);
  checkName(options.name);
  if (!/^session_[0-9a-f]{32}$/.test(options.id ?? newId("session")))
    throw badInput('a session\'s id is "session_" and 32 lowercase hex digits; correct it, or leave it out');

  const given = givenLayer(options.settings);
  restoreAfterCrash(home, cwd);
  let files = settingsOnDisk(home, cwd);
  const model = chosenModel(options, given, files.layer.model);
  if (MODEL_LIMITS.some((key) => key in files.layer))
    files = settingsOnDisk(home, cwd, await limitsOfModel(model, merged(files.layer, given), env));
  const chosen = merged(files.layer, given);
  const mounts = await planMounts(chosen, cwd, memories);
  const plan = await planOf({ model, cwd, chosen, mounts, vault: new Map() }, options, env, null);
  return {
    ...plan,
    warnings: files.warnings,
    notices: await windowNotices(plan.setup.model, plan.settings, env),
  };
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
  const chosen = merged(stored, given);
  if (!isDeepStrictEqual(chosen.blueprint ?? null, stored.blueprint ?? null))
    throw badInput("a session keeps its blueprint and that blueprint's config; start a new session");
  checkMountsKept(stored, chosen);
  const model = chosenModel(options, given, earlier.setup.model);
  const mounts = withUserStoreAccess(earlier.config.mounts, chosen);
  return planOf({ model, cwd, chosen, vault, mounts }, options, env, earlier);
}

export function setupFrom(
  { model, cwd, system, tools, settings, wire }: Readable<Setup>,
  put: PutText,
): Setup {
  return {
    model,
    cwd,
    system: put(system),
    tools: put(tools),
    settings: put(settings),
    ...(wire && { wire }),
  };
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
