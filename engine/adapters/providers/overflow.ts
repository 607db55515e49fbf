// How servers say that a request is too long for the model, and which of their numbers is the window.
import { upstreamOf } from "./error-body.ts";
import { asCount, asText, type Fields } from "./fields.ts";

const CODES: ReadonlySet<unknown> = new Set([
  "context_length_exceeded", // OpenAI
  "exceed_context_size_error", // llama.cpp
  "request_too_large", // Anthropic
]);

/** A group captures the window. Those that have one come first, as the first match is taken. */
const MESSAGE_PATTERNS: readonly RegExp[] = [
  /prompt is too long: \d+ tokens > (\d+) maximum/i, // Anthropic
  /exceed context limit: \d+ \+ \d+ > (\d+)/i,
  /maximum context length(?: is| of|:) (\d+)/i, // OpenAI, vLLM, OpenRouter, Ollama
  /input tokens exceed the configured limit of (\d+)/i, // OpenAI
  /context length (?:is|of) only (\d+)/i, // vLLM, LM Studio
  /longer than the maximum model length of (\d+)/i, // vLLM
  /is too long and exceeds limit of (\d+)/i,
  /exceeds model's maximum context length \((\d+)/i,
  /exceeds the available context size \((\d+)/i, // llama.cpp
  /n_keep\W+\d+\W*>= n_ctx\W+(\d+)/i, // LM Studio
  /reached context length of (\d+)/i,
  /input token count (?:\(\d+\) )?exceeds the maximum number of tokens allowed(?: \(?(\d+))?/i, // Gemini
  /too large for model with (\d+) maximum context length/i, // Mistral
  /maximum prompt length is (\d+)/i, // xAI
  /current length is \d+ while limit is (\d+)/i, // Cerebras
  /prompt token count of \d+ exceeds the limit of (\d+)/i, // GitHub Copilot
  /exceeded model token limit: (\d+)/i, // Moonshot
  /longer than the model's context length \((\d+)/i, // SGLang, Together
  /input length .{0,20}exceeds the maximum allowed (?:input )?length (?:of |\()(\d+)/i, // SGLang, Poolside
  /`inputs` tokens \+ `max_new_tokens` must be <= (\d+)/i, // Text Generation Inference
  /range of input length should be \[1, (\d+)\]/i, // Alibaba
  /but the configured context size is (\d+)/i,

  /(?:prompt|input) (?:is )?too long/i, // Anthropic, Bedrock, Ollama
  /(?:input|prompt|request) (?:length |size )?exceeds (?:the )?(?:model )?context (?:window|length)/i, // OpenAI, Ollama
  /exceeds the available context size/i, // llama.cpp
  /initial prompt is greater than the context length/i, // LM Studio
  /max_tokens must be at least 1, got -\d/i, // vLLM, when the prompt leaves no room for the reply
  /reduce the length of the (?:messages|input|prompt)/i, // Groq
  /context window exceeds limit/i, // MiniMax
  /prompt exceeds max length/i, // Z.ai
  /context[_ ](?:length|window|size)[_ ](?:has been )?exceeded|ContextWindowExceeded/i, // llama.cpp, LiteLLM
];

/** Where a refusal counts the output limit against the window, a group captures that limit. */
const OUTPUT_LIMITS: readonly RegExp[] = [
  /exceed context limit: \d+ \+ (\d+)/i,
  /(\d+) (?:in|for) the (?:completion|output)/i,
  /requested (\d+) output tokens/i,
  /tokens'? is too large: (\d+)/i,
];

const RATE_LIMIT = /rate.?limit|tokens per (?:min|hour|day)/i;

/** The cause comes first. What follows may be an echo of the request, which can say anything. */
const MAX_SCAN_CHARACTERS = 1000;

type Overflow =
  | { of: "input"; window: number | undefined }
  /** The output limit alone fills the window, so no shorter conversation would help. */
  | { of: "output" };

function normalizedMessage(error: Fields): string {
  return [error.message, upstreamOf(error).message]
    .map((text) => asText(text).slice(0, MAX_SCAN_CHARACTERS))
    .join("\n")
    .replace(/(?<=\d),(?=\d{3}\b)/g, "");
}

function firstMatch(patterns: readonly RegExp[], message: string): RegExpExecArray | undefined {
  return patterns.map((pattern) => pattern.exec(message)).find((found) => found !== null);
}

/** What was too long, or null if the error is about something else. */
export function overflowIn(status: number | null, error: Fields): Overflow | null {
  const message = normalizedMessage(error);
  const hasOverflowCode = [error, upstreamOf(error)].some(
    ({ code, type }) => CODES.has(code) || CODES.has(type),
  );
  if (!hasOverflowCode && RATE_LIMIT.test(`${asText(error.code)} ${message}`)) return null;
  const matched = firstMatch(MESSAGE_PATTERNS, message);
  if (!hasOverflowCode && status !== 413 && matched === undefined) return null;

  const window = asCount(error.n_ctx) || asCount(Number(matched?.[1])) || undefined;
  const output = Number(firstMatch(OUTPUT_LIMITS, message)?.[1] ?? 0);
  return window !== undefined && output >= window ? { of: "output" } : { of: "input", window };
}
