import fs from "node:fs";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { defineTool, type SessionEvent } from "../../engine/index.ts";
import { gate, heldTool, library, tool } from "../support/library.ts";
import { until } from "../support/project.ts";
import { billing, call, say, together } from "../support/strict-provider.ts";

describe("a user's tool", () => {
  test("settles with all that it reported, in two journaled events, and is refused afterwards", async () => {
    const held = heldTool();
    const free = billing({ input_tokens: 0, output_tokens: 0 });
    const { create, data, events, results } = await library([
      together(call("held"), free),
      together(say("ok"), free),
    ]);
    const running = (await create({ tools: [held.tool] })).run("go");
    const context = await held.started;
    for (let line = 0; line < 500; line++) context.output("x\n");
    context.diagnostic("careful");
    context.details({ step: 1 });
    context.details({ step: 2 });
    context.usage({ input_tokens: 3 });
    context.usage({ input_tokens: 4, output_tokens: undefined });
    held.end({ sum: 1 });

    expect((await running).usage.input_tokens).toBe(7);
    expect(results()).toEqual([`${"x\n".repeat(500)}{"sum":1}\n[careful]`]);
    expect(data("tool.completed")).toMatchObject([{ status: "finished", details: { step: 2 } }]);
    expect(events.filter((event) => event.sequence && event.type.startsWith("tool."))).toHaveLength(2);
    const late = [
      context.output("x"),
      context.diagnostic("x"),
      context.details(1),
      context.usage({ input_tokens: -1 }),
    ];
    expect(late).toEqual([false, false, false, false]);
  });

  test("is not run on invalid arguments, and gets valid ones parsed", async () => {
    const input = z.object({ n: z.number(), by: z.number().default(2) });
    const times = defineTool({ name: "times", description: "", input, execute: ({ n, by }) => n * by });
    const { create, results } = await library([
      together(call("times", { n: "x" }), call("times", { n: 4 }), call("absent")),
      say("ok"),
    ]);
    await (await create({ tools: [times] })).run("go");
    expect(results()).toEqual([
      expect.stringMatching(/Nothing was run.* n: /),
      "8",
      expect.stringMatching(/no tool named absent/),
    ]);
  });

  test.each([
    ["an error", new Error("broken"), "broken"],
    ["a string", "broken", "broken"],
    ["a plain object", { message: "broken" }, "broken"],
    ["an object with no prototype", Object.assign(Object.create(null), { code: 42 }), "42"],
    ["an error with no message", new RangeError(), "RangeError"],
  ])("that throws %s fails, and the model reads why", async (_, thrown, told) => {
    const { create, results, data } = await library([call("bad"), say("ok")]);
    await (await create({ tools: [tool("bad", () => Promise.reject(thrown))] })).run("go");
    expect(data("tool.completed")).toMatchObject([{ status: "failed", success: false }]);
    expect(results()[0]).toContain(told);
  });

  test("that is aborted settles from its live progress, and later calls never start", async () => {
    const started = gate();
    const patient = tool("patient", ({ output, usage, signal }) => {
      output("so far");
      usage({ output_tokens: 5 });
      started.open();
      return new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
    });
    const { create, data } = await library([together(call("patient"), call("patient"))]);
    const session = await create({ tools: [patient] });
    await Promise.all([session.run("go"), started.opened.then(() => session.cancel())]);
    expect(data("tool.started")).toHaveLength(1);
    expect(data("tool.completed")).toMatchObject([
      { status: "cancelled", cause: "not_started" },
      { status: "cancelled", text: "so far", usage: { output_tokens: 5 } },
    ]);
  });

  test("that ignores its signal is left behind after the grace", async () => {
    const held = heldTool();
    const { create, data, seen, clock, audit } = await library([call("held")]);
    const session = await create({ tools: [held.tool] });
    const running = session.run("go");
    const context = await held.started;
    const cancelled = session.cancel();
    await seen("turn.stopping");
    expect([context.signal.aborted, context.output("in the grace")]).toEqual([true, true]);
    clock.advance(2000);
    await cancelled;
    expect(await running).toMatchObject({ status: "cancelled" });
    expect(context.output("too late")).toBe(false);
    held.end("too late");
    await session.close();
    expect(data("tool.completed")).toMatchObject([{ status: "cancelled", text: "in the grace" }]);
    expect(await audit()).toMatchObject({ ok: true });
  });

  test("that outlasts the budget becomes a job, which wakes the model once and is charged once", async () => {
    const held = heldTool();
    const { create, seen, clock, requests, audit } = await library([
      call("held"),
      say("waiting"),
      say("done"),
    ]);
    const running = (await create({ tools: [held.tool] })).run("go");
    const context = await held.started;
    context.output("before ");
    context.usage({ cache_read_tokens: 100 });
    clock.advance(30_000);
    await seen("turn.waiting");
    context.usage({ cache_read_tokens: 11 });
    held.end("after");
    expect(await running).toMatchObject({ answer: "done", usage: { cache_read_tokens: 111 } });
    expect(requests.map(({ raw }) => raw.includes("Running jobs (1)"))).toEqual([false, true, true]);
    expect(requests[2]?.userTexts.at(-1)).toMatch(/has finished.*\nbefore after$/);
    expect(await audit()).toMatchObject({ ok: true });
  });

  test("may set its own truncation", async () => {
    const print = () => "1\n2\n3\n4\n";
    const tools = [
      tool("usual", print),
      tool("head", print, { truncation: { keep: "head" } }),
      tool("whole", print, { truncation: "off" }),
    ];
    const { create, data } = await library([together(call("usual"), call("head"), call("whole")), say("ok")]);
    await (await create({ tools, settings: { truncation: { lines: 2 } } })).run("go");
    expect(data("tool.completed").map(({ text }) => text)).toEqual(["3\n4\n", "1\n2\n", print()]);
    expect(fs.readFileSync(data("tool.completed")[0]?.output.artifact ?? "", "utf8")).toBe(print());
  });

  test("that only reads runs beside others, and results keep the order of the calls", async () => {
    const held = heldTool({ readOnly: true });
    const { create, results, seen } = await library([together(call("held"), call("quick")), say("ok")]);
    const running = (
      await create({ tools: [held.tool, tool("quick", () => "second", { readOnly: true })] })
    ).run("go");
    await seen("tool.completed");
    held.end("first");
    await running;
    expect(results()).toEqual(["first", "second"]);
  });

  test.each([
    { name: "a b" },
    { input: z.string() },
    { input: z.object({ at: z.date() }) },
    { replay: "maybe" },
  ])("that is ill defined is refused at once (%#)", (flaw) =>
    expect(() => tool("t", () => "", flaw as object)).toThrow(/^the tool "/),
  );
});

describe("watch", () => {
  async function readAll(watcher: AsyncIterable<SessionEvent>, into: SessionEvent[] = []) {
    for await (const event of watcher) into.push(event);
    return into;
  }

  test("starts with a snapshot of running calls, then gives only what is new", async () => {
    const held = heldTool();
    const { create } = await library([call("held"), say("ok")]);
    const session = await create({ tools: [held.tool] });
    const running = session.run("go");
    const context = await held.started;
    context.output("old ");
    context.details({ step: 1 });
    const watched: SessionEvent[] = [];
    const reading = readAll(session.watch(), watched);
    context.output("new");
    await until("the update arrives", () => watched.length === 2);
    held.end(undefined);
    await running;
    await session.close();
    await reading;
    expect(watched.filter(({ type }) => type !== "checkpoint.taken").slice(0, 3)).toMatchObject([
      {
        type: "session.snapshot",
        data: { calls: [{ tool_name: "held", output: "old ", details: { step: 1 } }] },
      },
      { type: "tool.progress", data: { output: "new", produced_bytes: 7, skipped_bytes: 0 } },
      { type: "tool.completed", data: { text: "old new" } },
    ]);
    expect(watched.at(-1)?.type).toBe("turn.completed");
  });

  test("a reader that falls behind holds up nothing and loses no journaled event, even after close", async () => {
    const { create, engine, events } = await library((_, n) => (n <= 90 ? call("quick", { n }) : say("ok")));
    const session = await create({ tools: [tool("quick", () => "q")] });
    const [watcher, leaver] = [session.watch(), session.watch()];
    await leaver.return?.();
    await session.run("go");
    await engine.close();
    const journaled = (all: SessionEvent[]) => all.filter(({ sequence = 0 }) => sequence > 1);
    expect(journaled(events).length).toBeGreaterThan(300);
    expect(journaled(await readAll(watcher))).toEqual(journaled(events));
    expect(await readAll(leaver)).toEqual([]);
  });
});
