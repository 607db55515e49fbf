// Builds a session's plan once its model, directory and settings are chosen.

import type { Config } from "../../model/session/schema/config.ts";
import type { MemoryMount } from "../../model/session/schema/memories.ts";
import { checkedSandboxCwd } from "../adapters/process/transports.ts";
import { openProvider, wireFor } from "../adapters/providers/index.ts";
import { isKnownPrefix } from "../adapters/providers/model-name.ts";
import { portableSpec } from "../adapters/providers/schemas.ts";
import { sealProviders, unsealProviders } from "../adapters/providers/secrets.ts";
import { chooseConfinement } from "../adapters/sandbox/choose.ts";
import { isSandboxed } from "../adapters/sandbox/folders.ts";
import { badInput } from "../base/errors.ts";
import { resolveHome } from "../base/home.ts";
import { type Project, projectOf } from "../base/project-files.ts";
import type { Vault } from "../base/secrets/vault.ts";
import type { Layer } from "../base/settings/check.ts";
import { checkDeniedNames, commandPolicyOf } from "../base/settings/policy.ts";
import { splitModelName } from "../base/settings/providers.ts";
import { sandboxDefault } from "../base/settings/sandbox.ts";
import { Settings } from "../base/settings/schema.ts";
import { FILE_TOOLS } from "../features/files/feature.ts";
import { instructionSections } from "../features/instructions/files.ts";
import { planServers, serversNote } from "../features/mcp/plan.ts";
import { mountsNote } from "../features/memories/plan.ts";
import { configFrom, modelsOf } from "./config.ts";
import { offeredTools } from "./offered-tools.ts";
import type { ServedOptions } from "./options.ts";
import type { Plan, Playback, StoredSetup } from "./plan.ts";
import { type EarlierPolicies, planPolicies, policyConfig } from "./policies.ts";
import { NO_SKILLS, planSkills } from "./project.ts";
import { canRunCode, dateNote, defaultSandboxNote, sandboxNote, systemPrompt } from "./system-prompt.ts";
import { toolsOf, withClientTools } from "./tool-list.ts";
import { loadTools } from "./tool-setup.ts";
import { BUILT_IN_TOOLS } from "./toolbox.ts";

const AUTO_VERIFY_UNDER_TRANSPORT =
  'verify is "auto", whose report goes to the engine\'s home, where a transport cannot write; give the command itself, as in --verify "npm test"';

interface PlanChoices {
  model: string;
  cwd: string;
  /** By default, that of `cwd`. */
  project?: Project | undefined;
  chosen: Layer;
  vault: Vault;
  mounts: MemoryMount[] | undefined;
  /** For a new subagent: its ancestors' directories, which it must not write. */
  parentDirectories?: string[];
  policies?: EarlierPolicies | undefined;
  playback?: Playback | undefined;
  /** For a new subagent: its place in the tree, and what its system prompt says of that. */
  child?: { origin: Config["origin"]; note: string };
}

async function checkVerify(
  settings: Settings,
  cwd: string,
  env: NodeJS.ProcessEnv,
  isNew: boolean,
): Promise<void> {
  if (settings.verify !== "auto") return;
  if (settings.transport !== null) throw badInput(AUTO_VERIFY_UNDER_TRANSPORT);
  const problem = isNew
    ? (await import("../features/verify/find-runner.ts")).autoVerifyProblem(cwd, env)
    : null;
  if (problem !== null) throw badInput(problem);
}

function checkPricedModels({ prices, providers }: Settings): void {
  const model = Object.keys(prices).find((name) => !isKnownPrefix(splitModelName(name).prefix, providers));
  if (model !== undefined)
    throw badInput(
      `${JSON.stringify(model)} in prices must be a model's whole name, which starts with its provider`,
    );
}

/** A subagent that is resumed on its own keeps the directories that it had. */
function parentDirectoriesOf(choices: PlanChoices, earlier: StoredSetup | null): string[] | undefined {
  const stored = earlier?.config.sandbox;
  const kept = isSandboxed(stored) ? stored.parent_directories : undefined;
  return choices.parentDirectories ?? earlier?.parentDirectories ?? kept;
}

export async function assemblePlan(
  choices: PlanChoices,
  options: Partial<ServedOptions>,
  env: NodeJS.ProcessEnv,
  earlier: StoredSetup | null,
): Promise<Plan> {
  const { cwd, child, mounts = [] } = choices;
  // The session keeps the policies themselves, and not the names of their files.
  const { model: _, laws, ...chosen } = choices.chosen;
  const asked = { model: choices.model, settings: Settings.parse({ ...sandboxDefault(env), ...chosen }) };
  const sandboxCwd = checkedSandboxCwd(asked.settings.transport, cwd, env);
  const { settings, guidance, supplies, ...loaded } = await loadTools(asked, options, earlier?.config.tools);
  const playback = choices.playback ?? earlier?.playback;
  const model = playback?.model ?? loaded.model;
  const toolbox = withClientTools(loaded.toolbox, options.clientTools ?? [], earlier);
  await checkVerify(settings, cwd, env, earlier === null || options.settings?.verify !== undefined);
  const sandbox = await chooseConfinement(settings, cwd, env, parentDirectoriesOf(choices, earlier));
  const named = unsealProviders(settings.providers, choices.vault);
  const called = playback === undefined ? modelsOf(model, settings) : [];
  const providers = new Map(called.map((name) => [name, openProvider(name, env, named)]));
  checkPricedModels(settings);
  const { vault, journaled: sealed } = sealProviders(settings.providers, { cwd, env, vault: choices.vault });
  if (chosen.providers !== undefined) chosen.providers = sealed;
  const { journaled, ...mcp } = planServers(settings.mcpServers, { cwd, env, vault });
  if (chosen.mcpServers !== undefined) chosen.mcpServers = journaled;

  const hasServers = mcp.servers.length > 0 && settings.blueprint === null;
  const { specs, traits } = toolsOf(toolbox, earlier, { hasServers, registry: supplies.registry });
  const origin = child?.origin ?? earlier?.config.origin;
  const layers = [settings.policy].flat();
  const policy = await commandPolicyOf(layers);
  // A subagent's policy was checked against its root's tools.
  if (origin === undefined) checkDeniedNames(layers, [...toolbox.keys(), ...traits.map(({ name }) => name)]);
  const { outputSchema } = settings;
  const checkAnswer = outputSchema && (await import("../base/output-schema.ts")).answerCheckFor(outputSchema);

  const policies = await planPolicies(choices.policies ?? {}, {
    laws,
    objects: options.laws,
    cwd,
    env,
    settings,
  });

  const { models: _models, ...children } = settings.children;
  const base = {
    ...(await configFrom(model, settings, traits, env)),
    children,
    sandbox,
    ...(origin && { origin }),
    ...(policies && policyConfig(policies, settings)),
    ...(mounts.length > 0 && { mounts }),
  };
  const config = { ...base, offered: offeredTools(base, toolbox, settings, earlier?.config) };
  const offers = (tool: string): boolean => config.offered.includes(tool);
  const project = choices.project ?? projectOf(cwd, resolveHome(undefined, env), env);
  const mayRead = (file: string): boolean => !policies?.restrictsReading(file);
  const skillOptions = {
    project,
    named: settings.skills,
    isNew: earlier === null && child === undefined,
    env,
    mayRead,
    hasPython: offers("python"),
  };
  const skills = offers("read_file") || canRunCode(offers) ? await planSkills(skillOptions) : NO_SKILLS;
  const kept = options.systemPrompt === undefined ? earlier?.setup.system : undefined;
  if (earlier !== null && kept === undefined && origin !== undefined)
    throw badInput("a subagent keeps its system prompt; leave that option out");
  const instructions =
    kept === undefined ? instructionSections(project, mayRead) : { sections: [], warnings: [] };
  const notes = [
    dateNote(new Date()),
    canRunCode(offers) ? defaultSandboxNote(sandbox) : null,
    canRunCode(offers) ? sandboxNote(cwd, sandboxCwd, settings.transport === "bubblewrap") : null,
    FILE_TOOLS.some(({ spec }) => offers(spec.name)) ? mountsNote(mounts, cwd) : null,
    hasServers && offers("dyn") ? serversNote(mcp) : null,
    child?.note ?? null,
    policies?.note ?? null,
    skills.section,
    ...instructions.sections,
  ];
  const system = kept ?? systemPrompt(cwd, notes, guidance ?? (options.systemPrompt || null), offers);
  // Done here, so that a stored session's schemas are made portable too.
  const shown = specs
    .filter(({ name }) => offers(name))
    .map((spec) =>
      BUILT_IN_TOOLS.some((tool) => tool === toolbox.get(spec.name)) ? portableSpec(spec) : spec,
    );
  const wire = wireFor(modelsOf(model, settings), env, earlier?.setup.wire, named);
  const setup = { model, cwd, system, tools: JSON.stringify(shown), settings: JSON.stringify(chosen), wire };
  return {
    setup,
    config,
    settings,
    toolbox,
    policy,
    policies,
    checkAnswer,
    providers,
    mcp,
    supplies,
    playback,
    project,
    skills: skills.folders,
    ...(kept === undefined && {
      warnings: [...instructions.warnings, ...skills.warnings],
      notices: skills.notices,
    }),
  };
}
