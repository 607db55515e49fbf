import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { createEncoder, RENDERER_VERSION } from "../../engine/adapters/providers/renderer.ts";
import { MODELS, say } from "../support/strict-provider.ts";
import { ALL_MODELS, bodyOf, callPart, encode, headFor, roundOf, talk, user } from "./client.ts";

const rounds = (model: string, count: number) => [
  user("hello"),
  ...Array.from({ length: count }, (_, round) =>
    roundOf(model, [{ type: "text", text: "Reading." }, callPart("read_file", '{"path":"a"}')], round),
  ).flat(),
];

describe.each(ALL_MODELS)("%s", (model) => {
  test("asking for a tail changes nothing that follows", () => {
    const entries = [...rounds(model, 2), user("more"), user("and more")];
    const encoder = createEncoder(headFor(model));
    const appended = entries.map((entry) => {
      encoder.tail("a job runs");
      return encoder.append(entry);
    });
    expect([encoder.head, ...appended, encoder.tail(null)]).toEqual(encode(headFor(model), entries));
  });

  test("the tail is the same at any depth", () => {
    const tailAt = (depth: number) => encode(headFor(model), rounds(model, depth), "a job runs").at(-1);
    expect(tailAt(500)).toBe(tailAt(1));
  });

  test("a large number in arguments keeps its digits", () => {
    const entries = [user("hello"), ...roundOf(model, [callPart("f", '{"id":12345678901234567891}')])];
    expect(encode(headFor(model), entries)[2]).toContain("12345678901234567891");
  });
});

test("the renderer's bytes change only with its version", () => {
  const hashOf = (changes) => {
    const requests = ALL_MODELS.flatMap((model) =>
      encode(headFor(model, { thinking: "low", ...changes }), rounds(model, 2), "note"),
    );
    return createHash("sha256").update(requests.join("")).digest("hex").slice(0, 16);
  };
  expect(hashOf({ wire: undefined })).toBe("c520ba745d2bab7c");
  expect(`${RENDERER_VERSION} ${hashOf({})}`).toMatchInlineSnapshot(`"2 1bba33bf90a22e6c"`);
});

describe("Anthropic Messages", () => {
  test("breakpoints are on the system prompt and the last real block, ahead of the note", () => {
    const text = encode(headFor(MODELS.anthropic), rounds(MODELS.anthropic, 9), "a job runs").join("");
    const { system, messages } = JSON.parse(text);
    expect(text.match(/cache_control/g)).toHaveLength(2);
    expect(system[0].cache_control).toEqual({ type: "ephemeral" });
    expect(messages.at(-1).content).toEqual([
      expect.objectContaining({ type: "tool_result", cache_control: { type: "ephemeral" } }),
      { type: "text", text: "a job runs" },
    ]);
  });

  test("a failed call's result is marked", () => {
    const [assistant, { results }] = roundOf(MODELS.anthropic, [callPart("f", "{}")]);
    const failed = { role: "results", results: [{ ...results[0], isError: true }] };
    const { messages } = bodyOf(headFor(MODELS.anthropic), [user("hello"), assistant, failed]);
    expect(messages[2].content[0].is_error).toBe(true);
  });

  test.each([
    ["claude-sonnet-4-6", null, null, [32_000, undefined, undefined]],
    ["claude-sonnet-4-6", "high", null, [32_000, "adaptive", "high"]],
    ["claude-sonnet-4-6", 40_000, null, [48_192, 40_000, undefined]],
    ["claude-opus-4-7", 3000, null, [32_000, "adaptive", "low"]],
    ["claude-opus-4-20250514", "medium", null, [32_000, 8192, undefined]],
    ["claude-haiku-4-5", "high", 4000, [4000, 2000, undefined]],
    ["claude-haiku-4-5", 10, null, [32_000, 1024, undefined]],
    ["claude-haiku-4-5", "low", 1024, [1024, undefined, undefined]],
    ["claude-3-5-haiku-latest", "high", null, [8192, undefined, undefined]],
    ["an-alias", "low", null, [32_000, "adaptive", "low"]],
  ])("%s with thinking %s and a limit of %s", (name, thinking, maxOutputTokens, expected) => {
    const body = bodyOf(headFor(`anthropic/${name}`, { thinking, maxOutputTokens }), [user("hello")]);
    expect([
      body.max_tokens,
      body.thinking?.budget_tokens ?? body.thinking?.type,
      body.output_config?.effort,
    ]).toEqual(expected);
  });

  test.each([
    ["claude-opus-5-5", true],
    ["claude-opus-5", false],
  ])("%s is asked to drop thinking whose prefix changed: %s", async (name, asked) => {
    const chat = await talk(`anthropic/${name}`, [say("hi")]);
    await chat.round();
    const [{ raw, headers }] = chat.requests;
    expect([raw.includes("drop_block"), "anthropic-beta" in headers]).toEqual([asked, asked]);
  });
});

test.each([
  ["gpt-5", null, true, undefined],
  ["o3", 20_000, true, "high"],
  ["gpt-4.1", "high", false, undefined],
  ["gpt-5.2-chat-latest", "high", false, undefined],
  ["an-alias", null, false, undefined],
  ["an-alias", "low", true, "low"],
])(
  "openai/%s with thinking %s is asked only for reasoning that it has",
  (name, thinking, encrypted, effort) => {
    const body = bodyOf(headFor(`openai/${name}`, { thinking }), [user("hello")]);
    expect([body.store, "include" in body, body.reasoning?.effort]).toEqual([false, encrypted, effort]);
  },
);

describe("Chat Completions", () => {
  test("only what was set is sent, and a name keeps its slashes", () => {
    const body = bodyOf(headFor("compat/vendor/name"), [user("hello")]);
    expect(Object.keys(body)).toEqual(["model", "stream", "stream_options", "tools", "messages"]);
    expect(body.model).toBe("vendor/name");
  });

  test.each([
    ["qwen3", "max_tokens"],
    ["gpt-5", "max_completion_tokens"],
  ])("%s gets its limit as %s", (name, field) => {
    const body = bodyOf(headFor(`compat/${name}`, { maxOutputTokens: 99, thinking: 9000 }), [user("hello")]);
    expect(body).toMatchObject({ [field]: 99, reasoning_effort: "medium" });
  });

  test.each([
    ["compat/qwen3", ["tool", "user"]],
    ["compat/devstral", ["tool", "assistant", "user"]],
  ])("for %s a note after a result gives %j", (model, roles) => {
    const { messages } = bodyOf(headFor(model), rounds(model, 1), "a job runs");
    expect(messages.slice(3).map(({ role }) => role)).toEqual(roles);
  });
});
