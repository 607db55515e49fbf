// Turns a session's settings into the Config that its rules read.
import { MAX_WINDOW } from "../../model/limits/compaction.ts";
import { unpricedLimitFor } from "../../model/limits/spend-limit.ts";
import type { Config } from "../../model/session/schema/config.ts";
import type { ToolTraits } from "../../model/session/schema/facts.ts";
import { vendorOf } from "../adapters/providers/model-families.ts";
import { inMinorUnits } from "../base/amounts.ts";
import { compactionRules } from "../base/settings/compaction.ts";
import { ruleSettings, type Settings } from "../base/settings/schema.ts";
import { sha256 } from "../core/texts.ts";

const UNKNOWN_WINDOW = 128_000;

/** Every model that the session may call, its own first. */
export function modelsOf(model: string, { fallbackModels, compaction }: Settings): string[] {
  const summarizer = compaction === "off" ? null : compaction.summarization.model;
  return [...new Set([model, ...fallbackModels, ...(summarizer === null ? [] : [summarizer])])];
}

/** Ollama's server takes its window from this variable, and not from the model or the request. */
function servedWindow(model: string, env: NodeJS.ProcessEnv): number | undefined {
  const tokens = model.startsWith("ollama/") ? Number(env.OLLAMA_CONTEXT_LENGTH) : 0;
  return Number.isInteger(tokens) && tokens > 0 ? tokens : undefined;
}

async function knownWindow(model: string, env: NodeJS.ProcessEnv): Promise<number | undefined> {
  return (
    servedWindow(model, env) ?? (await import("../adapters/providers/catalog.ts")).contextWindowOf(model)
  );
}

/** A notice for each model whose context window is unknown. */
export async function windowNotices(
  model: string,
  settings: Settings,
  env: NodeJS.ProcessEnv,
): Promise<string[]> {
  if (settings.contextWindow !== null || settings.compaction === "off") return [];
  const notices: string[] = [];
  for (const name of modelsOf(model, settings)) {
    if (name.startsWith("script/") || (await knownWindow(name, env)) !== undefined) continue;
    notices.push(
      `the window of ${name} is unknown, so ${UNKNOWN_WINDOW} tokens are assumed; set contextWindow`,
    );
  }
  return notices;
}

/** The setting is the window of the session's own model, and bounds those of the others. */
export async function windowsOf(
  model: string,
  settings: Settings,
  env: NodeJS.ProcessEnv,
): Promise<Record<string, number>> {
  const { contextWindow } = settings;
  const windows: Record<string, number> = {};
  for (const name of modelsOf(model, settings)) {
    const isGiven = name.startsWith("script/") || (name === model && contextWindow !== null);
    const known = isGiven ? undefined : await knownWindow(name, env);
    windows[name] = Math.min(
      known ?? contextWindow ?? UNKNOWN_WINDOW,
      contextWindow ?? MAX_WINDOW,
      MAX_WINDOW,
    );
  }
  return windows;
}

async function standInsOf(model: string, settings: Settings): Promise<Pick<Config, "standIns">> {
  const standIns: Record<string, string> = {};
  for (const name of modelsOf(model, settings)) {
    const isGiven = name === model && settings.contextWindow !== null && Object.hasOwn(settings.prices, name);
    if (isGiven || vendorOf(name) === undefined) continue;
    const standIn = (await import("../adapters/providers/catalog.ts")).assumedModelFor(name);
    if (standIn !== undefined) standIns[name] = standIn;
  }
  return Object.keys(standIns).length > 0 ? { standIns } : {};
}

async function spendingOf(model: string, settings: Settings): Promise<Config["spending"]> {
  const { maxSpendUsd, maxRounds, prices } = settings;
  const models = modelsOf(model, settings).filter((name) => !Object.hasOwn(prices, name));
  // A script is never listed, so the price list need not be loaded for it.
  const unpriced = models.every((name) => name.startsWith("script/"))
    ? models
    : (await import("../features/budgets/pricing.ts")).unpricedAmong(models, prices, new Date());
  if (maxSpendUsd === null) return { limit: null, unpriced };
  return {
    limit: { usd: inMinorUnits("usd", maxSpendUsd), unpriced: unpricedLimitFor(maxRounds) },
    unpriced,
  };
}

export async function configFrom(
  model: string,
  settings: Settings,
  tools: ToolTraits[],
  env: NodeJS.ProcessEnv = {},
): Promise<Config> {
  const { compaction, fallbackModels, verify } = settings;
  return {
    model,
    rules: ruleSettings(settings, model),
    tools,
    ...(compaction !== "off" && {
      compaction: compactionRules(compaction, await windowsOf(model, settings, env)),
    }),
    progress: { repeats: settings.maxRepeats, timeouts: settings.maxTimeouts },
    ...(fallbackModels.length > 0 && { fallbacks: fallbackModels }),
    requestRules: 2,
    ...(await standInsOf(model, settings)),
    spending: await spendingOf(model, settings),
    deadlines: { clientWaitMs: settings.clientWaitMs },
    readsTree: true,
    ...(settings.checkpoints && { checkpoints: true }),
    judgesJobsAtEnd: true,
    ...(verify !== null && {
      verify: {
        command: sha256(verify),
        limitMs: settings.verifyTimeoutMs,
        allowRed: settings.verifyAllowRed,
      },
    }),
  };
}
