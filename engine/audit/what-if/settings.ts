// The settings that a what-if tries, laid over those that the journal recorded.
import type { Config } from "../../../model/session/schema/config.ts";
import { RuleSettings } from "../../../model/session/schema/config.ts";
import { badInput } from "../../base/errors.ts";
import { isLayer, type Layer } from "../../base/settings/check.ts";
import { mergeLayers } from "../../base/settings/layers.ts";
import { ruleSettings, Settings } from "../../base/settings/schema.ts";

const READ_BY_RULES = [
  ...Object.keys(RuleSettings.shape),
  "artifactMaxBytes",
  "children.maxDepth",
  "children.maxAtOnce",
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

export function configUnder(layer: Layer, config: Config): Config {
  const recorded = {
    ...config.rules,
    truncation: config.rules.truncation ?? "off",
    children: config.children,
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
