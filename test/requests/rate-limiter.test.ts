import { expect, test } from "vitest";
import { gate, library } from "../support/library.ts";
import { until } from "../support/project.ts";
import { refuse, say } from "../support/strict-provider.ts";

test("after a 429 the sessions of one key wait together, and come back one and then two at a time", async () => {
  const [probe, rest] = [gate(), gate()];
  const it = await library(
    async (_, number) => {
      if (number === 1) return refuse(429, "slow down", { "retry-after": "20" });
      if (number > 2) await (number === 3 ? probe : rest).opened;
      return say("ok");
    },
    { skipsWaits: false },
  );
  const first = await it.create({ settings: { retryDeadlineMs: 0 } });
  expect((await first.run("go")).status).not.toBe("answered");

  const sessions = await Promise.all(["a", "b", "c", "d", "e"].map((name) => it.create({ name })));
  const runs = sessions.map((session) => session.run("go"));
  await it.seen("provider.waiting", 5);
  expect(it.data("provider.waiting").map(({ wait_ms }) => wait_ms)).toEqual([
    20_000, 21_000, 22_000, 23_000, 24_000,
  ]);

  Object.assign(it.env, { SECOND: "another-key-0123456789" });
  const other = await it.create({ name: "other", settings: { providers: { compat: { keyEnv: "SECOND" } } } });
  expect((await other.run("go")).answer).toBe("ok");

  await sessions[4].cancel();
  expect((await runs[4]).status).toBe("cancelled");
  expect(it.requests).toHaveLength(2);

  /** A whole turn of another key's session, by which time any request that was let through has arrived. */
  const settled = async () =>
    (await it.create({ name: undefined, model: `script/${it.at("s.json")}` })).run("go");
  it.write("s.json", '[{"text": "ok"}]');
  it.clock.advance(20_000);
  await until("one request is sent", () => it.requests.length >= 3);
  await settled();
  expect(it.requests).toHaveLength(3);
  probe.open();
  await until("two more are sent", () => it.requests.length >= 5);
  await settled();
  expect(it.requests).toHaveLength(5);
  rest.open();
  expect((await Promise.all(runs.slice(0, 4))).map(({ answer }) => answer)).toEqual(["ok", "ok", "ok", "ok"]);
});
