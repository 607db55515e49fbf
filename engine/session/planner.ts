// Checks and gathers everything that a session needs before anything is stored or started.

import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { directoryProblem } from "../base/directory.ts";
import { badInput } from "../base/errors.ts";
import { newId } from "../base/ids.ts";
import { projectOf } from "../base/project-files.ts";
import type { Vault } from "../base/secrets/vault.ts";
import type { Layer } from "../base/settings/check.ts";
import { givenLayer, mergeLayers, resolveScriptPath, settingsOnDisk } from "../base/settings/layers.ts";
import { unusedProjectServers } from "../base/settings/mcp-config.ts";
import { MODEL_LIMITS } from "../base/settings/trust.ts";
import type { Memories } from "../features/memories/memories.ts";
import { checkMountsKept, planMounts, withUserStoreAccess } from "../features/memories/plan.ts";
import type { PolicyFile } from "../features/policies/index.ts";
import { restoreAfterCrash } from "../features/protection/guard.ts";
import { assemblePlan } from "./assemble.ts";
import { windowNotices } from "./config.ts";
import { limitsOfModel } from "./model-limits.ts";
import type { CreateOptions, OpenOptions, ServedOptions } from "./options.ts";
import type { Plan, StoredSetup } from "./plan.ts";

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
  return resolveScriptPath(model, ".");
}

export async function planNew(
  options: ServedOptions,
  home: string,
  env: NodeJS.ProcessEnv,
  memories?: Memories,
  operators?: readonly PolicyFile[],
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
    files = settingsOnDisk(home, cwd, await limitsOfModel(model, mergeLayers(files.layer, given), env));
  const chosen = mergeLayers(files.layer, given);
  const mounts = await planMounts(chosen, cwd, memories);
  const plan = await assemblePlan(
    {
      model,
      cwd,
      project: projectOf(cwd, home, env),
      chosen,
      mounts,
      vault: new Map(),
      policies: { operators },
    },
    options,
    env,
    null,
  );
  return {
    ...plan,
    warnings: [...files.warnings, ...(plan.warnings ?? [])],
    notices: [...(plan.notices ?? []), ...(await windowNotices(plan.setup.model, plan.settings, env))],
    unusedServers: unusedProjectServers(cwd, chosen),
  };
}

export async function planStored(
  earlier: StoredSetup,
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
  const chosen = mergeLayers(stored, given);
  if (!isDeepStrictEqual(chosen.blueprint ?? null, stored.blueprint ?? null))
    throw badInput("a session keeps its blueprint and that blueprint's config; start a new session");
  checkMountsKept(stored, chosen);
  const model = chosenModel(options, given, earlier.setup.model);
  const mounts = withUserStoreAccess(earlier.config.mounts, chosen);
  return assemblePlan(
    { model, cwd, project: earlier.project, chosen, vault, mounts, policies: earlier.policies },
    options,
    env,
    earlier,
  );
}
