import { expect, test } from "vitest";
import { isSummary, print, printing } from "../long-runs/support.ts";
import { gate, library } from "../support/library.ts";
import { until } from "../support/project.ts";
import { say, stall } from "../support/strict-provider.ts";
import { costly, OURS, reconcile } from "./support.ts";

test("five sessions near one limit keep one ledger through a cancel, summaries and a rewind", async () => {
  const allSent = gate();
  const it = await library(async (request, number) => {
    await allSent.opened;
    if (request.raw.includes("HANGS")) return stall(say("Half"));
    return costly(isSummary(request) ? say("A summary.") : printing(number, 400));
  });
  const { id } = await it.engine.budgets.set({ ...OURS, limit: 30_000 });
  const settings = { contextWindow: 8000, compaction: { strategy: "summarization" } };
  const [main, ...others] = await Promise.all(
    ["main", "b", "c", "d", "e"].map((name) => it.create({ name, tools: [print], settings })),
  );
  const runs = Promise.all([main, ...others].map((session, at) => session.run(at === 4 ? "HANGS" : "go")));
  await until("each has a request in flight", () => it.requests.length === 5);
  await others[3].cancel();
  allSent.open();

  expect((await runs).map(({ reason }) => reason)).toEqual([...Array(4).fill("budget_exhausted"), "cancel"]);
  const { spent } = await it.engine.budgets.get(id);
  expect(it.requests.filter(isSummary).length).toBeGreaterThan(0);
  expect([spent, reconcile(it.home)]).toEqual(Array(2).fill(1000 * (it.requests.length - 1)));
  expect(spent).toBeLessThan(30_000 + 4 * 1000);

  await main.rewind(2);
  expect(await main.run("again")).toMatchObject({ reason: "budget_exhausted", bound: { used: spent } });
  expect((await it.audit()).findings).toEqual([]);
});
