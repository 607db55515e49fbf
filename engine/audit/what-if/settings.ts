// The settings that a what-if tries, laid over those that the journal recorded.

import { type SpendLimit, unpricedLimitFor } from "../../../model/limits/spend-limit.ts";
import type { Config } from "../../../model/session/schema/config.ts";
import { RuleSettings } from "../../../model/session/schema/config.ts";
import { inMinorUnits } from "../../base/amounts.ts";
import { badInput } from "../../base/errors.ts";
import { isLayer, type Layer } from "../../base/settings/check.ts";
import { mergeLayers } from "../../base/settings/layers.ts";
import { ruleSettings, Settings } from "../../base/settings/schema.ts";

const READ_BY_RULES = [
  ...Object.keys(RuleSettings.shape),
  "artifactMaxBytes",
  "children.maxDepth",
  "children.maxAtOnce",
  "maxRepeats",
  "maxTimeouts",
  "maxSpendUsd",
  "budget",
  "compaction",
  "contextWindow",
];

export function checkTriable(layer: Layer): void {
  const { children, ...others } = layer;
  const ofChildren = isLayer(children) ? Object.keys(children).map((inner) => `children.${inner}`) : [];
  const key = [...Object.keys(others), ...ofChildren].find((given) => !READ_BY_RULES.includes(given));
  if (key === undefined) return;
  throw badInput(
    `--set: replay cannot tell what another "${key}" would change; try one of ${READ_BY_RULES.join(", ")}`,
  );
}

function spendLimitUnder(layer: Layer, { maxSpendUsd, maxRounds }: Settings, config: Config): SpendLimit {
  const recorded = config.spending?.limit ?? null;
  if (!("maxSpendUsd" in layer))
    return recorded && "maxRounds" in layer
      ? { ...recorded, unpriced: unpricedLimitFor(maxRounds) }
      : recorded;
  if (maxSpendUsd === null) return null;
  return { usd: inMinorUnits("usd", maxSpendUsd), unpriced: unpricedLimitFor(maxRounds) };
}

export function configUnder(layer: Layer, config: Config): Config {
  const recorded = {
    ...config.rules,
    truncation: config.rules.truncation ?? "off",
    children: config.children,
    ...(config.progress && { maxRepeats: config.progress.repeats, maxTimeouts: config.progress.timeouts }),
  };
  // Only a journal of other rules has settings that today's refuse, and its decisions are reported as such.
  const settings = Settings.safeParse(mergeLayers(recorded, layer)).data;
  if (settings === undefined) return config;
  const { models: _, ...children } = settings.children;
  // A rule that is newer than the journal stays off, unless its setting is being tried.
  const rules = Object.entries(ruleSettings(settings, config.model)).filter(
    ([key]) => key in config.rules || key in layer,
  );
  return {
    ...config,
    rules: Object.fromEntries(rules) as RuleSettings,
    ...(config.children && { children }),
    ...(config.progress && { progress: { repeats: settings.maxRepeats, timeouts: settings.maxTimeouts } }),
    ...(config.spending && {
      spending: { ...config.spending, limit: spendLimitUnder(layer, settings, config) },
    }),
  };
}

/** From the JSON of a session's chosen settings, or null if it is not available. */
export function artifactCapIn(chosen: string | undefined): number | null {
  try {
    return Settings.shape.artifactMaxBytes.parse(JSON.parse(chosen ?? "").artifactMaxBytes);
  } catch {
    return null;
  }
}

/** As they would be typed, such as "truncation.bytes=100". */
export function flagsOf(layer: Layer, prefix = ""): string[] {
  return Object.entries(layer).flatMap(([key, value]) =>
    isLayer(value)
      ? flagsOf(value, `${prefix}${key}.`)
      : [`${prefix}${key}=${Array.isArray(value) ? JSON.stringify(value) : value}`],
  );
}
