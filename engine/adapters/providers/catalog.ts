// What the price library knows of a model. Its data is bundled, and it fetches nothing unless given a way to.
import {
  type Usage as Counts,
  calcPrice,
  findProvider,
  type PriceCalculationResult,
} from "@pydantic/genai-prices";
import { promptTokens, type Usage } from "../../../model/common/usage.ts";
import { bareName, closestInFamily, vendorOf } from "./model-families.ts";

/** A journal can hold any model name, so a name that does not match is unknown, not an error. */
const HOSTED_MODEL = /^(?!script\/|ollama\/)([\w-]+)\/(.+)$/;

/** What Ollama runs on its own machine costs nothing, whatever a host would charge for the same weights. */
const FREE_MODEL = /^ollama\/(?!.*[:-]cloud$)/;

/** The price list's ids for the built-in providers. */
export const CATALOG_PROVIDER_IDS: ReadonlyMap<string, string> = new Map([
  ["anthropic", "anthropic"],
  ["openai", "openai"],
  ["openrouter", "openrouter"],
  ["gemini", "google"],
  ["vertex", "google"],
  ["azure", "azure"],
  ["bedrock", "aws"],
]);

function lookUp(model: string, counts: Counts, timestamp?: Date): PriceCalculationResult {
  const [, prefix = "", name] = HOSTED_MODEL.exec(model) ?? [];
  if (name === undefined) return null;
  const providerId =
    CATALOG_PROVIDER_IDS.get(prefix) ?? (/\banthropic\.claude/.test(name) ? "aws" : undefined);
  if (providerId !== undefined)
    return calcPrice(counts, name.replace(/^(arn:.*|models)\//, ""), { providerId, timestamp });
  // OpenRouter names a model VENDOR/NAME. For a bare name, the library finds the vendor.
  return calcPrice(counts, name, { providerId: name.includes("/") ? "openrouter" : undefined, timestamp });
}

/** The nearest listed model of the same family, among those whose window is known. */
function similarModelOf(
  model: string,
): { providerId: string; id: string; window: number | undefined } | undefined {
  const name = bareName(HOSTED_MODEL.exec(model)?.[2] ?? "");
  const providerId = vendorOf(name);
  if (providerId === undefined) return undefined;
  const listed = findProvider({ providerId })?.models.filter((each) => each.context_window) ?? [];
  const similar = closestInFamily(name, listed);
  return similar && { providerId, id: similar.id, window: similar.context_window };
}

/** The listed model whose price and window are assumed for one that the list lacks. */
export function assumedModelFor(model: string): string | undefined {
  return lookUp(model, {}) === null ? similarModelOf(model)?.id : undefined;
}

export function contextWindowOf(model: string): number | undefined {
  return lookUp(model, {})?.model.context_window ?? similarModelOf(model)?.window;
}

function priceOfSimilarModel(model: string, counts: Counts, timestamp: Date): PriceCalculationResult {
  const similar = similarModelOf(model);
  return similar ? calcPrice(counts, similar.id, { providerId: similar.providerId, timestamp }) : null;
}

/** In dollars, or null if the list lacks the model and its family, or its price for input or for output. */
export function listedCostOf(model: string, usage: Usage, at: Date): number | null {
  if (FREE_MODEL.test(model)) return 0;
  const counts = {
    // The library counts the cache's tokens as part of the input, and the journal counts them apart.
    input_tokens: promptTokens(usage),
    cache_read_tokens: usage.cache_read_tokens,
    cache_write_tokens: usage.cache_creation_tokens,
    output_tokens: usage.output_tokens,
  };
  const found = lookUp(model, counts, at) ?? priceOfSimilarModel(model, counts, at);
  return found?.model_price.input_mtok && found.model_price.output_mtok ? found.total_price : null;
}
