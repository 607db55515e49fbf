import fs from "node:fs";
import { findProvider } from "@pydantic/genai-prices";
import { expect, test } from "vitest";
import { eventContextsOf } from "../../engine/audit/explain/event-context.ts";
import { Spending } from "../../engine/audit/page/spending.ts";
import { readJournal } from "../../engine/core/read.ts";
import { costOf } from "../../engine/features/budgets/pricing.ts";
import { NO_USAGE } from "../../model/common/usage.ts";
import { library, tool } from "../support/library.ts";
import { billing, call, errorAfter, MODELS, refuse, say, together } from "../support/strict-provider.ts";
import { costly } from "./support.ts";

const SONNET = "anthropic/claude-sonnet-4-5";
const CACHED = {
  input_tokens: 10_000,
  cache_read_tokens: 100_000,
  cache_creation_tokens: 40_000,
  output_tokens: 20_000,
};
const cost = (model: string, usage: object, prices = {}, day = "2026-01-01") =>
  costOf(model, { ...NO_USAGE, ...usage }, prices, new Date(day));

test("the list's prices apply with their cache rates, tiers and dates", () => {
  // At $3, $0.30, $3.75 and $15 a million, and $6 for input past 200,000 tokens.
  expect(cost(SONNET, CACHED)).toBe(510_000_000);
  expect(cost("compat/anthropic/claude-sonnet-4.5", CACHED)).toBe(510_000_000);
  expect(cost(SONNET, { input_tokens: 300_000 })).toBe(1_800_000_000);
  expect(cost("compat/gpt-5", { input_tokens: 1000 })).toBe(1_250_000);
  expect(cost("openai/o3", { input_tokens: 1000 }, {}, "2025-05-01")).toBe(10_000_000);
  expect(cost("openai/o3", { input_tokens: 1000 })).toBe(2_000_000);
});

test("a cost is rounded up, and never for floating-point noise", () => {
  const prices = { "compat/a": { input: 0.1, output: 0.7 }, "compat/b": { input: 0.0001, output: 0 } };
  for (let count = 1; count < 50_000; count += 97) {
    const usage = { input_tokens: count, cache_read_tokens: count, output_tokens: count };
    expect(cost("compat/a", usage, prices)).toBe(count * 900);
    expect(cost(SONNET, usage)).toBe(count * 18_300);
  }
  expect(cost("compat/b", { input_tokens: 11 }, prices)).toBe(2);
});

test("the setting overrides the list, and only it can make a model free", () => {
  expect(cost(SONNET, CACHED, { [SONNET]: { input: 1, output: 2, cacheRead: 0, cacheWrite: 3 } })).toBe(
    170_000_000,
  );
  expect(cost(SONNET, CACHED, { [SONNET]: { input: 0, output: 0 } })).toBe(0);
  for (const model of [
    "compat/llama3.1",
    "compat/deepseek/deepseek-r1:free",
    "openai/whisper-1",
    "script/gpt-5",
  ])
    expect(cost(model, CACHED), model).toBeNull();

  for (const [providerId, prefix] of Object.entries({
    anthropic: "anthropic",
    openai: "openai",
    openrouter: "compat",
  })) {
    for (const { id } of findProvider({ providerId })?.models ?? [])
      expect(cost(`${prefix}/${id}`, CACHED), id).not.toBe(0);
  }
});

test("a dollar budget refuses a start with any unpriced model, and nothing is stored", async () => {
  const it = await library();
  const budget = { usd: { limit: 5 } };
  const refusal = /no price is known for compat\/local-model.*--set 'prices=/;
  await expect(it.create({ settings: { budget } })).rejects.toThrow(refusal);
  for (const more of [
    { fallbackModels: [MODELS.chat] },
    { compaction: { summarization: { model: MODELS.chat } } },
  ])
    await expect(it.create({ model: SONNET, settings: { budget, ...more } })).rejects.toThrow(refusal);
  expect(fs.existsSync(it.home)).toBe(false);

  await (await it.create()).close();
  await expect(it.engine.openSession("main", { settings: { budget } })).rejects.toThrow(refusal);
  await expect(it.create({ model: SONNET, settings: { budget } })).rejects.toThrow(/"main" exists/);
  expect(await it.engine.budgets.list()).toEqual([]);

  await it.engine.budgets.set({ subjectType: "organization", subjectId: "default", limit: 5 });
  await expect(it.create({ name: "other" })).rejects.toThrow(/organization's dollar budget/);
  expect(await it.engine.sessions()).toHaveLength(1);
});

test("a dollar budget that appears during a run stops an unpriced model", async () => {
  const it = await library([call("cap")]);
  const cap = tool("cap", () =>
    it.engine.budgets.set({ subjectType: "session", subjectId: "main", limit: 5 }),
  );
  const result = await (await it.create({ tools: [cap] })).run("go");
  expect(result).toMatchObject({ status: "failed", reason: "budget_unpriced" });
});

test("the report's cost is the ledger's, with a fallback's failed attempt at the fallback's price", async () => {
  let attempts = 0;
  const it = await library(({ format }) => {
    if (format === "chat") return refuse(503, "down");
    attempts += 1;
    return attempts === 1
      ? errorAfter(together(say("Half"), billing({ input_tokens: 999 })))
      : costly(say("Done."));
  });
  const prices = { [MODELS.chat]: { input: 0, output: 0 }, [SONNET]: { input: 250, output: 250 } };
  const settings = { budget: { usd: { limit: 5 } }, fallbackModels: [SONNET], prices };
  expect((await (await it.create({ settings })).run("go")).status).toBe("answered");

  const { store, row } = await it.engine.find("main");
  const spending = new Spending();
  for await (const moment of eventContextsOf(readJournal(store, row))) spending.see(moment, 0);
  expect(spending.charges.map((charge) => charge.cost)).toEqual([0.25, 0.25]);
  expect(await it.engine.budgets.list()).toMatchObject([{ spent: 0.5 }]);
});
