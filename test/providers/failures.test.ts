import type { ServerResponse } from "node:http";
import { describe, expect, test } from "vitest";
import { AttemptFailure } from "../../model/turn/retry.ts";
import {
  billing,
  call,
  chatChunk,
  cutShort,
  errorAfter,
  KEY,
  MODELS,
  raw,
  refuse,
  say,
  sse,
  streamOf,
  together,
} from "../support/strict-provider.ts";
import { ALL_MODELS, connect, events, failureOf, replyOf, serve, talk } from "./client.ts";

async function failureFrom(reply, model: string = MODELS.chat) {
  const chat = await talk(model, [reply]);
  const failure = failureOf(await chat.send());
  AttemptFailure.parse(failure.failure);
  expect(chat.requests).toHaveLength(1);
  return failure;
}

const body = (status: number, type: string, text: string) =>
  raw((response) => response.writeHead(status, { "content-type": type }).end(text));

/** Writes `piece` until the client hangs up. */
function flood(response: ServerResponse, piece: string) {
  const more = () => response.write(piece, (error) => error || setImmediate(more));
  more();
}

describe("HTTP errors", () => {
  test.each([
    [401, "auth", /check OPENAI_API_KEY/],
    [402, "quota", /balance/],
    [403, "auth", /check OPENAI_API_KEY/],
    [400, "rejected", /HTTP 400/],
    [404, "rejected", /model's name and OPENAI_BASE_URL/],
    [307, "rejected", /redirects are not followed/],
    [408, "server", /HTTP 408/],
    [429, "rate_limit", /HTTP 429/],
    [500, "server", /HTTP 500/],
    [503, "overloaded", /HTTP 503/],
    [529, "overloaded", /HTTP 529/],
  ])("%i is %s, whatever its words", async (status, kind, hint) => {
    const prose = "quota exceeded: overloaded with too many tokens";
    const failure = await failureFrom(refuse(status, prose, { location: "/v1/chat/completions" }));
    expect(failure).toMatchObject({ kind, status, retryAfterMs: null });
    expect(failure.message).toMatch(hint);
    expect(failure.message).toContain(prose);
  });

  test("a 429 whose code says so is an exhausted quota", async () => {
    expect((await failureFrom(refuse(429, "no", {}, "insufficient_quota"))).kind).toBe("quota");
  });

  test.each([
    [{ "retry-after": "1400000" }, 1_400_000_000],
    [{ "retry-after": "0.5" }, 500],
    [{ "retry-after": "9", "retry-after-ms": "250.2" }, 251],
    [{ "retry-after": "Wed, 01 Jan 2020 00:02:00 GMT", date: "Wed, 01 Jan 2020 00:00:00 GMT" }, 120_000],
    [{ "retry-after": "Wed, 01 Jan 2020 00:02:00 GMT" }, 0],
    [{ "retry-after": "9".repeat(400) }, Number.MAX_SAFE_INTEGER],
    [{ "retry-after": "-5" }, null],
    [{ "retry-after": "soon" }, null],
  ])("the wait that a server asks for is read (%#)", async (headers, ms) => {
    expect((await failureFrom(refuse(429, "wait", headers))).retryAfterMs).toBe(ms);
  });

  test.each([
    '{"error":"no such model"}',
    '{"message":"no such model"}',
    '[{"error":{"message":"no such model"}}]',
    "no such model",
  ])("the cause is found in %s", async (text) => {
    expect((await failureFrom(body(400, "application/json", text))).message).toMatch(/: no such model$/);
  });

  test("a message is one short line, without the key or terminal escapes", async () => {
    const { message } = await failureFrom(refuse(401, `bad key ${KEY}\n\x1b[2J${"😀".repeat(900)}`));
    expect(message).toMatch(/bad key \[key hidden]\** \[2J/);
    expect(message.length).toBeLessThanOrEqual(500);
    expect(message.isWellFormed()).toBe(true);
  });

  test("an error body that never ends, or never comes, does not hold the attempt", async () => {
    const endless = raw((response) => flood(response.writeHead(502), "x".repeat(10_000)));
    const stuck = raw((response) => response.writeHead(401).flushHeaders());
    expect((await failureFrom(endless)).kind).toBe("server");
    expect((await failureFrom(stuck)).kind).toBe("auth");
  });

  test.each([
    ["text/html", "<html>Welcome</html>"],
    ["application/json", '{"choices":[]}'],
    ["text/plain", "Ollama is running"],
  ])("a 200 of %s points at the base URL", async (type, text) => {
    const failure = await failureFrom(body(200, type, text));
    expect(failure.kind).toBe("rejected");
    expect(failure.message).toMatch(/not answer with an event stream.*OPENAI_BASE_URL/);
  });

  test("an event stream under the wrong content type is still read", async () => {
    const chat = await talk(MODELS.chat, [
      body(200, "text/plain", sse(chatChunk({ content: "hi" }, "stop"))),
    ]);
    expect((await chat.round()).parts).toEqual([{ type: "text", text: "hi" }]);
  });

  test("a server that is not running is named, without the URL's secrets", async () => {
    const server = await serve([]);
    await server.close();
    const url = `${server.env.OPENAI_BASE_URL.replace("//", "//me:hunter2@")}?token=hunter2`;
    const failure = failureOf(await connect(MODELS.chat, { OPENAI_BASE_URL: url }).send());
    expect(failure).toMatchObject({ kind: "connection", status: null });
    expect(failure.message).toContain(server.env.OPENAI_BASE_URL);
    expect(failure.message).not.toContain("hunter2");
  });
});

describe.each(ALL_MODELS)("a broken stream from %s", (model) => {
  test("an error event inside HTTP 200 discards the attempt", async () => {
    const failure = await failureFrom(errorAfter(call("read_file")), model);
    expect(failure).toMatchObject({ kind: "stream", status: 200 });
    expect(failure.message).toContain("something broke");
  });

  test("a clean close with no terminal event is not a reply, though its call is whole", async () => {
    expect((await failureFrom(cutShort(call("read_file")), model)).kind).toBe("stream");
  });

  test("an empty stream and a malformed event are stream failures", async () => {
    expect((await failureFrom(events(), model)).kind).toBe("stream");
    expect((await failureFrom(events('{"half'), model)).message).toContain('malformed event: {"half');
    expect((await failureFrom(events("null"), model)).kind).toBe("stream");
  });

  test("a connection lost in mid-reply is a connection failure", async () => {
    const lost = raw((response, request) =>
      response.write(sse(...streamOf(say("hi"), request).content), () => response.destroy()),
    );
    expect((await failureFrom(lost, model)).kind).toBe("connection");
  });

  test("256 calls are a reply and 257 are too many", async () => {
    const calls = (count: number) => together(...Array.from({ length: count }, () => call("read_file")));
    const chat = await talk(model, [calls(256), calls(257)]);
    expect(replyOf(await chat.send()).parts).toHaveLength(256);
    expect(failureOf(await chat.send()).kind).toBe("oversized");
  });
});

describe("spend and kind of a failed stream", () => {
  const billed = together(say("hi"), billing({ input_tokens: 900 }));

  test("usage seen before the failure is counted", async () => {
    const failed = {
      type: "response.failed",
      response: { error: { code: "server_error" }, usage: { input_tokens: 900 } },
    };
    const failures = [
      await failureFrom(cutShort(billed), MODELS.anthropic),
      await failureFrom(errorAfter(billed), MODELS.anthropic),
      await failureFrom(events(failed), MODELS.responses),
      await failureFrom(events({ choices: [], usage: { prompt_tokens: 900 } })),
    ];
    expect(failures.map(({ kind, usage }) => `${kind} ${usage.input_tokens}`)).toEqual(
      Array(4).fill("stream 900"),
    );
  });

  test.each([
    ["overloaded", MODELS.anthropic, { type: "error", error: { type: "overloaded_error" } }],
    ["quota", MODELS.responses, { type: "error", error: { code: "insufficient_quota" } }],
    [
      "rejected",
      MODELS.responses,
      { type: "response.failed", response: { error: { code: "invalid_prompt" } } },
    ],
    ["rate_limit", MODELS.chat, { error: { code: 429, message: "upstream" } }],
    ["stream", MODELS.chat, chatChunk({}, "error")],
  ])("an error event's code makes it %s", async (kind, model, event) => {
    expect((await failureFrom(events(event, "[DONE]"), model)).kind).toBe(kind);
  });
});

test.each([
  [
    "arguments",
    sse(chatChunk({ tool_calls: [{ index: 0, function: { arguments: "x".repeat(60_000) } }] })),
    /reply is longer/,
  ],
  ["event", "data: ".padEnd(1_000_000, "x"), /event is longer/],
  ["comments", `: ${"x".repeat(1_000_000)}\n\n`, /stream is longer/],
])("endless %s are cut off", async (_what, piece, message) => {
  const failure = await failureFrom(raw((response) => flood(response, piece)));
  expect(failure.kind).toBe("oversized");
  expect(failure.message).toMatch(message);
});
