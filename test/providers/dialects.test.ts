// Streams as particular servers write them.
import { describe, expect, test } from "vitest";
import { NO_USAGE } from "../../model/common/usage.ts";
import { chatChunk, MODELS, raw, sse } from "../support/strict-provider.ts";
import { bodyOf, callPart, events, headFor, replyOf, roundOf, talk, user } from "./client.ts";

async function replyFrom(model: string, ...list: (object | string)[]) {
  return replyOf(await (await talk(model, [events(...list)])).send());
}

const nextRequest = (model: string, parts) =>
  bodyOf(headFor(model), [user("hello"), ...roundOf(model, parts)]);

describe("Chat Completions", () => {
  const STOP = chatChunk({}, "stop");
  const piece = (ids: object, name: string | undefined, args: unknown) =>
    chatChunk({ tool_calls: [{ ...ids, function: { name, arguments: args } }] });
  const [A, B] = ['{"path":"a"}', '{"path":"b"}'];
  const [OPEN, REST_A, REST_B] = ['{"path":', '"a"}', '"b"}'];

  test.each([
    [
      "both at index 0",
      [
        piece({ index: 0, id: "x" }, "f", A),
        piece({ index: 0, id: "y" }, "f", OPEN),
        piece({ index: 0 }, undefined, REST_B),
      ],
    ],
    ["with no id", [piece({ index: 0 }, "f", A), piece({ index: 1 }, "f", B)]],
    [
      "with no index",
      [piece({ id: "x" }, "f", OPEN), piece({}, undefined, REST_A), piece({ id: "y" }, "f", B)],
    ],
    ["with neither", [piece({}, "f", A), piece({}, "f", B)]],
    ["with one id for both", [piece({ index: 0, id: "x" }, "f", A), piece({ index: 1, id: "x" }, "f", B)]],
    [
      "with arguments as objects",
      [piece({ index: 0, id: "x" }, "f", { path: "a" }), piece({ index: 1, id: "y" }, "f", { path: "b" })],
    ],
    [
      "interleaved",
      [
        piece({ index: 0, id: "x" }, "f", OPEN),
        piece({ index: 1, id: "y" }, "f", B),
        piece({ index: 0 }, undefined, REST_A),
      ],
    ],
    [
      "with the name repeated",
      [
        piece({ index: 0, id: "x" }, "f", OPEN),
        piece({ index: 0, id: "x" }, "f", REST_A),
        piece({ index: 0, id: "x" }, "f", ""),
        piece({ index: 1 }, "f", B),
      ],
    ],
    [
      "with a new id on each piece",
      [
        piece({ index: 0, id: "x" }, "f", OPEN),
        piece({ index: 0, id: "y" }, undefined, REST_A),
        piece({ index: 1 }, "f", B),
      ],
    ],
    [
      "with the name late",
      [piece({ index: 0, id: "x" }, undefined, ""), piece({ index: 0 }, "f", A), piece({ index: 1 }, "f", B)],
    ],
  ])("two calls %s are two calls, even under the finish reason stop", async (_how, pieces) => {
    expect((await replyFrom(MODELS.chat, ...pieces, STOP)).parts).toEqual([
      callPart("f", A),
      callPart("f", B),
    ]);
  });

  test("a repeated name with empty arguments does not start a second call", async () => {
    const { parts } = await replyFrom(
      MODELS.chat,
      piece({ index: 0 }, "f", A),
      piece({ index: 0 }, "f", ""),
      STOP,
    );
    expect(parts).toEqual([callPart("f", A)]);
  });

  test("[DONE] with no finish reason ends a reply, but a call with empty arguments is then dropped", async () => {
    const reply = await replyFrom(
      MODELS.chat,
      chatChunk({ content: "hi" }),
      piece({ index: 0 }, "f", ""),
      "[DONE]",
    );
    expect(reply).toMatchObject({ finish: "stop", parts: [{ type: "text", text: "hi" }] });
  });

  test("a byte order mark and a last event without its blank line are accepted", async () => {
    const text = `\uFEFF${sse(chatChunk({ content: "hi" }, "stop")).trimEnd()}`;
    const chat = await talk(MODELS.chat, [raw((response) => response.end(text))]);
    expect((await chat.round()).parts).toEqual([{ type: "text", text: "hi" }]);
  });

  test("a refusal is shown and named", async () => {
    const reply = await replyFrom(MODELS.chat, chatChunk({ refusal: "No." }), STOP);
    expect(reply).toMatchObject({ finish: "refusal", parts: [{ type: "text", text: "No." }] });
  });

  test.each([
    [
      "the latest wins",
      [
        { prompt_tokens: 5, completion_tokens: 1 },
        { prompt_tokens: 50, completion_tokens: 9 },
      ],
      { input_tokens: 50, output_tokens: 9 },
    ],
    [
      "a count left out stays",
      [{ prompt_tokens: 50, prompt_cache_hit_tokens: 20 }, { completion_tokens: 9 }],
      { input_tokens: 30, cache_read_tokens: 20, output_tokens: 9 },
    ],
    [
      "what is no count is ignored",
      [
        { prompt_tokens: -1, completion_tokens: 1.5 },
        { prompt_tokens: "7", completion_tokens: 1e300 },
      ],
      {},
    ],
    [
      "the cache is no larger than the prompt",
      [{ prompt_tokens: 5, prompt_tokens_details: { cached_tokens: 9 } }],
      { cache_read_tokens: 5 },
    ],
    [
      "thinking that is only in the total is output",
      [{ prompt_tokens: 5, completion_tokens: 2, total_tokens: 100 }],
      { input_tokens: 5, output_tokens: 95 },
    ],
  ])("usage: %s", async (_rule, reports, expected) => {
    const { usage } = await replyFrom(MODELS.chat, STOP, ...reports.map((usage) => ({ choices: [], usage })));
    expect(usage).toEqual({ ...NO_USAGE, ...expected });
  });

  test.each(["reasoning_content", "reasoning"])("%s goes back in the field it came in", async (field) => {
    const thoughts = [chatChunk({ [field]: "Let " }), chatChunk({ [field]: "me." })];
    const { parts } = await replyFrom(MODELS.chat, ...thoughts, chatChunk({ content: "hi" }), STOP);
    expect(parts[0]).toMatchObject({ type: "thinking", text: "Let me." });
    expect(nextRequest(MODELS.chat, parts).messages[2]).toEqual({
      role: "assistant",
      content: "hi",
      [field]: "Let me.",
    });
  });

  test("encrypted details go back on the message, and a thought signature on its own call", async () => {
    const reasoning_details = ["one", "two"].map((data) => ({ type: "reasoning.encrypted", data, index: 0 }));
    const extra_content = { google: { thought_signature: "c2ln" } };
    const calls = [piece({ id: "x" }, "f", A), piece({ id: "y", extra_content }, "f", B)];
    const { parts } = await replyFrom(MODELS.chat, chatChunk({ reasoning_details }), ...calls, STOP);
    const message = nextRequest(MODELS.chat, parts).messages[2];
    expect(message.reasoning_details).toEqual(reasoning_details);
    expect(message.tool_calls.map((call) => call.extra_content)).toEqual([undefined, extra_content]);
  });

  test("reasoning that the limit cut has nothing to send back", async () => {
    const { parts } = await replyFrom(MODELS.chat, chatChunk({ reasoning_content: "Let" }, "length"));
    expect(parts).toEqual([{ type: "thinking", text: "Let", opaque: null }]);
  });
});

describe("Anthropic Messages", () => {
  const block = (index: number, content_block: object, ...deltas: object[]) => [
    { type: "content_block_start", index, content_block },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
  const ending = (stop_reason: string, usage = {}) => [
    { type: "message_delta", delta: { stop_reason }, usage },
    { type: "message_stop" },
  ];

  test("a thinking block cut before its signature has nothing to send back", async () => {
    const cut = block(0, { type: "thinking" }, { type: "thinking_delta", thinking: "Let" });
    const { parts } = await replyFrom(MODELS.anthropic, ...cut, ...ending("max_tokens"));
    expect(parts).toEqual([{ type: "thinking", text: "Let", opaque: null }]);
  });

  test("redacted and hidden thinking go back in order, and unknown blocks are skipped", async () => {
    const { parts } = await replyFrom(
      MODELS.anthropic,
      ...block(0, { type: "redacted_thinking", data: "secret" }),
      ...block(1, { type: "thinking", thinking: "" }, { type: "signature_delta", signature: "c2ln" }),
      ...block(2, { type: "novelty" }, { type: "text_delta", text: "unseen" }),
      { type: "novel_event" },
      ...block(3, { type: "tool_use", name: "f", input: { path: "a" } }),
      ...ending("tool_use"),
    );
    expect(nextRequest(MODELS.anthropic, parts).messages[1].content).toEqual([
      { type: "redacted_thinking", data: "secret" },
      { type: "thinking", thinking: "", signature: "c2ln" },
      { type: "tool_use", id: expect.any(String), name: "f", input: { path: "a" } },
    ]);
  });

  test("usage in the last event replaces that in the first, unless it is no count", async () => {
    const start = {
      type: "message_start",
      message: { usage: { input_tokens: 5, output_tokens: 1, cache_read_input_tokens: 3 } },
    };
    const last = {
      input_tokens: 50,
      output_tokens: 9,
      cache_read_input_tokens: -1,
      cache_creation_input_tokens: "4",
    };
    const { usage } = await replyFrom(MODELS.anthropic, start, ...ending("end_turn", last));
    expect(usage).toEqual({ ...NO_USAGE, input_tokens: 50, output_tokens: 9, cache_read_tokens: 3 });
  });
});

describe("Responses", () => {
  const done = (output_index: number, item: object) => ({
    type: "response.output_item.done",
    output_index,
    item,
  });
  const completed = (output: object[] = []) => ({ type: "response.completed", response: { output } });
  const message = {
    type: "message",
    phase: "commentary",
    content: [{ type: "output_text", text: "Looking." }],
  };
  const invoked = { type: "function_call", name: "f", arguments: "{}" };

  test.each([
    ["item by item", [done(0, message), done(1, invoked), completed()]],
    ["only at the end", [completed([message, invoked])]],
  ])("items that come whole, %s, are read, and a message's phase goes back", async (_how, list) => {
    const { input } = nextRequest(MODELS.responses, (await replyFrom(MODELS.responses, ...list)).parts);
    expect(input.slice(1, 3)).toMatchObject([
      { role: "assistant", content: "Looking.", phase: "commentary" },
      invoked,
    ]);
  });

  test("reasoning without its encrypted content has nothing to send back", async () => {
    const reasoning = { type: "reasoning", id: "rs_1", summary: [{ text: "One." }, { text: "Two." }] };
    const { parts } = await replyFrom(MODELS.responses, done(0, reasoning), completed());
    expect(parts).toEqual([{ type: "thinking", text: "One.\n\nTwo.", opaque: null }]);
  });

  test("a refusal is shown and named", async () => {
    const refusal = { type: "message", content: [{ type: "refusal", refusal: "No." }] };
    const reply = await replyFrom(MODELS.responses, done(0, refusal), completed());
    expect(reply).toMatchObject({ finish: "refusal", parts: [{ type: "text", text: "No." }] });
  });
});
