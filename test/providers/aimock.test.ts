// The three formats against a server that others wrote. It proxies and records only if told to.
import { LLMock } from "@copilotkit/aimock";
import { describe, expect, onTestFinished, test } from "vitest";
import { promptTokens } from "../../model/common/usage.ts";
import { ALL_MODELS, callPart, connect, failureOf } from "./client.ts";

async function mocked(model: string) {
  const mock = new LLMock({ host: "127.0.0.1", port: 0, chunkSize: 3, strict: true });
  await mock.start();
  onTestFinished(() => mock.stop());
  const env = {
    ANTHROPIC_BASE_URL: mock.url,
    ANTHROPIC_API_KEY: "key",
    OPENAI_BASE_URL: `${mock.url}/v1`,
    OPENAI_API_KEY: "key",
  };
  return { mock, ...connect(model, env, { thinking: "low" }) };
}

describe.each(ALL_MODELS)("%s", (model) => {
  test("a round of parallel calls, then an answer", async () => {
    const { mock, round, streamed } = await mocked(model);
    const toolCalls = ["a", "b"].map((path) => ({ name: "read_file", arguments: JSON.stringify({ path }) }));
    mock.on(
      { predicate: ({ messages }) => messages.at(-1).role === "tool" },
      { content: "Both say 你好 😀." },
    );
    mock.onMessage("hello", { reasoning: "Two files to read.", content: "Reading.", toolCalls });

    const { parts } = await round();
    expect(parts.filter(({ type }) => type !== "thinking")).toEqual([
      { type: "text", text: "Reading." },
      ...toolCalls.map((call) => callPart(call.name, call.arguments)),
    ]);
    expect(streamed("thinking")).toBe("Two files to read.");
    expect((await round()).parts.at(-1)).toEqual({ type: "text", text: "Both say 你好 😀." });

    const { messages } = mock.getLastRequest().body;
    const asked = messages.flatMap((message) => message.tool_calls ?? []).map(({ id }) => id);
    const answered = messages.filter(({ role }) => role === "tool").map((message) => message.tool_call_id);
    expect(new Set(asked).size).toBe(2);
    expect(answered).toEqual(asked);
  });

  test("usage and the output limit are read", async () => {
    const { mock, round } = await mocked(model);
    const usage = {
      input_tokens: 120,
      output_tokens: 7,
      prompt_tokens: 120,
      completion_tokens: 7,
      total_tokens: 127,
    };
    mock.onMessage("hello", { content: "Cut he", finishReason: "length", usage });
    const reply = await round();
    expect([reply.finish, promptTokens(reply.usage), reply.usage.output_tokens]).toEqual(["length", 120, 7]);
  });

  test("a rate limit comes with its wait", async () => {
    const { mock, send } = await mocked(model);
    mock.onMessage("hello", {
      status: 429,
      error: { message: "slow down", type: "rate_limit_error" },
      retryAfter: 3,
    });
    expect(failureOf(await send())).toMatchObject({ kind: "rate_limit", retryAfterMs: 3000 });
  });

  test("a truncated stream is a failure that may be retried", async () => {
    const { mock, send } = await mocked(model);
    mock.onMessage(
      "hello",
      { content: "A long answer in many pieces." },
      { truncateAfterChunks: 4, latency: 1 },
    );
    expect(failureOf(await send()).kind).toMatch(/^(connection|stream)$/);
  });
});
