// Requests in the OpenAI Responses format. Nothing is stored on the server, so each holds everything.

import type { ResponseCreateParamsStreaming, ResponseInputItem } from "openai/resources/responses/responses";
import type { Reasoning, ReasoningEffort } from "openai/resources/shared";
import type {
  CallResult,
  ConversationEntry,
  Effort,
  Encoder,
  EncoderTarget,
  RequestHead,
  ResultImage,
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
import type { Fields } from "../fields.ts";

/** These refuse `reasoning`, and refuse to be asked for encrypted reasoning. */
const DOES_NOT_REASON = /^(ft:)?(gpt-[34]|chatgpt-)|-chat(-|$)/;
const KNOWN_TO_REASON = /^(ft:)?(o\d|gpt-([5-9]|\d\d)|codex-)/;

/** The API refuses a lower limit. */
const MIN_OUTPUT_TOKENS = 16;

/** The efforts that some models refuse, each with the nearest that they take. The first match counts. */
const NEAREST_EFFORTS: readonly [RegExp, Partial<Record<Effort, ReasoningEffort>>][] = [
  [/^gpt-5-pro/, { none: "high", xhigh: "high", max: "high" }],
  [/^gpt-5\.[2-5]-pro/, { none: "medium", max: "xhigh" }],
  [/^gpt-(6(\.2)?-astra|6\.[12]-sol)/, { none: "low" }],
  [/^gpt-5\.1-codex-max/, { none: "low", max: "xhigh" }],
  [/^(o\d|codex-|gpt-5(\.1)?-codex)/, { none: "low", xhigh: "high", max: "high" }],
  [/^gpt-5(-|$)/, { none: "minimal", xhigh: "high", max: "high" }],
  [/^gpt-5\.1(-|$)/, { xhigh: "high", max: "high" }],
  [/^gpt-5\.[2-5](-|$)/, { max: "xhigh" }],
];

/** Without summaries a model thinks in silence, which looks like a stalled stream to the guards. */
function reasoningOf(
  { thinking, summaries }: RequestHead,
  { name, renderer }: EncoderTarget,
): Reasoning | undefined {
  const summary = summaries === false ? undefined : "auto";
  if (thinking === null) return renderer === 1 ? undefined : summary && { summary };
  const requested = asEffort(thinking);
  const effort = NEAREST_EFFORTS.find(([models]) => models.test(name))?.[1][requested] ?? requested;
  return effort === "none" ? { effort } : { effort, summary };
}

function parameters(head: RequestHead, target: EncoderTarget): Omit<ResponseCreateParamsStreaming, "input"> {
  const { name } = target;
  const { thinking, maxOutputTokens } = head;
  const reasons = !DOES_NOT_REASON.test(name) && (thinking !== null || KNOWN_TO_REASON.test(name));
  const tools = head.tools.map(({ name, description, parameters }) => ({
    type: "function" as const,
    name,
    description,
    parameters,
    // Strict mode would make every optional argument required.
    strict: false,
  }));
  return {
    model: name,
    stream: true,
    store: false,
    prompt_cache_key: head.wire?.cache_key,
    include: reasons ? ["reasoning.encrypted_content"] : undefined,
    reasoning: reasons ? reasoningOf(head, target) : undefined,
    max_output_tokens: maxOutputTokens === null ? undefined : Math.max(maxOutputTokens, MIN_OUTPUT_TOKENS),
    instructions: isBlank(head.system) ? undefined : head.system,
    tools: tools.length > 0 ? tools : undefined,
  };
}

function userItem(text: string, images?: readonly ResultImage[]): ResponseInputItem {
  const items = images?.map((image) => ({
    type: "input_image" as const,
    image_url: dataUrl(image),
    detail: "auto" as const,
  }));
  return { type: "message", role: "user", content: items ? [...items, { type: "input_text", text }] : text };
}

function assistantItems(head: RequestHead, entry: AssistantEntry): object[] {
  const items: object[] = [];
  // Reasoning is only written when another item follows, because the API rejects it otherwise.
  let reasoning: Fields[] = [];
  let phase: unknown;
  for (const part of entry.parts) {
    if (part.type === "thinking") {
      const block = replayableThinking(head, entry, part);
      if (block?.type === "reasoning") reasoning.push(block);
      phase = block?.phase;
    } else if (part.type === "tool_call") {
      const call = { call_id: part.id, name: part.name, arguments: cleanJson(part.arguments) };
      items.push(...reasoning, { type: "function_call", ...call } satisfies ResponseInputItem);
      reasoning = [];
    } else if (!isBlank(part.text)) {
      items.push(...reasoning, { type: "message", role: "assistant", content: part.text, phase });
      reasoning = [];
      phase = undefined;
    }
  }
  return items;
}

function resultItem({ callId, text, images }: CallResult): ResponseInputItem {
  const imageItems = images?.map((image) => ({ type: "input_image" as const, image_url: dataUrl(image) }));
  const output = imageItems === undefined ? text : [{ type: "input_text" as const, text }, ...imageItems];
  return { type: "function_call_output", call_id: callId, output };
}

function itemsOf(head: RequestHead, entry: ConversationEntry): object[] {
  switch (entry.role) {
    case "user":
      return [userItem(entry.text, entry.images)];
    case "assistant":
      return assistantItems(head, entry);
    case "results":
      return entry.results.map(resultItem);
  }
}

export function responsesEncoder(head: RequestHead, target: EncoderTarget): Encoder {
  let separator = "";

  return {
    head: `${openObject(parameters(head, target))},"input":[`,
    append(entry) {
      const encoded = separator + itemsOf(head, entry).map(toJson).join(",");
      separator = ",";
      return encoded;
    },
    tail: (note) => (note === null || isBlank(note) ? "]}" : `${separator}${toJson(userItem(note))}]}`),
  };
}
