// The price library's data is a quarter of what a run loads, and nearly half of it is prose that the engine never reads.
import { readFileSync } from "node:fs";
import { waitForUpdate } from "@pydantic/genai-prices";
import type { Plugin } from "esbuild";

const UNUSED = new Set(["name", "description", "price_comments", "pricing_urls", "extractors"]);

/** The file's first statement, up to the end of the list of providers. */
const PROVIDERS = /^(const \w+ = )\[\n.*?\n\]/s;

function json(value: unknown): string {
  return JSON.stringify(value, (key, part) => (UNUSED.has(key) ? undefined : part));
}

/** Leaves the prose out, and parses a provider's models only when they are first asked for. */
export const leanPriceList: Plugin = {
  name: "lean-price-list",
  setup(esbuild) {
    esbuild.onLoad({ filter: /genai-prices\/dist\/index\.js$/ }, async ({ path }) => {
      const source = readFileSync(path, "utf8");
      const providers = await waitForUpdate();
      if (providers === null || !PROVIDERS.test(source))
        throw new Error(`${path} no longer begins with its providers; adapt .tools/price-list.ts`);
      const lazy = providers.map(({ models, ...rest }) => {
        const getter = `get models() { return this.parsedModels ??= JSON.parse(${JSON.stringify(json(models))}); }`;
        return `{ ...${json(rest)}, ${getter} }`;
      });
      return { contents: source.replace(PROVIDERS, (_, start) => `${start}[${lazy.join(",\n")}]`) };
    });
  },
};
