// What real servers send and demand, beyond their wire formats.
import { describe, expect, test } from "vitest";
import { assumedModelFor, contextWindowOf, listedCostOf } from "../../engine/adapters/providers/catalog.ts";
import { wireFor } from "../../engine/adapters/providers/index.ts";
import { countTruncatedCalls, isCallAsText } from "../../engine/adapters/providers/malformed-calls.ts";
import { portableSpec } from "../../engine/adapters/providers/schemas.ts";
import { isTextTooDeep } from "../../engine/base/nesting.ts";
import { NO_USAGE } from "../../model/common/usage.ts";
import { call, chatChunk, MODELS, raw, say } from "../support/strict-provider.ts";
import { bodyOf, callPart, events, failureOf, headFor, replyOf, roundOf, talk, user } from "./client.ts";

const chat = (deltas: object[], reason = "stop") =>
  events(...deltas.map((delta) => chatChunk(delta)), chatChunk({}, reason), "[DONE]");
const outcomeOf = async (reply, model: string = MODELS.chat) => (await talk(model, [reply])).send();
const ask = (model: string, changes = {}) => bodyOf(headFor(model, changes), [user("hello")]);

function refusal(status: number, error: object, headers = {}) {
  return raw((response) => {
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(JSON.stringify({ error }));
  });
}

describe("requests", () => {
  test("Claude through OpenRouter gets cache marks, and a local server gets none", () => {
    const mark = { type: "ephemeral" };
    expect(ask("compat/anthropic/claude-sonnet-4.6")).toMatchObject({
      cache_control: mark,
      messages: [{ content: [{ text: "Be brief.", cache_control: mark }] }, { content: "hello" }],
    });
    expect(JSON.stringify(ask(MODELS.chat))).not.toContain("cache");
  });

  test("OpenAI gets the cache key in both formats, and a host says which service it is", () => {
    expect(ask(MODELS.responses).prompt_cache_key).toBe("key");
    const wire = wireFor(["compat/gpt-5"], { OPENAI_BASE_URL: "https://api.openai.com/v1" });
    expect(ask("compat/gpt-5", { wire }).prompt_cache_key).toBe(wire.cache_key);
  });

  test("the journaled setup chooses the format, whatever the prefix", () => {
    const wire = { renderer: 2, cache_key: "key", models: { "corp/big": { format: "anthropic" } } };
    expect(bodyOf({ ...headFor(MODELS.chat), model: "corp/big", wire }, [user("hello")])).toMatchObject({
      model: "big",
      max_tokens: 32_000,
    });
  });

  test("a failed result's image follows the results", async () => {
    const it = await talk(MODELS.anthropic, [say("seen")]);
    const [reply, { results }] = roundOf(MODELS.anthropic, [callPart("f", "{}"), callPart("g", "{}")]);
    const images = [{ media_type: "image/png", base64: "AAAA" }];
    it.history.push(reply, {
      role: "results",
      results: [{ ...results[0], isError: true, images }, results[1]],
    });
    await it.round();
    expect(it.requests[0].userTexts.at(-1)).toBe("<data:image/png;base64,AAAA>");
  });

  test.each(["compat/deepseek-v4-pro", "compat/gemini-3-pro", "compat/mistral-large-latest"])(
    "%s takes over another model's calls",
    async (model) => {
      const it = await talk(model, [say("taken")]);
      it.history.push(...roundOf(MODELS.anthropic, [callPart("f", "{}")]));
      expect((await it.round()).finish).toBe("stop");
    },
  );

  test("a user's pattern that llama.cpp would refuse moves to the description, and an argument of that name stays", () => {
    const properties = {
      pattern: { type: "string", pattern: "a+" },
      id: { type: "string", pattern: "^[a-z]+$" },
    };
    const tools = [{ name: "find", description: "", parameters: { type: "object", properties } }];
    expect(ask(MODELS.chat, { tools }).tools[0].function.parameters.properties).toEqual({
      pattern: { type: "string", description: "It must match /a+/." },
      id: properties.id,
    });
    expect(ask(MODELS.anthropic, { tools }).tools[0].input_schema.properties).toEqual(properties);
  });

  test("a portable schema keeps every choice but null", () => {
    const properties = {
      a: { type: ["string", "null"], description: "A." },
      b: { type: "array", items: { type: ["string", "number"] } },
      c: { anyOf: [{ type: "object", propertyNames: { type: "string" } }, { type: "null" }] },
    };
    expect(
      portableSpec({ name: "", description: "", parameters: { properties } }).parameters.properties,
    ).toEqual({
      a: { type: "string", description: "A." },
      b: { type: "array", items: { anyOf: [{ type: "string" }, { type: "number" }] } },
      c: { type: "object" },
    });
  });

  test.each([
    ["anthropic/claude-opus-4-1", "max", { max_tokens: 32_000, thinking: { budget_tokens: 23_808 } }],
    ["anthropic/claude-haiku-4-5", "xhigh", { thinking: { budget_tokens: 32_768 } }],
    ["anthropic/claude-haiku-4-5", "none", { thinking: { type: "disabled" } }],
    ["anthropic/claude-sonnet-4-6", "xhigh", { output_config: { effort: "high" } }],
    ["anthropic/claude-opus-4-7", "xhigh", { max_tokens: 64_000, output_config: { effort: "xhigh" } }],
    ["anthropic/claude-opus-5", null, { thinking: { display: "summarized" } }],
    ["anthropic/claude-opus-5-5", "max", { output_config: { effort: "max" } }],
    ["anthropic/claude-opus-5-5", "none", { output_config: { effort: "low" } }],
    ["anthropic/claude-sonnet-5-5", "none", { thinking: { type: "between_tools" } }],
    ["openai/gpt-5", null, { reasoning: { summary: "auto" } }],
    ["openai/gpt-5", "none", { reasoning: { effort: "minimal" } }],
    ["openai/o3", "max", { reasoning: { effort: "high" } }],
    ["openai/gpt-5.1", "none", { reasoning: { effort: "none" } }],
    ["openai/gpt-5.2", "max", { reasoning: { effort: "xhigh" } }],
    ["openai/gpt-6-sol", "max", { reasoning: { effort: "max" } }],
    [MODELS.chat, "none", { reasoning_effort: "none" }],
  ])("%s with the effort %s", async (model, thinking, sent) => {
    const it = await talk(model, [say("fine")], { thinking });
    await it.round();
    expect(JSON.parse(it.requests[0].raw)).toMatchObject(sent);
  });
});

describe("replies", () => {
  test("thinking in tags is thinking, wherever the stream is split", async () => {
    const content = "\n<think>a < b</think>\n\nUse <think> tags.";
    for (const size of [1, 3, 100]) {
      const pieces = content.match(new RegExp(`.{1,${size}}`, "gs"));
      const it = await talk(MODELS.chat, [chat(pieces.map((piece) => ({ content: piece })))]);
      expect((await it.round()).parts).toMatchObject([
        { text: "a < b" },
        { type: "text", text: "Use <think> tags." },
      ]);
      expect(it.streamed("text")).toBe("Use <think> tags.");
    }
  });

  test.each([
    ["<think>never closed", [{ type: "thinking" }]],
    ["opened in the prompt\n</think>\n\n42", [{ type: "thinking" }, { type: "text", text: "42" }]],
    ["\n\n</think>\n\n42", [{ type: "text", text: "42" }]],
    ["It ends with:\n</think>\n\nThen comes the answer.", [{ type: "text" }]],
    ["This is the closing tag.\n\n</think>\n\nStrip it.", [{ type: "text" }]],
    ["The log has\n</think>\nand then the answer.", [{ type: "text" }]],
    ["~~~\nhm\n</think>\n\n42\n~~~", [{ type: "text" }]],
    ["<thi", [{ type: "text", text: "<thi" }]],
    ["It ends with:\n```\n</think>\n```", [{ type: "text" }]],
  ])("the content %j", async (content, parts) => {
    expect(replyOf(await outcomeOf(chat([{ content }]))).parts).toMatchObject(parts);
  });

  test.each([
    [{ index: 0 }, ["read_", "file"]],
    [{ index: 0, id: "a" }, ["read", "_", "file"]],
    [{ id: "a" }, ["read_", "read_file"]],
    [{ index: 0 }, [" read_file"]],
  ])("a name in pieces is one call (%#)", async (address, names) => {
    const pieces = [...names.map((name) => ({ name })), { arguments: "{}" }];
    const reply = chat(pieces.map((piece) => ({ tool_calls: [{ ...address, function: piece }] })));
    expect(replyOf(await outcomeOf(reply)).parts).toEqual([callPart("read_file", "{}")]);
  });

  const thought = { type: "thinking", thinking: [{ type: "text", text: "hm" }] };
  test.each([
    [{ reasoning_content: "" }, { reasoning_content: "" }],
    [{ content: [thought] }, { content: [thought] }],
  ])("%j goes back", async (delta, message) => {
    const calls = { tool_calls: [{ index: 0, function: { name: "f", arguments: "{}" } }] };
    const it = await talk(MODELS.chat, [chat([delta, calls]), call("f")]);
    await it.round();
    await it.round();
    expect(JSON.parse(it.requests[1].raw).messages[2]).toMatchObject(message);
  });

  test("reasoning that is encrypted only at the end is kept, and the whole text beats its deltas", async () => {
    const reasoning = { type: "reasoning", summary: [] };
    const message = { type: "message", content: [{ text: "one two three" }] };
    const reply = events(
      { type: "response.output_item.done", output_index: 0, item: reasoning },
      { type: "response.output_item.added", output_index: 1, item: { type: "message" } },
      { type: "response.output_text.delta", output_index: 1, delta: "one three" },
      { type: "response.output_item.done", output_index: 1, item: message },
      {
        type: "response.completed",
        response: { output: [{ ...reasoning, encrypted_content: "late" }, message] },
      },
    );
    expect(replyOf(await outcomeOf(reply, MODELS.responses)).parts).toMatchObject([
      { opaque: expect.stringContaining("late") },
      { text: "one two three" },
    ]);
  });

  test("a call that only the whole response holds is not lost behind the streamed text", async () => {
    const message = { type: "message", content: [{ text: "I will run it." }] };
    const output = [message, { type: "function_call", name: "f", arguments: "{}" }];
    const reply = events(
      { type: "response.output_item.done", output_index: 0, item: message },
      { type: "response.completed", response: { output } },
    );
    expect(replyOf(await outcomeOf(reply, MODELS.responses)).parts).toEqual([
      { type: "text", text: "I will run it." },
      callPart("f", "{}"),
    ]);
  });

  test("arguments that come as a very deep object arrive as a text that is too deep", async () => {
    const deep = `${'{"a":'.repeat(10_000)}1${"}".repeat(10_000)}`;
    const chunk = JSON.stringify(
      chatChunk({ tool_calls: [{ function: { name: "f", arguments: "X" } }] }, "stop"),
    );
    const { parts } = replyOf(await outcomeOf(events(chunk.replace('"X"', deep))));
    expect(isTextTooDeep(parts[0].arguments)).toBe(true);
  });

  test("a message that is whole in its first event is read", async () => {
    const message = { content: [{ type: "tool_use", name: "f", input: { a: 1 } }], stop_reason: "tool_use" };
    const reply = events({ type: "message_start", message }, { type: "message_stop" });
    expect(replyOf(await outcomeOf(reply, MODELS.anthropic)).parts).toEqual([callPart("f", '{"a":1}')]);
  });

  test.each([
    ["network_error", "stream"],
    ["something_new", "unknown"],
    ["SAFETY", "refusal"],
    ["function_call_filter: MALFORMED_FUNCTION_CALL", "bad_call"],
    ["eos", "stop"],
    ["endTurn", "stop"],
    ["normal", "stop"],
    ["content-filter", "refusal"],
    ["tool_calls", "bad_call"],
  ])("the finish reason %s is %s", async (reason, read) => {
    const outcome = await outcomeOf(chat([{ content: "half" }], reason));
    expect(outcome.finish ?? outcome.failure.kind).toBe(read);
  });

  test.each([
    ["null", "stop", "stop"],
    ["length", "stop", "length"],
    ["length", "content_filter", "refusal"],
    ["length", "network_error", "stream"],
  ])("the reason %s and then %s is %s", async (first, second, read) => {
    const outcome = await outcomeOf(
      events(chatChunk({ content: "one" }, first), chatChunk({}, second), "[DONE]"),
    );
    expect(outcome.finish ?? outcome.failure.kind).toBe(read);
  });

  test("a call may follow the finish that announces it", async () => {
    const calls = { tool_calls: [{ index: 0, function: { name: "f", arguments: "{}" } }] };
    const outcome = await outcomeOf(events(chatChunk({}, "tool_calls"), chatChunk(calls), "[DONE]"));
    expect(outcome).toMatchObject({ finish: "stop", parts: [callPart("f", "{}")] });
  });

  test("Anthropic's stop for a call that never came is not an answer", async () => {
    const message = { content: [{ type: "text", text: "I will run it." }], stop_reason: "tool_use" };
    const reply = events({ type: "message_start", message }, { type: "message_stop" });
    expect((await outcomeOf(reply, MODELS.anthropic)).finish).toBe("bad_call");
  });

  test.each([MODELS.anthropic, MODELS.responses])(
    "thinking in tags is thinking for %s too",
    async (model) => {
      const it = await talk(model, [say("<think>hm</think>\n42"), say("Use <think>hm</think>.")]);
      expect((await it.round()).parts.filter(({ text }) => text !== "")).toMatchObject([
        { type: "thinking", text: "hm" },
        { type: "text", text: "42" },
      ]);
      it.history.push(user("again"));
      expect((await it.round()).parts.at(-1).text).toBe("Use <think>hm</think>.");
    },
  );

  test.each([
    ['{"content": "function f() {}', 1],
    ['{"edits": [{"old": "a \\" ]"}', 1],
    ['{"content": "}"}', 0],
    ['{"size": "5" disk"}', 0],
  ])("under an ordinary stop, the arguments %s are %i cut calls", (text, cut) => {
    expect(countTruncatedCalls([callPart("f", text)], "stop")).toBe(cut);
  });

  test.each([
    ['```xml\n<tool_call>{"name": "bash"}</tool_call>\n```', true],
    ['<tools>\n{"name": "bash", "arguments": {}}\n</tools>', true],
    ['Looking.\n<tool_call>{"name": "made_up"}</tool_call>', true],
    ['<tool_call>{"name": "made_up"}</tool_call> There.', true],
    ['Looking.\n<tool_call>{"name": "bash"}</tool_call>\nThat should do it.', true],
    ['Qwen writes:\n<tool_call>{"name": "get_weather"}</tool_call>\nThe server parses that.', false],
    ['The format is <tool_call>{"name": "f"}</tool_call>', false],
    ['The log says:\n> <tool_call>{"name": "bash"}</tool_call>', false],
    ['So:\n~~~\n<tool_call>{"name": "bash"}</tool_call>\n~~~', false],
    ['Looking.\n<tool_call>\n{"name": "bash", "arguments": {}}\n</tool_call>', true],
    ['I will look. <tool_call>{"name": "bash"}</tool_call>', true],
    ["<function=bash>\n<parameter=command>ls</parameter>", true],
    ["<tool_call>bash<arg_key>command</arg_key>", true],
    ['[TOOL_CALLS]bash[ARGS]{"command": "ls"}', true],
    ['```json\n{"name": "bash", "parameters": {"command": "ls"}}\n```', true],
    ['{"name": "Ada", "arguments": []}', false],
    ['Qwen writes:\n```\n<tool_call>{"name": "bash"}</tool_call>\n```', false],
    ["The parser looks for <tool_call>{…}</tool_call> in the text.", false],
  ])("%j is a call as text: %s", (text, isCall) => {
    expect(isCallAsText(text, (name) => name === "bash")).toBe(isCall);
  });
});

describe("errors", () => {
  const invalid = "invalid_request_error";
  test.each([
    ["quota", refusal(400, { type: invalid, message: "Your credit balance is too low to access the API." })],
    ["quota", refusal(400, { type: invalid, message: "You have reached your specified API usage limits." })],
    [
      "quota",
      refusal(429, { type: "rate_limit_error", details: { error_code: "enforced_spend_limit_reached" } }),
    ],
    ["quota", refusal(429, { code: "project_spend_limit_exceeded" })],
    ["quota", refusal(429, { code: "SPEND_LIMIT_EXCEEDED" })],
    ["quota", refusal(403, { code: 403, message: "Key limit exceeded (total limit)" })],
    ["quota", refusal(400, { code: "Arrearage", message: "Access denied" })],
    ["quota", refusal(429, { message: "Budget has been exceeded! Current cost: 52.9, Max budget: 50.0" })],
    [
      "overflow",
      refusal(400, {
        message: "Input length (17778 tokens) exceeds the maximum allowed length (11052 tokens)",
      }),
    ],
    [
      "overflow",
      refusal(400, { message: "Input length 9000 exceeds the maximum allowed input length of 8000" }),
    ],
    ["overflow", events({ error: "Bad Request", message: "prompt is too long" })],
    ["rate_limit", refusal(429, { message: "You exceeded your current quota, please check your plan" })],
    ["rejected", events({ error: { code: "cyber_policy", message: "Flagged." } })],
    ["rejected", refusal(403, { message: 'This model requires moderation. Your input was flagged for "x"' })],
    ["overflow", refusal(400, { message: "Please reduce the length of the messages or completion." })],
  ])("%s (%#)", async (kind, reply) => {
    expect(failureOf(await outcomeOf(reply)).kind).toBe(kind);
  });

  test("a gateway's error shows its real cause and the request's id", async () => {
    const metadata = { provider_name: "Maker", raw: JSON.stringify({ error: { message: "No such tool." } }) };
    const reply = refusal(400, { message: "Provider returned error", metadata }, { "x-request-id": "req_1" });
    expect(failureOf(await outcomeOf(reply)).message).toMatch(
      /\[request req_1\]: Provider returned error: Maker: No such tool\.$/,
    );
  });

  test.each([
    ["thinking", 400, "messages.1.content.0: Invalid `signature` in `thinking` block"],
    ["thinking", 400, "The encrypted content gAAA could not be verified."],
    ["thinking", 400, "Corrupted thought signature."],
    ["images", 400, "Could not process image"],
    ["images", 400, "unknown variant `image_url`, expected `text`"],
    ["images", 500, "image input is not supported"],
    ["summaries", 400, "Your organization must be verified to generate reasoning summaries."],
    ["message_order", 400, "Unexpected role 'user' after role 'tool'"],
    [undefined, 500, "error loading llama3.2-vision"],
    [undefined, 404, "No endpoints found for llama-3.2-11b-vision-instruct"],
    [undefined, 400, "Unknown revision of the model"],
  ])("%s is blamed by %i %s", async (part, status, message) => {
    expect(failureOf(await outcomeOf(refusal(status, { message }))).blamed).toBe(part);
  });

  test("what llama.cpp cannot parse is the model's reply as a 500, and the request's fault as a 400", async () => {
    const message = "Failed to parse input at pos 18: Hello";
    expect(await outcomeOf(refusal(500, { message, type: "server_error" }))).toMatchObject({
      finish: "bad_call",
    });
    expect(failureOf(await outcomeOf(refusal(400, { message, type: "invalid_request_error" }))).kind).toBe(
      "rejected",
    );
  });
});

test.each([
  ["anthropic/claude-opus-4-9", "claude-opus-4-8"],
  ["anthropic/claude-sonnet-4-7-20270101", "claude-sonnet-4-6"],
  ["compat/anthropic/claude-haiku-4.6", "claude-haiku-4-5"],
  ["openai/gpt-5.49-mini", "gpt-5.4-mini"],
])("%s gets the window and price of %s", (model, relative) => {
  const listed = `${relative.startsWith("gpt") ? "openai" : "anthropic"}/${relative}`;
  const facts = (name: string) => [
    contextWindowOf(name),
    listedCostOf(name, { ...NO_USAGE, input_tokens: 1000 }, new Date()),
  ];
  expect([assumedModelFor(model), assumedModelFor(listed)]).toEqual([relative, undefined]);
  expect(facts(model)).toEqual(facts(listed));
});
