import fs from "node:fs";
import { expect, test } from "vitest";
import { budgetOfFlags } from "../../engine/apps/cli/budget-flags.ts";
import { layerOfFlags } from "../../engine/base/settings/layers.ts";
import { Settings } from "../../engine/base/settings/schema.ts";
import { checkBudget } from "../../engine/features/budgets/check-budget.ts";
import { library } from "../support/library.ts";
import { answeringAt, OURS, tokens } from "./support.ts";

test("flags fill the setting, and a bare number is dollars", () => {
  expect(budgetOfFlags("--budget-", ["10", "tokens:2e6"], ["usd:.5", "credits:1.5"])).toEqual({
    usd: { limit: 10, softLimit: 0.5 },
    tokens: { limit: 2_000_000 },
    credits: { softLimit: 1.5 },
  });
  expect(Settings.parse({}).budget).toEqual({});
  expect(JSON.stringify(checkBudget.spec).length).toBeLessThan(200);
});

test.each([
  ...["0", "-1", "NaN", "", "0x10", "1e-12", "1000001"].map((text) => [
    [text],
    /--budget-limit must be a number of dollars above 0, up to a million/,
  ]),
  [["tokens:1.5"], /whole number of tokens/],
  [["eur:5"], /no currency "eur"; use one of usd, tokens, credits/],
  [["5", "usd:6"], /given twice for usd/],
] as [string[], RegExp][])("--budget-limit %j is refused", (limits, message) => {
  expect(() => budgetOfFlags("--budget-", limits)).toThrow(message);
});

test.each([
  ["budget=5", /budget must be an object such as/],
  ["budget.usd.limit=0", /budget.usd.limit must be a number of dollars/],
  ["budgetSubjects.user=", /budgetSubjects.user must be a string/],
  ["prices.compat/llama3.1.input=0", /a name with dots goes inside the JSON/],
  ['prices={"gpt-5":{"input":1,"output":1}}', /must be a model's whole name/],
  [
    'prices={"compat/a":{"input":-1,"output":1}}',
    /the price of "compat\/a" must be dollars a million tokens/,
  ],
])("--set %s is refused", (flag, message) => {
  expect(() => layerOfFlags([flag])).toThrow(message);
});

test("the library refuses bad amounts and subjects, and stores nothing", async () => {
  const it = await library();
  const { budgets } = it.engine;
  await expect(it.create(tokens(5, 5))).rejects.toThrow(/soft limit of 5 tokens is not below the limit/);
  await expect(budgets.set(OURS)).rejects.toThrow(/needs a limit/);
  await expect(budgets.set({ ...OURS, limit: Number.NaN })).rejects.toThrow(/limit must be.*not NaN/);
  await expect(budgets.set({ ...OURS, subjectId: "", limit: 1 })).rejects.toThrow(/subject's id/);
  await expect(budgets.set({ ...OURS, subjectType: "session", limit: 1 })).rejects.toThrow(/no session/);
  await expect(budgets.get("bdg_none")).rejects.toThrow(/no budget "bdg_none"/);
  expect(fs.existsSync(it.home)).toBe(false);

  const { id } = await budgets.set({ ...OURS, limit: 10 });
  await expect(budgets.topUp(id, -1)).rejects.toThrow(/top-up must be/);
  await expect(budgets.ledger(id, { limit: 1001 })).rejects.toThrow(/1 to 1000/);
  await budgets.topUp(id, 1e15);
  await expect(budgets.topUp(id, 1)).rejects.toThrow(/would pass the most/);
  expect(await budgets.ledger(id)).toHaveLength(1);
});

test("lawful budget sets, tops up, lists and removes a budget, and prints its ledger", async () => {
  const it = await library(answeringAt(2));
  const budget = async (...args: string[]) => (await it.lawful("budget", ...args)).exits(0);
  const { id } = (await budget("set", "organization", "default", "--limit", "credits:1", "--json")).last;
  const session = await it.create();
  expect((await session.run("go")).reason).toBe("budget_exhausted");

  const topped = await budget("top-up", id, "2.5", "--description", "for \u001b[31mFriday");
  expect(topped.stdout).toMatch(/organization default {2}active: .*balance 2.5 credits/);
  const [ledger, removed] = await Promise.all([budget("ledger", id), budget("remove", id, "--json")]);
  expect(ledger.stdout).toMatch(
    new RegExp(`debit +1 credits +${session.id} event \\d+\n.*-2.5 credits.*Friday`),
  );
  expect(ledger.stdout).not.toContain("\u001b");
  expect(removed.last).toMatchObject({ type: "budget", status: "disabled" });
  expect((await budget("list", "organization", "--json")).lines).toEqual([removed.last]);
});
