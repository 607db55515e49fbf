// maxSpendUsd, and the limit on requests that stands in for it where no price is known.
import { expect, test } from "vitest";
import { library } from "../support/library.ts";
import { call, MODELS, type Request, say, together } from "../support/strict-provider.ts";
import { answeringAt, costly, working } from "./support.ts";

/** A dollar for each costly reply. */
const DOLLAR = { input: 1000, output: 1000 };
const prices = { [MODELS.chat]: DOLLAR };

const isChild = (request: Request) =>
  request.raw.includes("child task") && !request.raw.includes('"root task"');
const spawning = (count: number) =>
  costly(
    together(...Array.from({ length: count }, (_, n) => call("spawn_agent", { prompt: `child task ${n}` }))),
  );

/** The root spawns children that never finish, and waits for them. */
const tree = (count: number) => (request: Request, number: number) => {
  if (isChild(request)) return working(number);
  return number === 1 ? spawning(count) : costly(say("Waiting."));
};

test("a run stops at twenty dollars, a resume grants them anew, and the result has the cost", async () => {
  const it = await library(answeringAt(25));
  const session = await it.create({ settings: { prices } });
  expect(await session.run("go")).toMatchObject({
    status: "limit",
    reason: "max_spend",
    bound: { name: "maxSpendUsd", used: 20, limit: 20, unit: "usd" },
    cost_usd: 20,
    message: expect.stringMatching(/\$20\.00 of \$20\.00.*resume.*maxSpendUsd/),
  });
  expect(it.requests).toHaveLength(20);
  expect(it.requests.at(-1)?.raw).toContain("Wrap up now");
  expect(await session.resume()).toMatchObject({ status: "answered", cost_usd: 25 });
  expect(await session.run("more")).toMatchObject({ cost_usd: 1 });
  expect((await it.audit()).findings).toEqual([]);
});

test.each([
  [{ maxSpendUsd: null }, "answered", 6],
  [{ maxSpendUsd: 2, budget: { usd: { limit: 4 } } }, "budget_exhausted", 4],
  [{ maxSpendUsd: 2, budget: { tokens: { limit: 10 ** 6 } } }, "max_spend", 2],
])("under %j the end is %s", async (settings, end, cost) => {
  const it = await library(answeringAt(6));
  const result = await (await it.create({ settings: { prices, ...settings } })).run("go");
  expect([result.reason ?? result.status, result.cost_usd]).toEqual([end, cost]);
});

test("check_budget tells the model what is left of the limit", async () => {
  const it = await library([costly(call("check_budget")), say("Done.")]);
  await (await it.create({ settings: { prices } })).run("go");
  expect(it.results()[0]).toContain("$19.00 left of $20.00");
});

test("subagents spend from their root's limit, and their cost is in its result", async () => {
  const it = await library(tree(3));
  const result = await (await it.create({ settings: { prices, maxSpendUsd: 10 } })).run("root task");
  expect(result).toMatchObject({ reason: "max_spend" });
  // Each of the four sessions may have a request in flight as the limit is reached.
  expect(it.requests.length).toBeGreaterThanOrEqual(10);
  expect(it.requests.length).toBeLessThanOrEqual(13);
  // A subagent's request that is still out when the root stops has no bill yet.
  const replies = it.events.filter(
    (event) => (event.data.event ?? event).type === "output.message.completed",
  );
  expect(result.cost_usd).toBe(replies.length);
  expect(result.subagents_cost_usd).toBe(replies.filter(({ type }) => type === "child.event").length);
  expect((await it.audit()).findings).toEqual([]);
});

test("with no price, the whole tree makes four times maxRounds requests, and the cost is unknown", async () => {
  const it = await library(tree(8));
  const result = await (await it.create({ settings: { maxRounds: 5 } })).run("root task");
  expect(result).toMatchObject({ reason: "max_requests", bound: { used: 20, limit: 20 }, cost_usd: null });
  expect(it.requests).toHaveLength(20);
});

test("a crash loses nothing of the count, not even what a subagent had yet to report", async () => {
  let crash = () => {};
  const it = await library((request, number) => {
    if (number === 8) crash();
    return tree(1)(request, number);
  });
  const settings = { prices, maxSpendUsd: 10 };
  await (await it.create({ settings })).close();
  const runtime = await it.engine.openRuntime("main");
  crash = () => runtime.loop.halt(new Error("crash"));
  await runtime.loop.submit((put) => ({
    type: "message",
    message: { id: `message_${"0".repeat(32)}`, text: put("root task") },
    turnId: `turn_${"0".repeat(32)}`,
  }));
  await runtime.released;

  // The root would ask at once, before its subagent is open again. The request that was cut off had no usage.
  const session = await it.engine.openSession("main", { settings: { maxSpendUsd: 7 } });
  const result = await session.run("root task, again");
  expect([result.reason, result.cost_usd, it.requests.length]).toEqual(["max_spend", 7, 8]);
});
