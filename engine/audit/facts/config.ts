// Checks a Config, which the rules read, against the settings and the tools that were journaled with it.
import { RULES_VERSION } from "../../../model/session/decide.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import type { ToolTraits } from "../../../model/session/schema/facts.ts";
import type { Layer } from "../../base/settings/check.ts";
import { withoutKey } from "../../base/settings/keys.ts";
import { Settings } from "../../base/settings/schema.ts";
import { budgetSubjectsOf } from "../../features/budgets/subjects.ts";
import { configFrom, modelsOf } from "../../session/config.ts";
import { FIRST_RELEASED_RULES } from "../versions.ts";
import { checkEqual, checkRange, type FactSource, type Mismatch, withoutNewerFields } from "./mismatch.ts";
import type { JournaledSetup } from "./setup.ts";

/** The optional fields that the first release wrote whenever the settings called for them. */
const RELEASED_FIELDS = ["compaction", "progress", "fallbacks", "readsTree", "verify", "policy"];

/** These come from a release's list of models and prices, which no journal holds. */
const FROM_MODEL_LIST = ["standIns", "spending.unpriced"];

/** A journal holds only the settings that were given, so a default that changes stays here for its version. */
function settingsUnder(rules: number, { given, config }: JournaledSetup): Settings {
  if (rules > FIRST_RELEASED_RULES) return Settings.parse(given);
  const firstTokenMs = given.firstTokenMs ?? (config.model.startsWith("compat/") ? 600_000 : 90_000);
  return Settings.parse({
    streamGapMs: 45_000,
    quietMs: 150_000,
    retryDeadlineMs: 270_000,
    ...given,
    firstTokenMs,
  });
}

async function configUnder(rules: number, setup: JournaledSetup): Promise<Config> {
  const { config } = setup;
  const settings = settingsUnder(rules, setup);
  // A blueprint is code, and may lower the rounds and fix the model.
  const narrowed = settings.blueprint !== null && {
    maxRounds: Math.min(settings.maxRounds, config.rules.maxRounds),
    fallbackModels: config.fallbacks === undefined ? [] : settings.fallbackModels,
  };
  // Any window and price will do, and they spare loading the list of models.
  const contextWindow = settings.contextWindow ?? 1;
  const prices = Object.fromEntries(
    modelsOf(setup.model, settings).map((model) => [model, { input: 0, output: 0 }]),
  );
  const derived = await configFrom(
    setup.model,
    { ...settings, ...narrowed, contextWindow, prices },
    config.tools,
  );
  const windows = derived.compaction?.windows ?? {};
  // A window that no setting gives came from that release's list of models. The setting only bounds it.
  for (const [model, most] of Object.entries(windows)) {
    const recorded = config.compaction?.windows[model] ?? most;
    if (settings.contextWindow === null) windows[model] = recorded;
    else if (model !== setup.model) windows[model] = Math.min(recorded, settings.contextWindow);
  }
  // The hash is of the command before it was masked.
  if (setup.masked.verify && derived.verify && config.verify) derived.verify.command = config.verify.command;
  const children = withoutNewerFields(settings.children, config.children, []) as Config["children"];
  return { ...derived, ...(config.children && { children }) };
}

async function checkSettings(fact: FactSource, rules: number, setup: JournaledSetup): Promise<Mismatch[]> {
  const [config, derived] = [setup.config, await configUnder(rules, setup)].map((each: Layer) =>
    FROM_MODEL_LIST.reduce(withoutKey, each),
  );
  // Its other fields, such as its place in a tree, do not come from the settings.
  const recorded = withoutNewerFields(config, derived, RELEASED_FIELDS);
  const written = rules < RULES_VERSION ? withoutNewerFields(derived, recorded, RELEASED_FIELDS) : derived;
  return checkEqual(fact, recorded, written);
}

function safetyOf({ replay, readOnly, detaches }: ToolTraits): Partial<ToolTraits> {
  return { replay, readOnly, detaches };
}

function checkTools({ config, toolNames, builtIn }: JournaledSetup): Mismatch[] {
  const fact = { rule: "session", path: "config.tools", source: "the journaled tools" };
  const names = config.tools.map(({ name }) => name);
  const offered = config.offered?.filter((name) => names.includes(name)) ?? names;
  return [
    ...checkEqual(fact, offered.toSorted(), toolNames.toSorted()),
    ...config.tools.flatMap((traits, index) => {
      const tool = builtIn.get(traits.name);
      const ofTool = { ...fact, path: `${fact.path}.${index}`, source: `the built-in ${traits.name}` };
      return tool === undefined ? [] : checkEqual(ofTool, safetyOf(traits), safetyOf(tool.traits));
    }),
  ];
}

/** A session keeps its mounts, and a subagent gets its parent's, so only a root's first Config has them from its settings. */
export function checkMounts({ config, settings, given }: JournaledSetup): Mismatch[] {
  if (config.origin !== undefined) return [];
  const fact = { rule: "mount", path: "config.mounts", source: "the journaled settings" };
  const mounts = config.mounts ?? [];
  const { agent, user } = budgetSubjectsOf("", settings.budgetSubjects);
  const subjects = settings.subjectMemories === "off" ? 0 : [agent, user].filter((id) => id !== null).length;
  return [
    ...checkRange({ ...fact, path: "config.mounts.length" }, mounts.length, {
      most: settings.memories.length + subjects,
    }),
    ...mounts.flatMap(({ access }, index) => {
      const granted =
        settings.memories[index]?.access ?? (given.subjectMemories === "read_only" ? "read_only" : access);
      return checkEqual({ ...fact, path: `config.mounts.${index}.access` }, access, granted);
    }),
  ];
}

export async function checkConfig(rules: number, setup: JournaledSetup): Promise<Mismatch[]> {
  const fact = {
    rule: "session",
    path: "config",
    source: "the journaled settings",
  };
  const unpriced = setup.config.spending?.unpriced ?? [];
  const withoutPrice = unpriced.filter((model) => !Object.hasOwn(setup.settings.prices, model));
  return [
    ...(await checkSettings(fact, rules, setup)),
    ...checkEqual({ ...fact, path: "config.spending.unpriced" }, unpriced, withoutPrice),
    ...checkTools(setup),
  ];
}
