// Finds the first thing wrong with a layer of settings, and says how to fix it.
import { closest } from "fastest-levenshtein";
import * as z from "zod";
import { badInput } from "../errors.ts";
import { isValueTooDeep, NESTED_TOO_DEEP } from "../nesting.ts";
import { clip } from "../text.ts";
import { Price } from "./budget.ts";
import { serversProblem } from "./mcp.ts";
import { providersProblem } from "./providers.ts";
import { Settings } from "./schema.ts";
import { Wrapper } from "./transport.ts";

export type Layer = Record<string, unknown>;

export function isLayer(value: unknown): value is Layer {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** `schema` and everything that it wraps or offers as a choice. */
function formsOf(schema: z.ZodType): z.ZodType[] {
  if (schema instanceof z.ZodUnion) return [schema, ...(schema.options as z.ZodType[]).flatMap(formsOf)];
  const { def } = schema;
  return "innerType" in def ? [schema, ...formsOf(def.innerType as z.ZodType)] : [schema];
}

function partsOf(schema: z.ZodType): Record<string, z.ZodType> | undefined {
  return formsOf(schema).find((form) => form instanceof z.ZodObject)?.shape;
}

function keysOf(schema: z.ZodType, prefix = ""): string[] {
  const parts = Object.entries(partsOf(schema) ?? {});
  return parts.flatMap(([key, part]) => [`${prefix}${key}`, ...keysOf(part, `${prefix}${key}.`)]);
}

function unknownKey(path: string[]): string {
  const name = clip(path.join("."), 60);
  const named = /^(mcpServers|providers)\./.exec(name)?.[1];
  if (named) return `only --set takes a dotted key; write it as {"${named}": {"NAME": ...}}`;
  const known = keysOf(Settings);
  if (known.includes(name)) {
    const nested = name.split(".").reduceRight((inner, key) => `{"${key}": ${inner}}`, "...");
    return `only --set takes a dotted key; write "${name}" as ${nested}`;
  }
  const nearest = known.find((key) => key.endsWith(`.${name}`)) ?? closest(name, known);
  return `there is no setting ${JSON.stringify(name)}; the nearest is "${nearest}"`;
}

const PRICES_EXAMPLE = `--set 'prices={"compat/llama3.1": {"input": 0, "output": 0}}'`;

/** Each price must be complete, so that no merge of layers can leave one without its input or its output. */
function pricesProblem(prices: unknown): string | null {
  if (prices === undefined) return null;
  if (!isLayer(prices)) return `prices must be an object of models and their prices, as in ${PRICES_EXAMPLE}`;
  for (const [model, price] of Object.entries(prices)) {
    const name = JSON.stringify(clip(model, 60));
    if (!/^[\w-]+\/./.test(model))
      return `${name} in prices must be a model's whole name, as in ${PRICES_EXAMPLE}`;
    if (!Price.safeParse(price).success)
      return `the price of ${name} must be ${Price.description}; a name with dots goes inside the JSON, as in ${PRICES_EXAMPLE}`;
  }
  return null;
}

/** A transport must be complete, since it replaces an earlier layer's. */
function wrapperProblem(wrapper: Layer): string | null {
  const problem = problemIn(Wrapper, wrapper, ["transport"]);
  if (problem !== null) return problem;
  const missing = (["argvPrefix", "pathMap"] as const).find((key) => wrapper[key] === undefined);
  if (missing === undefined) return null;
  return `transport is given whole, as one object, and this one lacks ${missing}: ${Wrapper.shape[missing].description}`;
}

function problemIn(schema: z.ZodType, value: unknown, path: string[]): string | null {
  if (schema === Settings.shape.mcpServers) return serversProblem(value);
  if (schema === Settings.shape.providers) return providersProblem(value);
  if (schema === Settings.shape.prices) return pricesProblem(value);
  if (schema === Settings.shape.transport && isLayer(value)) return wrapperProblem(value);
  const parts = partsOf(schema);
  if (parts === undefined || !isLayer(value)) {
    if (schema.safeParse(value).success) return null;
    const wrong = Array.isArray(value)
      ? (value.find((item) => !schema.safeParse([item]).success) ?? value)
      : value;
    const takesLayers = parts !== undefined && schema.safeParse([]).success;
    if (takesLayers && isLayer(wrong)) return problemIn(schema, wrong, path);
    const shown = wrong === value ? value : [wrong];
    const expected = formsOf(schema).find((form) => form.description)?.description;
    return `${path.join(".")} must be ${expected}, not ${clip(JSON.stringify(shown) ?? String(shown), 60)}`;
  }

  for (const [key, part] of Object.entries(value)) {
    const partSchema = Object.hasOwn(parts, key) ? parts[key] : undefined;
    if (partSchema === undefined) return unknownKey([...path, key]);
    const problem = problemIn(partSchema, part, [...path, key]);
    if (problem !== null) return problem;
  }
  return null;
}

export function checkedLayer(value: unknown, source: string): Layer {
  if (isValueTooDeep(value)) throw badInput(`${source}: a value is ${NESTED_TOO_DEEP}; flatten it`);
  if (!isLayer(value)) throw badInput(`${source} must hold an object, such as {"maxRounds": 100}`);
  const problem = problemIn(Settings, value, []);
  if (problem !== null) throw badInput(`${source}: ${problem}`);
  return value;
}
