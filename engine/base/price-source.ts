// Where the prices behind a cost came from.

/** The `prices` setting, or the bundled price list. */
export type PriceSource = "list" | "setting";

/** `settings` is a journal's text, and an imported one may hold anything. */
export function modelsPricedIn(settings: string): string[] {
  try {
    return Object.keys(JSON.parse(settings).prices ?? {});
  } catch {
    return [];
  }
}

export function withPriceSource(
  sources: readonly PriceSource[],
  model: string,
  pricedBySetting: readonly string[],
): readonly PriceSource[] {
  const source: PriceSource = pricedBySetting.includes(model) ? "setting" : "list";
  return sources.includes(source) ? sources : [...sources, source].sort();
}
