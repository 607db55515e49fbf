// Applies the setting-trust rule, key by key, to a layer from a project's file, a request or an import.
import {
  SETTING_KINDS,
  type SettingKey,
  type SettingKind,
  type SettingSource,
  settingVerdict,
} from "../../../model/permissions/setting-trust.ts";
import { isLayer, type Layer } from "./check.ts";
import { valueAt, withoutKey } from "./keys.ts";
import { Settings } from "./schema.ts";

/** The dotted keys of `Value`: its own, and the parts of those whose parts the table lists. */
type DottedKeys<Value, Prefix extends string = ""> = Value extends object
  ? {
      [Name in keyof Value & string]:
        | `${Prefix}${Name}`
        | ([Extract<SettingKey, `${Prefix}${Name}.${string}`>] extends [never]
            ? never
            : DottedKeys<Value[Name], `${Prefix}${Name}.`>);
    }[keyof Value & string]
  : never;

// If this does not compile, a setting has no row in SETTING_KINDS.
const KINDS = new Map<string, SettingKind>(
  Object.entries(SETTING_KINDS satisfies Record<DottedKeys<Settings>, SettingKind>),
);
const CLASSIFIED = [...KINDS.keys()];

/** These limits are null by default, which leaves them to the model or its provider. */
export const MODEL_LIMITS = ["contextWindow", "maxOutputTokens", "firstTokenMs"] as const;
export type ModelLimits = Partial<Record<(typeof MODEL_LIMITS)[number], number>>;

function kindOf(key: string): SettingKind {
  return KINDS.get(key) ?? "trusted";
}

function isLimit(key: string): boolean {
  return kindOf(key) === "limit" || kindOf(key) === "spending_limit";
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

/** How much a value allows, as a number. The parts of a setting that is "off" are unlimited. */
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
  if (!isLimit(key)) return false;
  const [top] = key.split(".") as [keyof Settings];
  const inForce = valueAt({ [top]: Settings.shape[top].parse(operator[top]) }, key);
  return allowanceOf(key, value, ofModel) > allowanceOf(key, inForce, ofModel);
}

export interface JudgedLayer {
  /** The layer without its ignored and refused keys. */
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
  const others = keysIn(layer).filter((key) => !isLimit(key));
  const kept = Object.entries(others.reduce(withoutKey, layer));
  return Object.fromEntries(kept.filter(([, value]) => !isLayer(value) || keysIn(value).length > 0));
}
