import { expect, test } from "vitest";
import { gate, library, tool } from "../support/library.ts";
import { until } from "../support/project.ts";
import { billing, call, errorAfter, MODELS, say, together } from "../support/strict-provider.ts";
import { answeringAt, costly, OURS, reconcile, tokens, working } from "./support.ts";

test("a budget warns once at 20% left, stops at zero, and continues after a top-up", async () => {
  const it = await library(answeringAt(12));
  const session = await it.create(tokens(10_000));
  const stopped = { status: "limit", reason: "budget_exhausted", bound: { used: 10_000, limit: 10_000 } };
  expect(await session.run("go")).toMatchObject(stopped);
  expect(await session.resume()).toMatchObject(stopped);
  expect(it.requests).toHaveLength(10);
  expect(it.data("budget.warning")).toMatchObject([{ balance: 2000 }]);

  const [{ id }] = await it.engine.budgets.list();
  expect(id).toMatch(/^bdg_[0-9a-f]{32}$/);
  expect(await it.engine.budgets.topUp(id, 5000, "more")).toMatchObject({ balance: 5000, status: "active" });
  expect((await session.resume()).status).toBe("answered");
  expect(it.data("budget.resumed")).toHaveLength(1);
  expect(await it.engine.budgets.ledger(id, { offset: 9, limit: 2 })).toMatchObject([
    { kind: "debit", amount: 1000, session_id: session.id },
    { kind: "top_up", amount: -5000, description: "more" },
  ]);
  expect(reconcile(it.home)).toBe(12_000);
  expect(await it.audit()).toMatchObject({ findings: [] });
});

test("a pause lasts until the limit is raised with no soft limit in the way", async () => {
  const it = await library(answeringAt(6));
  const resume = async (options = {}) => {
    const session = await it.engine.openSession("main", options);
    return session.resume().finally(() => session.close());
  };
  const session = await it.create(tokens(10_000, 2000));
  expect(await session.run("go")).toMatchObject({
    reason: "budget_paused",
    bound: { name: "softLimit", used: 2000, limit: 2000 },
  });
  await session.close();

  for (const options of [{}, tokens(10_000), { settings: { budget: { credits: { limit: 99 } } } }])
    expect((await resume(options)).reason).toBe("budget_paused");
  expect(it.requests).toHaveLength(2);
  expect(await resume(tokens(20_000, 3000))).toMatchObject({
    reason: "budget_paused",
    bound: { used: 3000 },
  });
  expect((await resume(tokens(30_000))).status).toBe("answered");
  expect(await it.engine.budgets.list()).toMatchObject([
    { currency: "tokens", limit: 30_000, soft_limit: null, spent: 6000 },
    { currency: "credits", limit: 99, spent: 4 },
  ]);
});

test("a soft limit may stand alone, and opening does not undo what was set or removed since", async () => {
  const it = await library(answeringAt(4));
  const { budgets } = it.engine;
  const first = await it.create(tokens(undefined, 1000));
  expect((await first.run("go")).reason).toBe("budget_paused");
  await first.close();

  const own = await budgets.set({ ...OURS, subjectType: "session", subjectId: "main", softLimit: 2000 });
  expect(own).toMatchObject({ subject_id: first.id, limit: null, balance: null, status: "active" });
  const second = await it.engine.openSession("main");
  expect((await second.resume()).bound).toMatchObject({ used: 2000 });
  await second.close();

  await budgets.remove(own.id);
  expect((await (await it.engine.openSession("main")).resume()).status).toBe("answered");
  expect(await budgets.list()).toMatchObject([{ status: "disabled", spent: 2000 }]);
});

test("every budget over a session is debited, and the strictest stops it", async () => {
  const it = await library((_, number) => (number === 2 ? costly(call("check_budget")) : working(number)));
  const { budgets } = it.engine;
  await budgets.set({ ...OURS, limit: 50_000, softLimit: 40_000 });
  await budgets.set({ subjectType: "user", subjectId: "ada", limit: 1 });
  await budgets.set({ ...OURS, subjectType: "user", subjectId: "someone else", limit: 1 });
  const agent = await budgets.set({ subjectType: "agent", subjectId: "ci", currency: "credits", limit: 2.5 });
  const settings = {
    ...tokens(9000).settings,
    budgetSubjects: { agent: "ci", user: "ada" },
    prices: { [MODELS.chat]: { input: 10, output: 10 } },
  };
  expect(await (await it.create({ settings })).run("go")).toMatchObject({
    reason: "budget_exhausted",
    bound: { budget_id: agent.id, unit: "credits", used: 3, limit: 2.5 },
  });
  expect((await budgets.list()).map(({ spent }) => spent)).toEqual([3000, 0.03, 0, 3, 3000]);
  expect(it.results()[1].split("\n").slice(0, 4)).toEqual([
    "organization: 48000 tokens left of 50000 tokens, 38000 tokens until a pause.",
    "user: $0.98 left of $1.00.",
    "agent: 0.5 credits left of 2.5 credits. It is low: finish what matters most.",
    "session: 7000 tokens left of 9000 tokens.",
  ]);
  expect(reconcile(it.home)).toBe(3000);
});

test("sessions that share a budget overshoot it by no more than their requests in flight", async () => {
  const allSent = gate();
  const it = await library((_, number) => allSent.opened.then(() => working(number)));
  const { id } = await it.engine.budgets.set({ ...OURS, limit: 500 });
  const sessions = await Promise.all(["a", "b", "c"].map((name) => it.create({ name })));
  const runs = Promise.all(sessions.map((session) => session.run("go")));
  await until("each has a request in flight", () => it.requests.length === 3);
  allSent.open();
  expect((await runs).map(({ reason }) => reason)).toEqual(Array(3).fill("budget_exhausted"));
  expect(await it.engine.budgets.get(id)).toMatchObject({ spent: 3000, balance: -2500, status: "exhausted" });
  expect(reconcile(it.home)).toBe(3000);
});

test("failed attempts are charged, and no retry starts once they have used the budget up", async () => {
  const it = await library(() => errorAfter(together(say("Half"), billing({ input_tokens: 999 }))));
  const session = await it.create({ model: MODELS.anthropic, ...tokens(2000) });
  expect(await session.run("go")).toMatchObject({ reason: "budget_exhausted", bound: { used: 2000 } });
  expect(it.requests).toHaveLength(2);
  expect(reconcile(it.home)).toBe(2000);
});

test("a summary is charged, at the summariser's price", async () => {
  const it = await library(({ raw }, number) => {
    if (raw.includes('"model":"cheap"')) return costly(say("Earlier, the model read long pages."));
    return number < 12 ? call("page") : say("Done.");
  });
  const session = await it.create({
    tools: [tool("page", ({ callId }) => `${callId} ${"word ".repeat(1500)}`)],
    settings: {
      contextWindow: 16_000,
      maxRepeats: null,
      compaction: { strategy: "summarization", summarization: { model: "compat/cheap" } },
      budget: { usd: { limit: 1 }, tokens: { limit: 1e6 } },
      prices: { [MODELS.chat]: { input: 0, output: 0 }, "compat/cheap": { input: 1, output: 1 } },
    },
  });
  expect((await session.run("go")).status).toBe("answered");
  const summaries = it.data("context.summarized").length;
  expect(summaries).toBeGreaterThan(0);
  expect(await it.engine.budgets.list()).toMatchObject([
    { spent: summaries / 1000 },
    { spent: reconcile(it.home) },
  ]);
});

test("a rewind refunds nothing, and a fork has the same limits from zero", async () => {
  const it = await library((_, number) => working(number));
  const session = await it.create(tokens(9000));
  await it.engine.budgets.set({ ...OURS, subjectType: "session", subjectId: "main", limit: 2000 });
  await session.run("go");
  const last = it.events.findLast((event) => event.type === "budget.debited")?.sequence ?? 0;
  const fork = await session.fork(last);
  await session.rewind(2);
  expect((await session.run("again")).reason).toBe("budget_exhausted");
  expect(it.requests).toHaveLength(2);

  expect(await fork.run("go on")).toMatchObject({
    reason: "budget_exhausted",
    bound: { used: 2000, limit: 2000 },
  });
  expect(await it.engine.budgets.list()).toMatchObject([
    { subject_id: session.id, spent: 2000 },
    { subject_id: fork.id, spent: 2000 },
  ]);
  expect(reconcile(it.home)).toBe(4000);
});
