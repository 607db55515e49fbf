import { describe, expect, test } from "vitest";
import { library, tool } from "../support/library.ts";
import { call, MODELS, type Reply, type Request, raw, refuse, say } from "../support/strict-provider.ts";
import { ALL_MODELS, events, failureOf, talk } from "./client.ts";

const json = (status: number, body: unknown) =>
  raw((response) =>
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body)),
  );

async function failureFrom(reply: Reply, model: string = MODELS.chat) {
  return failureOf(await (await talk(model, [reply])).send());
}

const TOO_LONG = "This model's maximum context length is 8192 tokens.";
const PER_MINUTE = "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 9000";

/** Each names a window of 8,192 tokens. */
const WITH_WINDOW = {
  Anthropic: [
    "prompt is too long: 9000 tokens > 8192 maximum",
    "input length and `max_tokens` exceed context limit: 7000 + 2000 > 8192, decrease input length",
  ],
  OpenAI: [
    `${TOO_LONG} However, your messages resulted in 9000 tokens.`,
    "Input tokens exceed the configured limit of 8,192 tokens. Your messages resulted in 9,000 tokens.",
  ],
  vLLM: [
    `${TOO_LONG} However, you requested 9000 tokens (7000 in the messages, 2000 in the completion).`,
    `${TOO_LONG} However, you requested 2000 output tokens and your prompt contains at least 6193 input tokens`,
    "'max_tokens' or 'max_completion_tokens' is too large: 2000. This model's maximum context length is 8192 tokens and your request has 7000 input tokens (2000 > 8192 - 7000).",
    "You passed 9000 input tokens and requested 0 output tokens. However, the model's context length is only 8192 tokens",
    "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
    "Input prompt (9000 tokens) is too long and exceeds limit of 8192",
    "Input length (9000) exceeds model's maximum context length (8192).",
  ],
  "llama.cpp": ["request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it"],
  xAI: ["This model's maximum prompt length is 8192 but the request contains 9000 tokens."],
  Cerebras: [
    "Please reduce the length of the messages or completion. Current length is 9000 while limit is 8192",
  ],
  Copilot: ["prompt token count of 9000 exceeds the limit of 8192"],
  Moonshot: ["Your request exceeded model token limit: 8192 (requested: 9000)"],
  SGLang: ["The input (9000 tokens) is longer than the model's context length (8192 tokens)."],
  TGI: ["Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8192."],
  Alibaba: ["Range of input length should be [1, 8192]"],
  OpenRouter: [
    "This endpoint's maximum context length is 8192 tokens. However, you requested about 9000 tokens (7000 of text input, 2000 in the output).",
  ],
  Ollama: ["The prompt is too long: 9000, model maximum context length: 8192"],
  "LM Studio": [
    "Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with context length of only 8192 tokens, which is not enough.",
    "Cannot truncate prompt with n_keep (9000) >= n_ctx (8192)",
    "Reached context length of 8192 tokens with model (arch: gpt-oss) that does not currently support mid-generation context overflow.",
  ],
  Gemini: [
    "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
    "The input token count exceeds the maximum number of tokens allowed 8192.",
  ],
  Mistral: [
    "Prompt contains 9000 tokens and 0 draft tokens, too large for model with 8192 maximum context length",
  ],
};

describe("a refusal is an overflow", () => {
  test.each(Object.entries(WITH_WINDOW))("as %s words it, with the window", async (_, wordings) => {
    for (const wording of wordings) {
      expect(await failureFrom(refuse(400, wording)), wording).toMatchObject({
        kind: "overflow",
        statedWindow: 8192,
      });
    }
  });

  const llama = {
    code: 500,
    type: "exceed_context_size_error",
    message: "no",
    n_prompt_tokens: 9000,
    n_ctx: 8192,
  };
  const wrapped = {
    code: 400,
    message: "Provider returned error",
    metadata: { raw: JSON.stringify({ error: TOO_LONG }) },
  };
  test.each([
    ["llama.cpp's fields", json(500, { error: llama })],
    ["llama.cpp's own stream field", raw((response) => response.end(`error: ${JSON.stringify(llama)}\n\n`))],
    ["a gateway's wrapping", json(400, { error: wrapped })],
    ["the top level", json(422, { object: "error", message: TOO_LONG })],
    ["a list", json(400, [{ error: { code: 400, message: TOO_LONG } }])],
    ["a 200 that is no stream", json(200, { error: TOO_LONG })],
    ["plain text", raw((response) => response.writeHead(400).end(TOO_LONG))],
  ])("with the window in %s", async (_, reply) => {
    expect(await failureFrom(reply)).toMatchObject({ kind: "overflow", statedWindow: 8192 });
  });

  test.each([
    json(413, {
      type: "error",
      error: { type: "request_too_large", message: "Request exceeds the maximum size" },
    }),
    raw((response) => response.writeHead(413).end("<h1>413 Request Entity Too Large</h1>")),
    refuse(400, "words that nobody has seen, and 9000", {}, "context_length_exceeded"),
    refuse(400, "Your input exceeds the context window of this model."),
    refuse(400, "prompt too long; exceeded max context length by 808 tokens"),
    refuse(500, "the input length exceeds the context length"),
    refuse(400, "the request exceeds the available context size, try increasing it"),
    refuse(400, "The number of tokens to keep from the initial prompt is greater than the context length"),
    refuse(400, "max_tokens must be at least 1, got -808."),
    refuse(400, "maximum context length is 0 tokens"),
    refuse(400, `maximum context length is ${"9".repeat(30)} tokens`),
  ])("with no window, where no number is one (%#)", async (reply) => {
    const failure = await failureFrom(reply);
    expect(failure.kind).toBe("overflow");
    expect(failure).not.toHaveProperty("statedWindow");
  });

  const error = { code: "context_length_exceeded", message: TOO_LONG };
  test.each([
    [
      MODELS.anthropic,
      { type: "error", error: { type: "invalid_request_error", message: WITH_WINDOW.Anthropic[0] } },
    ],
    [MODELS.responses, { type: "error", ...error }],
    [MODELS.responses, { type: "error", error }],
    [MODELS.responses, { type: "response.failed", response: { error } }],
    [MODELS.chat, { error: { message: TOO_LONG } }],
    [MODELS.chat, { choices: [{ error: { code: 400, message: TOO_LONG } }] }],
  ])("inside a 200 stream from %s (%#)", async (model, event) => {
    expect(await failureFrom(events(event), model)).toMatchObject({
      kind: "overflow",
      status: 200,
      statedWindow: 8192,
    });
  });
});

describe("a refusal is not an overflow", () => {
  test.each([
    ["rate_limit", refuse(429, PER_MINUTE)],
    ["rate_limit", refuse(429, TOO_LONG, {}, "context_length_exceeded")],
    ["rate_limit", events({ error: { code: "rate_limit_exceeded", message: TOO_LONG } })],
    ["quota", refuse(402, TOO_LONG)],
    ["rejected", refuse(413, PER_MINUTE)],
    ["rejected", refuse(413, "Request too large", {}, "rate_limit_exceeded")],
    [
      "rejected",
      refuse(400, "max_tokens: 90000 > 64000, which is the maximum allowed number of output tokens"),
    ],
    [
      "rejected",
      refuse(400, "max_tokens is too large: 32000. This model supports at most 16384 completion tokens."),
    ],
    ["rejected", refuse(400, "Invalid 'tools': array too long. Expected an array with maximum length 128")],
    ["rejected", refuse(400, `invalid message: ${"an echo of the request ".repeat(50)}${TOO_LONG}`)],
  ])("but %s (%#)", async (kind, reply) => {
    expect((await failureFrom(reply)).kind).toBe(kind);
  });

  test.each([
    "input length and `max_tokens` exceed context limit: 50 + 9000 > 8192",
    `${TOO_LONG} However, you requested 9050 tokens (50 in the messages, 9000 in the completion).`,
    `${TOO_LONG} However, you requested 8192 output tokens and your prompt contains 50 input tokens`,
    `'max_tokens' or 'max_completion_tokens' is too large: 9000. ${TOO_LONG}`,
  ])("if the output limit alone fills the window (%#)", async (wording) => {
    const failure = await failureFrom(refuse(400, wording));
    expect(failure.kind).toBe("rejected");
    expect(failure.message).toContain("maxOutputTokens");
  });
});

const WINDOW = 12_000;
const tokensIn = (request: Request) => Math.ceil(request.raw.length / 4);

function refusalOf(request: Request): Reply {
  if (request.format === "anthropic")
    return refuse(400, `prompt is too long: ${tokensIn(request)} tokens > ${WINDOW} maximum`);
  const message = `This model's maximum context length is ${WINDOW} tokens. However, your messages resulted in ${tokensIn(request)} tokens.`;
  if (request.format === "chat") return refuse(400, message);
  return events({
    type: "response.failed",
    response: { error: { code: "context_length_exceeded", message } },
  });
}

/** Each turn has ten rounds, whose outputs together are well over the window. */
async function crowded(model: string, compaction: unknown) {
  let rounds = 0;
  const it = await library((request) => {
    if (tokensIn(request) > WINDOW) return refusalOf(request);
    return ++rounds % 11 === 0 ? say("Done.") : call("wordy");
  });
  const tools = [tool("wordy", () => `${rounds} ${"word ".repeat(1600)}`)];
  const session = await it.create({ model, tools, settings: { contextWindow: 100_000, compaction } });
  return { ...it, session, tools };
}

describe.each(ALL_MODELS)("an overflow from %s", (model) => {
  test("teaches a window that holds for later rounds and after a resume", async () => {
    const it = await crowded(model, { strategy: "observation_masking" });
    expect(await it.session.run("the task")).toMatchObject({ status: "answered" });
    await it.session.close();
    const reopened = await it.engine.openSession("main", { tools: it.tools });
    expect(await reopened.run("more")).toMatchObject({ status: "answered" });

    const sizes = it.requests.map(tokensIn);
    expect(sizes).toHaveLength(23);
    expect(sizes.filter((tokens) => tokens > WINDOW)).toHaveLength(1);
    expect(it.data("context.overflowed")).toMatchObject([{ model, window: WINDOW }]);
    expect(it.data("provider.retrying")).toEqual([]);
    expect((await it.audit()).findings).toEqual([]);
  });

  test("ends the run at once if compaction is off, and names the fix", async () => {
    const it = await crowded(model, "off");
    const result = await it.session.run("the task");
    expect(result.status).toBe("failed");
    expect(JSON.stringify(result)).toMatch(/too long; if compaction is .+off.+ turn it on/);
    expect(it.requests.filter((request) => tokensIn(request) > WINDOW)).toEqual([it.requests.at(-1)]);
    expect((await it.audit()).findings).toEqual([]);
  });
});
