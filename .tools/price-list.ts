// The price library's data is a quarter of what a run loads, and the engine never reads half of it.

import { readFileSync } from "node:fs";
import { waitForUpdate } from "@pydantic/genai-prices";
import type { Plugin } from "esbuild";
import { CATALOG_PROVIDER_IDS } from "../engine/adapters/providers/catalog.ts";

const UNUSED = new Set([
  "name",
  "description",
  "price_comments",
  "pricing_urls",
  "extractors",
  "price_variants",
]);

/** The file's first statement, up to the end of the list of providers. */
const PROVIDERS = /^(const \w+ = )\[\n.*?\n\]/s;

function json(value: unknown): string {
  return JSON.stringify(value, (key, part) => (UNUSED.has(key) ? undefined : part));
}

/** Leaves out the prose and the providers that no name leads to, and parses a provider's models only when they are first asked for. */
export const leanPriceList: Plugin = {
  name: "lean-price-list",
  setup(esbuild) {
    esbuild.onLoad({ filter: /genai-prices\/dist\/index\.js$/ }, async ({ path }) => {
      const source = readFileSync(path, "utf8");
      const providers = await waitForUpdate();
      if (providers === null || !PROVIDERS.test(source))
        throw new Error(`${path} no longer begins with its providers; adapt .tools/price-list.ts`);
      const named = [
        ...CATALOG_PROVIDER_IDS.values(),
        ...providers.flatMap((it) => it.fallback_model_providers ?? []),
      ];
      const reachable = providers.filter(
        ({ id, model_match }) => model_match !== undefined || named.includes(id),
      );
      const lazy = reachable.map(({ models, ...rest }) => {
        const getter = `get models() { return this.parsedModels ??= JSON.parse(${JSON.stringify(json(models))}); }`;
        return `{ ...${json(rest)}, ${getter} }`;
      });
      return { contents: source.replace(PROVIDERS, (_, start) => `${start}[${lazy.join(",\n")}]`) };
    });
  },
};
