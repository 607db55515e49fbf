// Requests in the Chat Completions format, kept to what strict servers and chat templates accept.
import { createHash } from "node:crypto";
import type {
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageFunctionToolCall,
  ChatCompletionMessageParam,
} from "openai/resources/chat/completions";
import {
  type CallResult,
  type ConversationEntry,
  type Encoder,
  type EncoderTarget,
  type HistoryCallBlock,
  imagesIn,
  type RequestHead,
  type ResultImage,
} from "../../../core/provider.ts";
import {
  type AssistantEntry,
  asEffort,
  cleanJson,
  dataUrl,
  isBlank,
  openObject,
  replayableThinking,
  toJson,
} from "../encoding.ts";
import { asFields, asList } from "../fields.ts";
import { withConstraintsAsDescriptions } from "../schemas.ts";

const ALPHANUMERICS = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/** OpenAI's own reasoning models refuse `max_tokens`; several other servers accept nothing else. */
const REFUSES_MAX_TOKENS = /^(o\d|gpt-[5-9])/;

/** Mistral's models refuse a user message straight after a tool's, so a reply goes between them. */
const NEEDS_BRIDGE = /stral|mixtral|pixtral/i;
const BRIDGE = toJson({ role: "assistant", content: "Noted." });

/** Mistral takes exactly nine letters and digits, and every other server takes those too. */
function wireId(callId: string): string {
  const bytes = createHash("sha256").update(callId).digest().subarray(0, 9);
  return Array.from(bytes, (byte) => ALPHANUMERICS[byte % ALPHANUMERICS.length]).join("");
}

const CACHE_BREAKPOINT = { type: "ephemeral" } as const;

/** Gemini refuses a call without a signature, and documents this one for a call that it did not write. */
const PLACEHOLDER_SIGNATURE = {
  extra_content: { google: { thought_signature: "skip_thought_signature_validator" } },
};

/** Claude caches only where it is told to. */
function needsCacheBreakpoints({ name, dialect }: EncoderTarget): boolean {
  return dialect === "openrouter" && name.includes("claude");
}

type RequestParameters = Omit<ChatCompletionCreateParamsStreaming, "messages"> & {
  cache_control: typeof CACHE_BREAKPOINT | undefined;
};

function parameters(head: RequestHead, target: EncoderTarget): RequestParameters {
  const { name, renderer, dialect } = target;
  const limitField = REFUSES_MAX_TOKENS.test(name) ? "max_completion_tokens" : "max_tokens";
  const tools = head.tools.map(({ name, description, parameters }) => ({
    type: "function" as const,
    function: {
      name,
      description,
      parameters: renderer === 1 ? parameters : withConstraintsAsDescriptions(parameters),
    },
  }));
  return {
    model: name,
    stream: true,
    // Mistral refuses the option, and reports usage anyway.
    stream_options: dialect === "mistral" ? undefined : { include_usage: true },
    // At the top level, the breakpoint follows the last message by itself.
    cache_control: needsCacheBreakpoints(target) ? CACHE_BREAKPOINT : undefined,
    prompt_cache_key: dialect === "openai" || dialect === "openrouter" ? head.wire?.cache_key : undefined,
    [limitField]: head.maxOutputTokens ?? undefined,
    reasoning_effort: head.thinking === null ? undefined : asEffort(head.thinking),
    tools: tools.length > 0 ? tools : undefined,
  };
}

function systemMessage({ system: text }: RequestHead, target: EncoderTarget): string {
  if (isBlank(text)) return "";
  const content = needsCacheBreakpoints(target)
    ? [{ type: "text", text, cache_control: CACHE_BREAKPOINT }]
    : text;
  return toJson({ role: "system", content });
}

function toolCall(call: HistoryCallBlock, extras: unknown): ChatCompletionMessageFunctionToolCall {
  const invoked = { name: call.name, arguments: cleanJson(call.arguments) };
  return { ...asFields(extras), id: wireId(call.id), type: "function", function: invoked };
}

/** Mistral sends its thinking as a piece of the content, and takes it back there. */
function contentOf(text: string, thinking: unknown): string | object[] {
  if (typeof thinking !== "string") return text;
  const piece = { type: "thinking", thinking: [{ type: "text", text: thinking }] };
  return text === "" ? [piece] : [piece, { type: "text", text }];
}

function assistantMessage(head: RequestHead, { dialect }: EncoderTarget, entry: AssistantEntry): object {
  const thinking = entry.parts.find((part) => part.type === "thinking");
  const extras = thinking && replayableThinking(head, entry, thinking);
  const texts = entry.parts.flatMap((part) =>
    part.type === "text" && !isBlank(part.text) ? [part.text] : [],
  );
  const calls = entry.parts
    .filter((part) => part.type === "tool_call")
    .map((call, position) => {
      const fallback = dialect === "gemini" && position === 0 ? PLACEHOLDER_SIGNATURE : null;
      return toolCall(call, asList(extras?.calls)[position] ?? fallback);
    });
  return {
    // DeepSeek demands the field, even where compaction or another model left no thinking.
    ...(dialect === "deepseek" && { reasoning_content: "" }),
    ...asFields(extras?.message),
    role: "assistant",
    // Never null, which many chat templates cannot render.
    content: contentOf(texts.join("\n\n"), extras?.inContent),
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}

function toolMessage({ callId, text }: CallResult): ChatCompletionMessageParam {
  return { role: "tool", tool_call_id: wireId(callId), content: text };
}

function escapeJsonString(text: string): string {
  return toJson(text).slice(1, -1);
}

/** A tool's message can hold only text, so its images follow as the user's. */
const IMAGES_CAPTION =
  "[These are the images of the tool results above, in order. They are not from the user.]";

/** The parts of a user message, left open in the last string. */
function openParts(images: readonly ResultImage[], text: string): string {
  const parts = images.map((image) => toJson({ type: "image_url", image_url: { url: dataUrl(image) } }));
  return `${parts.join(",")},{"type":"text","text":"${escapeJsonString(text)}`;
}

/**
 * A user message is left open inside its string, so that the next user text can join it:
 * many chat templates refuse two in a row.
 */
export function chatEncoder(head: RequestHead, target: EncoderTarget): Encoder {
  const system = systemMessage(head, target);
  let last: ConversationEntry["role"] | "system" | "images" | null = system === "" ? null : "system";

  const closing = (): string => (last === "user" ? '"}' : last === "images" ? '"}]}' : "");
  const separator = (): string => (last === null ? "" : `${closing()},`);
  const bridge = (): string => (head.needsBridge || NEEDS_BRIDGE.test(target.name) ? `${BRIDGE},` : "");

  function userText(text: string): string {
    if (last === "user" || last === "images") return escapeJsonString(`\n\n${text}`);
    return `${separator()}${last === "results" ? bridge() : ""}{"role":"user","content":"${escapeJsonString(text)}`;
  }

  function userImages(images: readonly ResultImage[], text: string): string {
    if (last === "images") return `"},${openParts(images, text)}`;
    // A message that was begun as a string cannot take parts, so a reply goes between the two.
    const between = last === "user" ? `${BRIDGE},` : last === "results" ? bridge() : "";
    return `${separator()}${between}{"role":"user","content":[${openParts(images, text)}`;
  }

  function encode(entry: ConversationEntry, images: readonly ResultImage[]): string {
    if (entry.role === "user")
      return images.length > 0 ? userImages(images, entry.text) : userText(entry.text);
    if (entry.role === "assistant") return separator() + toJson(assistantMessage(head, target, entry));
    const messages = separator() + entry.results.map(toolMessage).map(toJson).join(",");
    if (images.length === 0) return messages;
    return `${messages},${bridge()}{"role":"user","content":[${openParts(images, IMAGES_CAPTION)}`;
  }

  return {
    head: `${openObject(parameters(head, target))},"messages":[${system}`,
    append(entry) {
      const images = imagesIn(entry);
      const encoded = encode(entry, images);
      last = images.length > 0 || (last === "images" && entry.role === "user") ? "images" : entry.role;
      return encoded;
    },
    tail(note) {
      if (note === null || isBlank(note)) return `${closing()}]}`;
      return `${userText(note)}${last === "images" ? closing() : '"}'}]}`;
    },
  };
}
