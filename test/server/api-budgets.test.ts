import { expect, test } from "vitest";
import { billing, call, say, together } from "../support/strict-provider.ts";
import { idOf, serving, typesOf } from "./api-client.ts";

const spending = (tokens: number) =>
  together(call("check_budget"), billing({ input_tokens: tokens - 10, output_tokens: 10 }));

test("a session's budget pauses it, and resume lifts the pause", async () => {
  const { ok, get, create, turn, events, reaches } = await serving([spending(600), say("done")]);
  const id = await create();
  const terms = {
    subject_type: "session",
    subject_id: id,
    currency: "tokens",
    limit: 100_000,
    soft_limit: 500,
  };
  const budget = await ok("POST", "/budgets", terms);
  expect(budget).toMatchObject({ ...terms, balance: 100_000, status: "active", organization_id: "default" });

  expect((await turn(id)).reason).toBe("budget_paused");
  expect(typesOf(await events(id, "limit=2"))).toEqual(["turn.limited", "session.idled"]);
  expect(await get(`/sessions/${id}/budget-check`)).toMatchObject({ action: "pause", budget_id: budget.id });
  expect((await ok("POST", `/sessions/${id}/resume?keep_paused=true`)).resumed_budgets).toBe(0);
  await reaches(id, "idle");
  expect(await ok("POST", `/sessions/${id}/resume`)).toMatchObject({ resumed: true, resumed_budgets: 1 });
  await reaches(id, "idle");
  expect((await get(`/sessions/${id}/result`)).answer).toBe("done");
  expect(await get(`/sessions/${id}/budgets`)).toMatchObject([
    { id: budget.id, limit: 100_000, soft_limit: null },
  ]);
});

test("an agent's budget holds its sessions, and is topped up, changed and disabled", async () => {
  const { api, ok, get, create, turn, events, refusal } = await serving([spending(2500)]);
  const agent = await ok("POST", "/agents", { name: "helper", system_prompt: "" });
  const terms = { subject_type: "agent", subject_id: "helper", currency: "credits", limit: 2 };
  const budget = await ok("POST", "/budgets", terms);
  const [route, id] = [`/budgets/${budget.id}`, await create({ agent_id: agent.id })];

  const { reason, message } = await turn(id);
  expect([reason, (await events(id, "types=turn.failed"))[0].data.error]).toEqual([
    "budget_exhausted",
    message,
  ]);
  expect(await get(`/sessions/${id}/budget-check`)).toMatchObject({ action: "stop", balance: -0.5 });
  expect(await ok("POST", `${route}/top-up`, { amount: 3, description: "more" })).toMatchObject({
    balance: 2.5,
  });
  expect(await get(`${route}/ledger`)).toMatchObject([
    { amount: 2.5, meter_source: "debit", session_id: id },
    { amount: -3, meter_source: "top_up", description: "more" },
  ]);
  expect(await get(`${route}/ledger?limit=1&offset=1`)).toMatchObject([{ amount: -3 }]);
  expect(await ok("PATCH", route, { limit: 5 })).toMatchObject({ limit: 5, status: "active" });
  expect(await get(`${route}/check`)).toMatchObject({ action: "continue" });
  expect(await get(`/budgets?subject_type=agent&subject_id=${agent.id}`)).toEqual([await get(route)]);

  const cases: [object, RegExp][] = [
    [{}, /^409 .*PATCH/],
    [{ period: { type: "calendar", unit: "month" } }, /^400 period/],
    [{ subject_type: "app" }, /^400 subject_type/],
    [{ currency: "euro" }, /^400 currency/],
    [{ currency: "usd", limit: -1 }, /^400 limit/],
    [{ subject_id: idOf("agent", 0) }, /^404 /],
    [{ subject_type: "session", subject_id: idOf("session", 0) }, /^404 /],
  ];
  for (const [change, words] of cases)
    expect(await refusal("POST", "/budgets", { ...terms, ...change })).toMatch(words);
  expect(await refusal("PATCH", route, { status: "paused" })).toMatch(/^400 status/);
  expect(await refusal("GET", `/budgets/${idOf("bdg", 0)}`)).toMatch(/^404 /);

  expect([(await api("DELETE", route)).status, await get(`/sessions/${id}/budgets`)]).toEqual([204, []]);
  expect(await refusal("PATCH", route, { limit: 9 })).toMatch(/^409 .*disabled/);
  expect(await ok("PATCH", route, { status: "active" })).toMatchObject({ limit: 5, status: "active" });
});
