// What tokens cost. It brings in the price list, so it is loaded only when dollars are counted.
import { MAX_COUNT } from "../../../model/common/count.ts";
import { NO_USAGE, type Usage } from "../../../model/common/usage.ts";
import { listedCostOf } from "../../adapters/providers/catalog.ts";
import type { Price, Prices } from "../../base/settings/budget.ts";

/** A double has nearly 16 significant digits, and rounding errors here affect only the last ones. */
const EXACT_DIGITS = 14;

function costAt({ input, output, cacheRead = input, cacheWrite = input }: Price, usage: Usage): number {
  const millionths =
    usage.input_tokens * input +
    usage.output_tokens * output +
    usage.cache_read_tokens * cacheRead +
    usage.cache_creation_tokens * cacheWrite;
  return millionths / 1e6;
}

/** In billionths of a dollar, rounded up, or null if the model has no price. */
export function costOf(model: string, usage: Usage, prices: Prices, at: Date): number | null {
  const given = Object.hasOwn(prices, model) ? prices[model] : undefined;
  const dollars = given === undefined ? listedCostOf(model, usage, at) : costAt(given, usage);
  if (dollars === null) return null;
  return Math.min(Math.ceil(Number((dollars * 1e9).toPrecision(EXACT_DIGITS))), MAX_COUNT);
}

export function unpricedAmong(models: readonly string[], prices: Prices, at: Date): string[] {
  return models.filter((model) => costOf(model, NO_USAGE, prices, at) === null);
}
