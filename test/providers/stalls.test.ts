import { once } from "node:events";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { chatChunk, MODELS, raw, say, sse, stall, streamOf } from "../support/strict-provider.ts";
import { ALL_MODELS, failureOf, LONG_TIMEOUTS, replyOf, talk } from "./client.ts";

const pinging = (first: string | null) =>
  raw((response, request) => {
    if (first !== null) response.write(sse(...streamOf(say(first), request).content));
    const ping = request.format === "anthropic" ? sse({ type: "ping" }) : ": keep-alive\n\n";
    const timer = setInterval(() => response.write(ping), 5);
    response.on("close", () => clearInterval(timer));
  });

describe.each(ALL_MODELS)("%s", (model) => {
  test.each([
    ["no headers", raw(() => {}), "firstTokenMs", "first_token"],
    ["pings but no token", pinging(null), "firstTokenMs", "first_token"],
    ["one delta and then silence", stall(say("hi")), "streamGapMs", "stream_gap"],
    ["only pings", pinging(null), "quietMs", "quiet"],
    ["one delta and then only pings", pinging("hi"), "quietMs", "quiet"],
  ])("%s is ended by its own guard (%#)", async (_what, reply, setting, kind) => {
    const chat = await talk(model, [reply]);
    const failure = failureOf(await chat.send({ guards: { ...LONG_TIMEOUTS, [setting]: 60 } }));
    expect(failure.kind).toBe(kind);
    expect(failure.message).toContain(setting);
    expect(failure.silentMs).toBeGreaterThanOrEqual(60);
  });

  test("a response left open behind its terminal event is a reply", async () => {
    const open = raw((response, request) => {
      const { content, ending } = streamOf(say("hi"), request);
      response.write(sse(...content, ...ending));
    });
    expect((await (await talk(model, [open])).round()).parts).toEqual([{ type: "text", text: "hi" }]);
  });
});

test("a response that stays open is closed", async () => {
  let hungUp: Promise<unknown> | undefined;
  const chat = await talk(MODELS.chat, [
    raw((response) => {
      hungUp = once(response, "close");
      response.write(sse(chatChunk({ content: "hi" }, "stop"), "[DONE]"));
    }),
  ]);
  await chat.round();
  await expect(hungUp).resolves.toEqual([]);
});

test("a finish reason followed by silence is a reply", async () => {
  const chat = await talk(MODELS.chat, [
    raw((response) => response.write(sse(chatChunk({ content: "hi" }, "stop")))),
  ]);
  expect(replyOf(await chat.send({ guards: { ...LONG_TIMEOUTS, streamGapMs: 60 } })).finish).toBe("stop");
});

function fakeClock() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => void vi.useRealTimers());
}

test("headers after 310 s are waited for, and the socket has no timeout of its own", async () => {
  fakeClock();
  const { Socket } = await import("node:net");
  const socketTimeouts = vi.spyOn(Socket.prototype, "setTimeout");
  onTestFinished(() => socketTimeouts.mockRestore());
  let timeoutsSet: unknown[] = [];
  const chat = await talk(MODELS.chat, () => {
    timeoutsSet = socketTimeouts.mock.calls.filter(([ms]) => ms > 0);
    vi.advanceTimersByTime(310_000);
    return say("late");
  });
  expect((await chat.round()).parts).toEqual([{ type: "text", text: "late" }]);
  expect(timeoutsSet).toEqual([]);
});

test("a steady stream may last longer than every guard", async () => {
  fakeClock();
  let next = () => {};
  const steady = raw(async (response) => {
    for (let token = 0; token < 10; token++) {
      response.write(sse(chatChunk({ content: "." })));
      await new Promise<void>((resolve) => {
        next = resolve;
      });
      vi.advanceTimersByTime(700);
    }
    response.end(sse(chatChunk({}, "stop")));
  });
  const chat = await talk(MODELS.chat, [steady]);
  const guards = { firstTokenMs: 1000, streamGapMs: 1000, quietMs: 1000 };
  const outcome = await chat.send({ guards, onDelta: () => next() });
  expect(replyOf(outcome).parts).toEqual([{ type: "text", text: ".".repeat(10) }]);
});

test("a guard longer than any timer does not overflow it", async () => {
  const warn = vi.spyOn(process, "emitWarning");
  onTestFinished(() => warn.mockRestore());
  const forever = Number.MAX_SAFE_INTEGER;
  const chat = await talk(MODELS.chat, [say("hi")]);
  replyOf(await chat.send({ guards: { firstTokenMs: forever, streamGapMs: forever, quietMs: forever } }));
  expect(warn).not.toHaveBeenCalled();
});

test("a cancel ends the attempt in mid-chunk, with the usage so far", async () => {
  const chat = await talk(MODELS.anthropic, [stall(say("two pieces"))]);
  const cancel = new AbortController();
  const onDelta = vi.fn(() => cancel.abort());
  const failure = failureOf(await chat.send({ signal: cancel.signal, onDelta }));
  expect(failure.kind).toBe("aborted");
  expect(failure.usage.input_tokens).toBeGreaterThan(0);
  expect(onDelta).toHaveBeenCalledTimes(1);
});

test("an attempt that is already cancelled sends nothing", async () => {
  const chat = await talk(MODELS.chat, [say("hi")]);
  expect(failureOf(await chat.send({ signal: AbortSignal.abort() })).kind).toBe("aborted");
  await chat.round();
  expect(chat.requests).toHaveLength(1);
});
