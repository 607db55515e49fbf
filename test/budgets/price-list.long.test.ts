import * as whole from "@pydantic/genai-prices";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { leanPriceList } from "../../.tools/price-list.ts";
import { CATALOG_PROVIDER_IDS } from "../../engine/adapters/providers/catalog.ts";
import { ROOT, scratchFolder } from "../support/project.ts";

test("the bundled price list gives every model the price and the window of the whole one", async () => {
  const outfile = `${scratchFolder()}/prices.mjs`;
  const stdin = { contents: 'export * from "@pydantic/genai-prices";', resolveDir: ROOT };
  await build({ stdin, outfile, bundle: true, format: "esm", plugins: [leanPriceList] });
  const providers = await whole.waitForUpdate();
  const usage = { input_tokens: 300_000, cache_read_tokens: 1000, cache_write_tokens: 10, output_tokens: 50 };
  const pricesBy = ({ calcPrice }) =>
    [undefined, ...CATALOG_PROVIDER_IDS.values()].flatMap((providerId) =>
      providers
        .flatMap(({ models }) => models)
        .map(({ id }) => {
          const found = calcPrice(usage, id, { providerId, timestamp: new Date("2026-06-01") });
          return [id, found?.total_price, found?.model.context_window];
        }),
    );
  const expected = pricesBy(whole);
  expect(expected.filter(([, price]) => price > 0).length).toBeGreaterThan(500);
  expect(pricesBy(await import(outfile))).toEqual(expected);
});
