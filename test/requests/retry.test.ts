import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { describe, expect, test } from "vitest";
import { recordsIn } from "../support/journal.ts";
import { heldTool, library } from "../support/library.ts";
import { project } from "../support/project.ts";
import {
  billing,
  call,
  cutShort,
  errorAfter,
  MODELS,
  raw,
  refuse,
  say,
  sse,
  stall,
  streamOf,
  together,
} from "../support/strict-provider.ts";

describe.each(Object.values(MODELS))("%s", (model) => {
  test("a broken stream is discarded with its calls, and the same request is sent again", async () => {
    const doomed = together(say("doomed"), call("bash", { command: "touch ran" }));
    const dropped = raw((response) => response.destroy());
    const { create, data, requests, exists, audit } = await library([
      dropped,
      errorAfter(doomed),
      cutShort(doomed),
      say("whole"),
    ]);
    expect(await (await create({ model })).run("go")).toMatchObject({ status: "answered", answer: "whole" });
    expect(data("output.message.discarded")).toHaveLength(3);
    expect(data("provider.retrying").map(({ wait_ms }) => wait_ms)).toEqual([1000, 2000, 4000]);
    expect(new Set(requests.map(({ raw }) => raw)).size).toBe(1);
    expect(exists("ran")).toBe(false);
    expect(await audit()).toMatchObject({ ok: true, findings: [] });
  });

  test("a 429 that mentions tokens is a rate limit, and Retry-After is obeyed", async () => {
    const limited = refuse(429, "too many tokens: the maximum is 40,000 a minute", { "retry-after": "17" });
    const { create, data } = await library([limited, say("ok")]);
    expect(await (await create({ model })).run("go")).toMatchObject({ answer: "ok" });
    expect(data("provider.retrying")).toMatchObject([{ cause: "rate_limit", wait_ms: 17_000 }]);
  });

  test("each guard fires on its own kind of silence, and is doubled for the next attempt", async () => {
    const pings = raw((response, request) => {
      response.write(sse(...streamOf(say("a"), request).content));
      const pinging = setInterval(() => response.write(": ping\n\n"), 5);
      response.on("close", () => clearInterval(pinging));
    });
    const silences = [
      ["firstTokenMs", "first_token", raw(() => {})],
      ["streamGapMs", "stream_gap", stall(say("a"))],
      ["quietMs", "quiet", pings],
    ] as const;
    for (const [setting, cause, reply] of silences) {
      const { create, data, home, seen } = await library(() => reply);
      const session = await create({ model, settings: { [setting]: 40 } });
      await Promise.all([session.run("go"), seen("provider.retrying", 2).then(() => session.cancel())]);
      expect(data("provider.retrying").slice(0, 2)).toMatchObject([{ cause }, { cause }]);
      const retries = recordsIn(home).flatMap(({ events }) =>
        events.filter(({ type }) => type === "provider.retrying"),
      );
      expect(retries.slice(0, 2).map(({ next }) => next.request?.retry.guards[setting])).toEqual([80, 160]);
    }
  });
});

test("the spend of a discarded attempt is counted, and the latest usage of a reply wins", async () => {
  const billed = together(say("a"), billing({ input_tokens: 100, output_tokens: 20, cache_read_tokens: 7 }));
  const { create } = await library([errorAfter(billed), cutShort(billed), billed]);
  const { usage } = await (await create({ model: MODELS.anthropic })).run("go");
  // Each attempt's first event reports one output token.
  expect(usage).toEqual({
    input_tokens: 300,
    output_tokens: 22,
    cache_read_tokens: 21,
    cache_creation_tokens: 0,
  });
});

test("an endless 529 backs off until the deadline, and the run resumes", async () => {
  let overloaded = true;
  const { create, data } = await library(() => (overloaded ? refuse(529, "busy") : say("ok")));
  const session = await create({ settings: { retryDeadlineMs: 110_000 } });
  expect(await session.run("go")).toMatchObject({
    status: "limit",
    reason: "overloaded",
    message: expect.stringContaining("retryDeadlineMs"),
  });
  expect(data("provider.retrying").map(({ wait_ms }) => wait_ms / 1000)).toEqual([1, 2, 4, 8, 16, 30, 30]);
  overloaded = false;
  expect(await session.resume()).toMatchObject({ answer: "ok" });
});

test("a Retry-After past the deadline ends the command at once, resumable, with the reset time", async () => {
  const { run, resume } = await project([refuse(429, "later", { "retry-after": "1400000" }), say("ok")]);
  const { last, lines } = (await run()).exits(3);
  expect(Date.parse(last.retry_at) - Date.parse(lines.at(-2).ts)).toBe(1_400_000_000);
  expect(last.message).toContain(last.retry_at);
  (await resume()).exits(0);
});

test.each([
  [401, undefined, "failed", "auth"],
  [402, undefined, "limit", "quota"],
  [403, undefined, "failed", "auth"],
  [400, undefined, "failed", "rejected"],
  [429, "insufficient_quota", "limit", "quota"],
])("%d (%s) is not retried, and the run resumes", async (status, code, outcome, reason) => {
  const { create, requests } = await library([refuse(status, "no", {}, code), say("ok")]);
  const session = await create();
  expect(await session.run("go")).toMatchObject({ status: outcome, reason });
  expect(requests).toHaveLength(1);
  expect(await session.resume()).toMatchObject({ answer: "ok" });
});

test("a provider that has gone away is waited for", async () => {
  const { create, provider, seen, clock, data } = await library([say("back")], { skipsWaits: false });
  const { port } = provider.server.address() as AddressInfo;
  await provider.close();
  const running = (await create()).run("go");
  await seen("provider.retrying");
  await once(provider.server.listen(port, "127.0.0.1"), "listening");
  clock.advance(1000);
  expect(await running).toMatchObject({ answer: "back" });
  expect(data("provider.retrying")).toMatchObject([{ cause: "connection" }]);
});

test("a cancel ends a backoff, and a message sent during one is not lost", async () => {
  const { create, seen, requests, clock } = await library(
    [refuse(500, "x"), refuse(500, "x"), say("a"), say("b")],
    { skipsWaits: false },
  );
  const session = await create();
  const [cancelled] = await Promise.all([
    session.run("go"),
    seen("provider.retrying").then(() => session.cancel()),
  ]);
  expect(cancelled.status).toBe("cancelled");
  const resumed = session.resume();
  await seen("provider.retrying", 2);
  await session.send("meanwhile");
  clock.advance(1000);
  expect(await resumed).toMatchObject({ answer: "b" });
  expect(requests.map(({ userTexts }) => userTexts.join())).toEqual(["go", "go", "go", "go,meanwhile"]);
});

describe("limits of a run", () => {
  test("maxRounds stops it with every call settled, and resume grants the rounds anew", async () => {
    const { create, requests, data } = await library((_, n) =>
      n < 6 ? call("jobs", { action: "list" }) : say("ok"),
    );
    const session = await create({ settings: { maxRounds: 3 } });
    expect(await session.run("go")).toMatchObject({ status: "limit", reason: "max_rounds" });
    expect([requests.length, data("tool.completed").length]).toEqual([3, 3]);
    expect(await session.resume()).toMatchObject({ answer: "ok" });
  });

  test("timeoutMs stops a reply, a backoff and a call, and resume grants the time anew", async () => {
    const held = heldTool();
    const script = [stall(say("a")), refuse(500, "x"), call("held"), say("ok")];
    const { create, clock, seen, audit } = await library(script, { skipsWaits: false });
    const session = await create({ tools: [held.tool], settings: { timeoutMs: 500, killGraceMs: 0 } });
    await session.send("go");
    for (const stage of ["output.message.delta", "provider.retrying", "tool.started"] as const) {
      const running = session.resume();
      await seen(stage);
      clock.advance(500);
      expect(await running).toMatchObject({ status: "limit", reason: "timeout" });
    }
    expect(await session.resume()).toMatchObject({ answer: "ok" });
    expect(await audit()).toMatchObject({ ok: true, findings: [] });
  });
});
