// Takes a layer that is not the operator's through the setting-trust rule, key by key.
import {
  type SettingKind,
  type SettingSource,
  settingVerdict,
} from "../../../model/permissions/setting-trust.ts";
import { isLayer, type Layer } from "./check.ts";
import { valueAt, withoutKey } from "./keys.ts";
import { Settings } from "./schema.ts";

const LIMITS = [
  "truncation",
  "truncation.bytes",
  "truncation.lines",
  "artifactMaxBytes",
  "toolBlockingBudgetMs",
  "killGraceMs",
  "jobWaitMs",
  "clientWaitMs",
  "maxRounds",
  "timeoutMs",
  "firstTokenMs",
  "streamGapMs",
  "quietMs",
  "retryDeadlineMs",
  "maxOutputTokens",
  "contextWindow",
  "compaction",
  "compaction.budgetPercent",
  "compaction.proactive",
  "maxRepeats",
  "maxTimeouts",
  "verifyTimeoutMs",
  "children.maxDepth",
  "children.maxAtOnce",
  "children.stallMs",
  "images",
];

/** A setting that is not listed is the operator's alone. */
const KEYS: Record<Exclude<SettingKind, "trusted">, readonly string[]> = {
  preference: [
    "thinking",
    "outputSchema",
    "truncation.keep",
    "compaction.strategy",
    "compaction.observationMasking",
    "compaction.memoryTiers",
    "compaction.summarization.preserve",
    "compaction.summarization.instructions",
  ],
  restriction: ["policy", "network"],
  limit: LIMITS,
  spending_limit: ["maxSpendUsd"],
  budget: ["budget.usd", "budget.tokens", "budget.credits"],
};

const CLASSIFIED = Object.values(KEYS).flat();

/** These limits are null by default, which leaves them to the model or its provider. */
export const MODEL_LIMITS = ["contextWindow", "maxOutputTokens", "firstTokenMs"] as const;
export type ModelLimits = Partial<Record<(typeof MODEL_LIMITS)[number], number>>;

function kindOf(key: string): SettingKind {
  const kinds = Object.keys(KEYS) as (keyof typeof KEYS)[];
  return kinds.find((kind) => KEYS[kind].includes(key)) ?? "trusted";
}

/** The dotted keys that a layer sets, as far down as they are classified. */
function keysIn(layer: Layer, prefix = ""): string[] {
  return Object.entries(layer).flatMap(([name, value]) => {
    const key = prefix + name;
    if (value === undefined) return [];
    const hasParts = isLayer(value) && CLASSIFIED.some((known) => known.startsWith(`${key}.`));
    return hasParts ? keysIn(value, `${key}.`) : [key];
  });
}

/** How much a value allows. A part of a setting that is "off" has no value, and no bound. */
function allowanceOf(key: string, value: unknown, ofModel: ModelLimits): number {
  if (value === null) return ofModel[key as keyof ModelLimits] ?? Number.POSITIVE_INFINITY;
  if (value === undefined || value === "off") return Number.POSITIVE_INFINITY;
  if (key === "compaction.proactive") return Number(!value);
  return isLayer(value) ? 0 : Number(value);
}

function raises(key: string, value: unknown, operator: Layer, ofModel: ModelLimits): boolean {
  // A budget in dollars takes the place of maxSpendUsd. Any other only adds a bound.
  if (key === "budget.usd" && isLayer(value))
    return raises("maxSpendUsd", value.limit ?? value.softLimit ?? 0, operator, ofModel);
  if (!["limit", "spending_limit"].includes(kindOf(key))) return false;
  const [top] = key.split(".") as [keyof Settings];
  const inForce = valueAt({ [top]: Settings.shape[top].parse(operator[top]) }, key);
  return allowanceOf(key, value, ofModel) > allowanceOf(key, inForce, ofModel);
}

export interface JudgedLayer {
  /** Without the keys of the two lists. */
  layer: Layer;
  ignored: string[];
  refused: string[];
}

/** `operator` is what the home's file and a server's flags have chosen. */
export function judgeLayer(
  source: SettingSource,
  layer: Layer,
  operator: Layer,
  ofModel: ModelLimits = {},
): JudgedLayer {
  const keys = { applied: [] as string[], ignored: [] as string[], refused: [] as string[] };
  for (const key of keysIn(layer)) {
    const change = {
      kind: kindOf(key),
      raises: raises(key, valueAt(layer, key), operator, ofModel),
      isChosen: valueAt(operator, key) !== undefined,
    };
    keys[settingVerdict(source, change)].push(key);
  }
  const { ignored, refused } = keys;
  return { layer: [...ignored, ...refused].reduce(withoutKey, layer), ignored, refused };
}

/** Only the limits of a layer. */
export function limitsIn(layer: Layer): Layer {
  const others = keysIn(layer).filter((key) => !["limit", "spending_limit"].includes(kindOf(key)));
  const kept = Object.entries(others.reduce(withoutKey, layer));
  return Object.fromEntries(kept.filter(([, value]) => !isLayer(value) || keysIn(value).length > 0));
}
