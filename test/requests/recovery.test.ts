// What a session does about replies that are no answer, and about requests that a provider refuses in part.
import { describe, expect, test } from "vitest";
import { print, printing } from "../long-runs/support.ts";
import { releasedHome } from "../support/frozen.ts";
import { heldTool, library, tool } from "../support/library.ts";
import {
  billing,
  call,
  finishing,
  MODELS,
  raw,
  refuse,
  say,
  sse,
  stall,
  think,
  together,
} from "../support/strict-provider.ts";

const PIXEL = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==",
  "base64",
);
const idle = tool("idle", () => "idled");
const kindsIn = ({ steps }) => steps.map(({ kind }) => kind);

async function expectRebuilt(it) {
  expect(await it.audit()).toMatchObject({ ok: true, findings: [], requests_rebuilt: it.requests.length });
}

describe.each(Object.values(MODELS))("%s", (model) => {
  test("a note comes when the jobs change, and every request extends the one before", async () => {
    const held = heldTool();
    const ender = tool("finish", async () => {
      held.end("held is done");
      await it.seen("job.ended");
    });
    const it = await library([call("held"), call("idle"), call("finish"), say("done")]);
    const running = (await it.create({ model, tools: [held.tool, idle, ender] })).run("go");
    await held.started;
    it.clock.advance(30_000);
    expect((await running).answer).toBe("done");

    const notes = it.requests.map(({ raw }) => raw.match(/\[(Running jobs|No jobs)/g)?.length ?? 0);
    expect(notes).toEqual([0, 1, 1, 2]);
    for (const [n, { steps }] of it.requests.slice(0, -1).entries())
      expect(it.requests[n + 1].steps.slice(0, steps.length)).toEqual(steps);
    await expectRebuilt(it);
  });

  test("a refusal runs none of its calls, and the session can go on", async () => {
    const it = await library([together(say("I will not."), call("idle"), finishing("refusal")), say("fine")]);
    const session = await it.create({ model, tools: [idle] });
    expect(await session.run("go")).toMatchObject({
      reason: "refusal",
      message: expect.stringContaining("I will not."),
    });
    expect((await session.run("something else")).answer).toBe("fine");
    expect(it.data("tool.started")).toEqual([]);
    await expectRebuilt(it);
  });

  test("stale thinking is left out once, and new thinking goes back", async () => {
    const thinks = (text: string) => together(think(text), call("idle"));
    const stale = refuse(400, "Invalid `signature` in `thinking` block");
    const it = await library([thinks("old"), stale, thinks("new"), say("done")]);
    expect(
      (await (await it.create({ model, tools: [idle], settings: { maxRounds: 3 } })).run("go")).answer,
    ).toBe("done");
    const thoughts = it.requests.map(({ steps }) =>
      steps.filter(({ kind }) => kind === "thinking").map(({ text }) => text),
    );
    expect(thoughts).toEqual([[], ["old"], [], ["new"]]);
    expect(it.data("context.omitted")).toMatchObject([{ part: "thinking" }]);
    await expectRebuilt(it);
  });

  test("an unknown finish is no answer", async () => {
    const it = await library(() => together(say("half"), finishing("unknown")));
    expect(await (await it.create({ model })).run("go")).toMatchObject({
      status: "failed",
      reason: "unfinished_reply",
    });
    expect(it.requests).toHaveLength(3);
  });
});

test("Claude's explanation of a refusal is shown", async () => {
  const delta = {
    stop_reason: "refusal",
    stop_details: { category: "cyber", explanation: "It may do harm." },
  };
  const it = await library([
    raw((response) => response.end(sse({ type: "message_delta", delta }, { type: "message_stop" }))),
  ]);
  expect((await (await it.create({ model: MODELS.anthropic })).run("go")).message).toContain(
    "cyber: It may do harm.",
  );
});

test("a refused image stays out after a resume, and a second refusal ends the run", async () => {
  const refused = refuse(400, "Could not process image");
  const it = await library([call("read_file", { path: "a.png" }), refused, refused, say("done")]);
  it.write("a.png", PIXEL);
  const session = await it.create();
  expect(await session.run("look")).toMatchObject({ status: "failed", reason: "rejected" });
  await session.close();
  expect((await (await it.engine.openSession("main")).run("again")).answer).toBe("done");
  expect(it.requests.map(({ raw }) => raw.includes("data:image"))).toEqual([false, true, false, false]);
  expect(it.requests[3].results[0]).toContain("1 image left out");
  await expectRebuilt(it);
});

test("an account that is refused summaries is asked for them once, and its cache key lasts", async () => {
  const unverified = refuse(400, "Your organization must be verified to generate reasoning summaries.");
  const it = await library([unverified, say("one"), say("two")]);
  const session = await it.create({ model: MODELS.responses });
  await session.run("go");
  await session.close();
  await (await it.engine.openSession("main")).run("more");
  const bodies = it.requests.map(({ raw }) => JSON.parse(raw));
  expect(bodies.map(({ reasoning }) => reasoning?.summary)).toEqual(["auto", undefined, undefined]);
  expect(bodies.map(({ prompt_cache_key }) => prompt_cache_key)).toEqual(
    Array(3).fill(it.data("session.created")[0].wire.cache_key),
  );
  expect(it.data("session.configured")).toEqual([]);
  await expectRebuilt(it);
});

test("the note is given again after a compaction", async () => {
  const held = heldTool();
  const it = await library((_, n) => (n === 1 ? call("held") : printing(n)));
  const settings = { maxRounds: 14, contextWindow: 12_000, compaction: { strategy: "observation_masking" } };
  const running = (await it.create({ tools: [held.tool, print], settings })).run("go");
  await held.started;
  it.clock.advance(30_000);
  await running;
  held.end("");
  const passes = it.data("context.compacted").length;
  expect(passes).toBeGreaterThan(0);
  expect(it.data("output.message.started").filter(({ jobs_note }) => jobs_note)).toHaveLength(1 + passes);
  await expectRebuilt(it);
});

test("a call as text, and one that the server could not parse, get a reminder", async () => {
  const it = await library([
    say('<tool_call>{"name": "idle", "arguments": {}}</tool_call>'),
    refuse(400, "missing properties: 'path'", {}, "tool_use_failed"),
    call("idle"),
    say('<think>so</think>{"n": 1}'),
  ]);
  const session = await it.create({
    tools: [idle],
    settings: { outputSchema: { type: "object", required: ["n"] } },
  });
  expect((await session.run("go")).answer).toBe('{"n": 1}');
  expect(it.data("input.reminder")).toMatchObject([
    { reason: "malformed_call" },
    { reason: "malformed_call" },
  ]);
  expect(it.requests[2].userTexts.at(-1)).toContain("missing properties: 'path'");
  await expectRebuilt(it);
});

test.each(["length", "stop"] as const)(
  "cut calls without end stop the run, with the finish %s",
  async (finish) => {
    const it = await library((_, n) =>
      n === 4 ? say("done") : together(call("idle", `{"text": "${n}`), finishing(finish)),
    );
    const session = await it.create({ tools: [idle] });
    expect(await session.run("go")).toMatchObject({ status: "failed", reason: "cut_reply" });
    expect((await session.run("less at once")).answer).toBe("done");
    expect(kindsIn(it.requests[3]).filter((kind) => kind === "call")).toHaveLength(2);
    await expectRebuilt(it);
  },
);

test("a prompt that is counted as zero still uses up a budget", async () => {
  const it = await library((_, n) => together(printing(n), billing({ input_tokens: 0 })));
  const session = await it.create({ tools: [print], settings: { budget: { tokens: { limit: 20_000 } } } });
  expect(await session.run("go")).toMatchObject({ reason: "budget_exhausted" });
  expect(it.requests.slice(0, -1).reduce((tokens, { raw }) => tokens + raw.length / 4, 0)).toBeLessThan(
    20_000,
  );
  await expectRebuilt(it);
});

test("a count that stays while the prompt grows is warned of once", async () => {
  const it = await library((_, n) =>
    together(n < 6 ? printing(n, 30) : say("done"), billing({ input_tokens: 4096 })),
  );
  await (await it.create({ tools: [print] })).run("go");
  expect(it.data("provider.warning")).toMatchObject([{ kind: "count_stuck", reported_tokens: 4096 }]);
  await expectRebuilt(it);
});

test("a stall that outlasts the retry deadline is retried", async () => {
  const it = await library([stall(together()), say("at last")]);
  const running = (await it.create({ settings: { firstTokenMs: 300, retryDeadlineMs: 1000 } })).run("go");
  it.clock.advance(5000);
  expect((await running).answer).toBe("at last");
  expect(it.data("provider.retrying")).toMatchObject([{ cause: "first_token" }]);
});

test("a model newer than the price list is said to take after its family", async () => {
  const it = await library([say("done")]);
  await (await it.create({ model: "anthropic/claude-opus-4-9" })).run("go");
  expect(it.data("provider.unlisted")).toMatchObject([{ stand_in: "claude-opus-4-8" }]);
  await expectRebuilt(it);
});

test("a released session goes on with portable schemas, and replays under both renderers", async () => {
  const home = await releasedHome([say("resumed")]);
  (await home.lawful("resume", "chat")).exits(0);
  expect(JSON.stringify(JSON.parse(home.provider.requests[0].raw).tools)).not.toMatch(
    /"pattern":"|"propertyNames"|"type":\[/,
  );
  const replies = (await home.lawful("show", "chat", "--json")).data("output.message.completed");
  expect([...new Set(replies.map(({ request }) => request.renderer))]).toEqual([1, 2]);
  const { findings, requests, requests_rebuilt } = (await home.lawful("replay", "chat", "--json")).exits(
    0,
  ).last;
  expect([findings, requests_rebuilt]).toEqual([[], requests]);
});
