// Extracts facts from the codes and message of a provider's error. model/turn/failure.ts classifies them.
import type { ErrorCause } from "../../../model/turn/failure.ts";
import type { OptionalPart } from "../../../model/turn/omission.ts";
import { parseJson } from "../../base/parse-json.ts";
import { asFields, asText, type Fields, isFields } from "./fields.ts";

/** Servers nest the error under "error", give a bare string there, or use the top level. */
export function errorIn(body: unknown): Fields {
  const outer = asFields(Array.isArray(body) ? body[0] : body);
  const { error, ...rest } = outer;
  if (typeof error !== "string") return asFields(error ?? outer);
  // Web frameworks put only the status's name there, and the cause in `message`.
  return { ...rest, message: [...new Set([error, asText(rest.message)])].filter(Boolean).join(": ") };
}

/** OpenRouter says only "Provider returned error", and passes on the real one as a text or an object. */
export function upstreamOf(error: Fields): Fields {
  const { raw } = asFields(error.metadata);
  const body = typeof raw === "string" ? parseJson(raw) : raw;
  const upstream = errorIn(body);
  if (asText(upstream.message) !== "") return upstream;
  return { ...upstream, message: isFields(raw) ? JSON.stringify(raw) : asText(raw) };
}

/** The error's message, with the upstream error if a gateway passed one on. */
export function errorText(error: Fields): string {
  const upstream = asText(upstreamOf(error).message);
  const source = asText(asFields(error.metadata).provider_name);
  return [asText(error.message), upstream && source, upstream].filter(Boolean).join(": ");
}

/** In order of priority, since an error may have a precise code beside a vague type. */
const CODE_PATTERNS: readonly [ErrorCause, RegExp][] = [
  [
    "quota",
    /^(insufficient_quota|quota_exceeded|exceeded_current_quota_error|credit_balance_exhausted|budget_exceeded|arrearage|billing_(error|denied|not_active|hard_limit_reached)|(\w+_)?(spend|usage)_limit_(exceeded|reached))$/i,
  ],
  ["policy", /^(invalid_prompt|content_filter|data_inspection_failed|\w+_policy|\w*policy_violation)$/],
  ["bad_call", /^(tool_use_failed|output_parse_failed)$/], // Groq
  ["rate_limit", /^rate_limit_(error|exceeded)$/],
  ["overloaded", /^(overloaded_error|server_is_overloaded)$/],
  ["auth", /^(authentication|permission)_error$/],
  ["invalid", /^(invalid_request_error|not_found_error|data_residency_mismatch|\w*image\w*)$/],
];

/** For causes that some providers report without a code. "Quota" alone is not enough: Gemini uses it for rate limits. */
const MESSAGE_PATTERNS: readonly [ErrorCause, RegExp][] = [
  ["quota", /credit balance is too low|reached your specified (workspace )?API usage limits/i], // Anthropic
  ["quota", /insufficient (account )?(balance|credits|funds)|used all available credits/i], // DeepSeek, Z.ai, xAI
  ["quota", /(exceeded|reached) (its|your) (monthly )?spend(ing)? (cap|limit)|credits are depleted/i], // Gemini
  ["quota", /\bKey limit exceeded \(\w+ limit\)|budget has been exceeded/i], // OpenRouter, LiteLLM
  ["policy", /blocked by content filtering policy|violat\w+ (our|the) usage polic/i], // Anthropic, OpenAI
  ["policy", /requires moderation.* flagged/is], // OpenRouter
  ["bad_call", /^error parsing tool call/i], // Ollama
  // llama.cpp gives these as a 500.
  [
    "unsupported",
    /^\w+ param requires --jinja|^image input is not supported|^[\s-]*While executing \w+ at line/,
  ],
];

/** llama.cpp could not parse the model's output. In a 400, the same message is about the request. */
const UNPARSED_OUTPUT = /^Failed to parse input at pos|^The model produced output that does not match/;

const REJECTED_PART_PATTERNS: readonly [OptionalPart, RegExp][] = [
  ["message_order", /roles must alternate|role 'user' after role 'tool'/i], // Mistral's templates and API
  ["summaries", /reasoning\.summary|reasoning summaries/i],
  [
    "thinking",
    /signature.{0,20}thinking|thinking.{0,40}signature|thought.?signature|encrypted.content|redacted_thinking|item .{0,80}\brs_|'reasoning(_content|_details)?' is unsupported/i,
  ],
  // Not in a model's name, such as "llama-3.2-vision".
  ["images", /(?<![a-z]|\d[a-z]?-|\d)(images?|vision|multi-?modal)(?![a-z])/i],
];

/** The cause comes first. What follows may be an echo of the request, which can say anything. */
const MAX_SCAN_CHARACTERS = 400;

function codesOf(error: Fields): string[] {
  return [error, upstreamOf(error)].flatMap(({ code, type, details }) =>
    [code, type, asFields(details).error_code].map((text) => asText(text).slice(0, MAX_SCAN_CHARACTERS)),
  );
}

export function causeIn(error: Fields): ErrorCause {
  const [codes, message] = [codesOf(error), errorText(error).slice(0, MAX_SCAN_CHARACTERS)];
  const [coded = "unstated"] =
    CODE_PATTERNS.find(([, pattern]) => codes.some((code) => pattern.test(code))) ?? [];
  if (coded === "quota" || coded === "policy" || coded === "bad_call") return coded;
  if (error.type === "server_error" && UNPARSED_OUTPUT.test(message)) return "bad_call";
  return MESSAGE_PATTERNS.find(([, pattern]) => pattern.test(message))?.[0] ?? coded;
}

/** The part of the request that the error objects to, if the session can continue without it. */
export function rejectedPartIn(error: Fields): OptionalPart | undefined {
  // llama.cpp pads a template's error with spaces.
  const message = errorText(error).replace(/\s+/g, " ").slice(0, MAX_SCAN_CHARACTERS);
  const searched = [...codesOf(error), asText(error.param), message].join(" ");
  return REJECTED_PART_PATTERNS.find(([, pattern]) => pattern.test(searched))?.[0];
}
