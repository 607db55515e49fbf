// What the outcome of the test request says about a model and its server.
import { promptTokens, type Usage } from "../../../model/common/usage.ts";
import { sanitizeMessage } from "../../adapters/providers/failures.ts";
import { isFields } from "../../adapters/providers/fields.ts";
import { countTruncatedCalls, isCallAsText } from "../../adapters/providers/malformed-calls.ts";
import { parseJson } from "../../base/parse-json.ts";
import { clip, counted } from "../../base/text.ts";
import type { AttemptOutcome, RequestHead } from "../../core/provider.ts";
import { broken, type CheckResult, note, ok } from "./result.ts";

type Reply = Extract<AttemptOutcome, { kind: "reply" }>;
type Hide = (text: string) => string;
type Failure = Extract<AttemptOutcome, { kind: "failure" }>;

/** Each is at least one token, so the prompt does not fit the 4,096 tokens that Ollama may give by default. */
export const PADDING_WORDS = 4200;
/** No server truncates a prompt to less, so a smaller token count cannot be trusted. */
const SMALLEST_CUT = 1000;

const ENABLE_TOOLS =
  "use a model and a chat template that support tools, and turn on the server's parser (llama.cpp: --jinja; vLLM: --enable-auto-tool-choice and --tool-call-parser)";
const WIDEN_CONTEXT =
  "give the server a context of 32,768 tokens or more (llama.cpp: --ctx-size; Ollama: OLLAMA_CONTEXT_LENGTH; vLLM: --max-model-len), and set contextWindow to it";
const CHECK_ADDRESS = "check the base URL, which usually ends in /v1, and that the server runs";

/** Servers have no common error code for these, so their messages are matched. The first match counts. */
const REFUSALS: readonly [RegExp, cause: string, fix: string][] = [
  [
    /(not|n't) support\w* (tool|function)|(tools?|function)( use| call\w*)? (is |are )?(not |un)(supported|enabled)|support tool use|--jinja|enable-auto-tool-choice/i,
    "tool calling is not available",
    ENABLE_TOOLS,
  ],
  [
    /schema|grammar|pattern|function_?declarations|tools[.[]\d/i,
    "a tool's schema is refused",
    "update the server; if the tool is your own, simplify its schema",
  ],
  [
    /\b(unknown|invalid|no such|not a valid) model|\b(model|deployment)\b.{0,200}(not.found|not exist)|: model: /i,
    "the server does not know the model",
    "correct the model's name, or load the model on the server",
  ],
  [/template|jinja|While executing \w+ at line/i, "the chat template refuses the request", ENABLE_TOOLS],
];

function causeOf({ failure, status, message, statedWindow }: Failure): [cause: string, fix: string] {
  switch (failure.kind) {
    case "auth":
      return ["the key is refused", "set a valid key that may use this model"];
    case "quota":
      return ["the account cannot pay", "add credit, or raise the spending cap"];
    case "rate_limit":
    case "overloaded":
      return ["the server is busy", "check again later"];
    case "overflow":
      return [`the context${statedWindow ? ` of ${statedWindow} tokens` : ""} is too small`, WIDEN_CONTEXT];
    case "connection":
      return ["the server cannot be reached", CHECK_ADDRESS];
    case "first_token":
    case "stream_gap":
    case "quiet":
      return [
        "the reply took too long",
        "if the server is only slow, raise firstTokenMs, streamGapMs or quietMs",
      ];
    default: {
      // The address and the engine's own advice come before the server's words.
      const words = message.slice(message.indexOf(": "));
      const [, cause, fix] = REFUSALS.find(([wording]) => wording.test(words)) ?? [];
      if (cause !== undefined && fix !== undefined) return [cause, fix];
      const isElsewhere = status !== null && (status < 400 || status === 404 || status === 405);
      if (isElsewhere && failure.kind === "rejected") return ["the address is not this API's", CHECK_ADDRESS];
      return ["the request failed", "remove that cause, and check again; the server's log may say more"];
    }
  }
}

function checkCalls({ tools }: RequestHead, { parts, finish, explanation }: Reply, hide: Hide): CheckResult {
  // Masked first, since a secret that is cut in two is no longer found.
  const quoted = (text: string): string => `"${clip(sanitizeMessage(hide(text), null), 200)}"`;
  const isTool = (name: string): boolean => tools.some((tool) => tool.name === name);
  const said = explanation === undefined ? "" : `: ${quoted(explanation)}`;
  if (finish === "refusal") return broken(`the model refused${said}`, "check again, or use another model");
  if (finish === "bad_call")
    return broken(`the server cannot parse the model's tool call${said}`, ENABLE_TOOLS);

  const call = parts.find((part) => part.type === "tool_call");
  if (finish === "length" && (call === undefined || countTruncatedCalls(parts, finish) > 0))
    return broken(
      "the reply was cut before a tool call",
      "raise maxOutputTokens or the server's context, or lower thinking",
    );
  if (call !== undefined) {
    if (!isTool(call.name)) return broken(`the model called ${call.name}, which is no tool`, ENABLE_TOOLS);
    return isFields(parseJson(call.arguments.trim() || "{}"))
      ? ok(`tool calling works: the model called ${call.name}`)
      : broken(`the arguments of the tool call are no JSON object: ${quoted(call.arguments)}`, ENABLE_TOOLS);
  }
  const text = parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  const what = isCallAsText(text, isTool) ? "the call came back as text" : "the model only answered";
  return broken(`no tool calling: ${what}: ${quoted(text)}`, ENABLE_TOOLS);
}

function checkContext(usage: Usage): CheckResult {
  const tokens = promptTokens(usage);
  if (tokens >= PADDING_WORDS) return ok(`the server read a prompt of ${tokens} tokens`);
  if (tokens >= SMALLEST_CUT)
    return broken(
      `the context is cut: the server read ${tokens} tokens of more than ${PADDING_WORDS}`,
      WIDEN_CONTEXT,
    );
  return note(
    "the server gives no usable token count, so a cut prompt would go unnoticed",
    "set contextWindow to the size of the server's context",
  );
}

export function diagnose(head: RequestHead, outcome: AttemptOutcome, hide: Hide): CheckResult[] {
  if (outcome.kind === "failure") {
    const [cause, fix] = causeOf(outcome);
    return [broken(`${cause}: ${outcome.message}`, fix)];
  }
  return [
    ok(`${head.model} accepts a request with ${counted(head.tools.length, "tool")}`),
    ...(head.tools.length > 0 ? [checkCalls(head, outcome, hide)] : []),
    checkContext(outcome.usage),
  ];
}
