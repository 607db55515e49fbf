// Requests in the Anthropic Messages format.
import type { MessageCreateParamsStreaming } from "@anthropic-ai/sdk/resources/beta/messages/messages";
import type {
  ImageBlockParam,
  TextBlockParam,
  ToolResultBlockParam,
} from "@anthropic-ai/sdk/resources/messages";
import type {
  CallResult,
  ConversationEntry,
  Effort,
  Encoder,
  EncoderTarget,
  HistoryCallBlock,
  RequestHead,
  ResultImage,
} from "../../../core/provider.ts";
import {
  type AssistantEntry,
  asBudget,
  asEffort,
  cleanJson,
  isBlank,
  openObject,
  replayableThinking,
  toJson,
} from "../encoding.ts";
import { betasFor, type Capabilities, capabilitiesOf } from "./capabilities.ts";

type RequestParameters = Omit<MessageCreateParamsStreaming, "messages" | "model" | "stream">;
type OutputParameters = Pick<RequestParameters, "max_tokens" | "thinking" | "output_config">;

const CACHE_BREAKPOINT = { type: "ephemeral" } as const;
const MIN_THINKING_BUDGET = 1024;
const ANSWER_RESERVE_TOKENS = 8192;

function budgetedThinking(
  head: RequestHead,
  requested: number,
  capabilities: Capabilities,
): OutputParameters {
  const maxTokens =
    head.maxOutputTokens ?? Math.max(capabilities.defaultMaxTokens, requested + ANSWER_RESERVE_TOKENS);
  // The budget is part of max_tokens and must be less than it.
  const budget = Math.max(MIN_THINKING_BUDGET, requested < maxTokens ? requested : Math.floor(maxTokens / 2));
  if (budget >= maxTokens) return { max_tokens: maxTokens };
  return { max_tokens: maxTokens, thinking: { type: "enabled", budget_tokens: budget } };
}

/** The nearest effort that the model takes. One that cannot stop thinking thinks as little as it can. */
function effortFor(thinking: Effort | number, capabilities: Capabilities): Exclude<Effort, "none"> {
  const effort = asEffort(thinking);
  if (effort === "none") return "low";
  return effort === "xhigh" && !capabilities.takesXhigh ? "high" : effort;
}

function outputParameters(head: RequestHead, { name, renderer }: EncoderTarget): OutputParameters {
  const { thinking } = head;
  const capabilities = capabilitiesOf(name);
  const isHighEffort = thinking === "xhigh" || thinking === "max";
  const limit = {
    max_tokens:
      head.maxOutputTokens ??
      (isHighEffort && capabilities.takesEffort
        ? capabilities.largeMaxTokens
        : capabilities.defaultMaxTokens),
  };
  if (thinking === "none" && capabilities.thinkingOff !== null)
    return { ...limit, thinking: { type: capabilities.thinkingOff } };
  if (
    thinking !== null &&
    capabilities.takesBudget &&
    (typeof thinking === "number" || !capabilities.takesEffort)
  ) {
    const maxBudget = isHighEffort ? capabilities.largeMaxTokens - ANSWER_RESERVE_TOKENS : Infinity;
    return budgetedThinking(head, Math.min(asBudget(thinking), maxBudget), capabilities);
  }
  const thinksByDefault = renderer === 1 ? capabilities.bindsThinking : capabilities.thinksByDefault;
  if (!capabilities.takesEffort || (thinking === null && !thinksByDefault)) return limit;
  return {
    ...limit,
    thinking: {
      type: "adaptive",
      // Hidden thinking would look like a stalled stream to the guards.
      display: "summarized",
      // Compaction changes what precedes a thinking block. The API should then drop the block, not fail the request.
      block_binding: capabilities.bindsThinking ? { prefix_mismatch_behavior: "drop_block" } : undefined,
    },
    output_config: thinking === null ? undefined : { effort: effortFor(thinking, capabilities) },
  };
}

/** Bedrock and Vertex take the model in the URL, and the version in the body. */
function envelope({ name, dialect }: EncoderTarget): object {
  if (dialect === "vertex") return { anthropic_version: "vertex-2023-10-16", stream: true };
  if (dialect !== "bedrock") return { model: name, stream: true };
  const betas = betasFor(name, true);
  return { anthropic_version: "bedrock-2023-05-31", anthropic_beta: betas.length > 0 ? betas : undefined };
}

function parameters(head: RequestHead, target: EncoderTarget): RequestParameters {
  const tools = head.tools.map((tool) => ({
    name: tool.name,
    description: tool.description,
    input_schema: { ...tool.parameters, type: "object" as const },
    // Otherwise a long argument is held back until it is whole, and the stream seems to stall.
    eager_input_streaming: target.dialect === undefined || undefined,
  }));
  return {
    ...envelope(target),
    ...outputParameters(head, target),
    tools: tools.length > 0 ? tools : undefined,
    // The cache orders tools before the system prompt, so this breakpoint covers both.
    system: isBlank(head.system)
      ? undefined
      : [{ ...textBlock(head.system), cache_control: CACHE_BREAKPOINT }],
  };
}

function wireId(callId: string): string {
  return callId.replace(/^call_/, "toolu_");
}

function textBlock(text: string): TextBlockParam {
  return { type: "text", text };
}

function imageBlock({ media_type, base64 }: ResultImage): ImageBlockParam {
  return { type: "image", source: { type: "base64", media_type, data: base64 } };
}

function resultBlock({ callId, text, isError, images }: CallResult): ToolResultBlockParam {
  const content = images === undefined ? text : [textBlock(text), ...images.map(imageBlock)];
  return { type: "tool_result", tool_use_id: wireId(callId), content, is_error: isError || undefined };
}

/** A failed result may hold only text, so its images follow the results, which must come first. */
function resultBlocks(results: readonly CallResult[]): object[] {
  const moved = results.flatMap(({ callId, isError, images }) => {
    if (!isError || images === undefined) return [];
    const caption = `[These are the images of the failed call ${wireId(callId)}. They are not from the user.]`;
    return [textBlock(caption), ...images.map(imageBlock)];
  });
  const kept = results.map(({ images, ...result }) =>
    result.isError || images === undefined ? result : { ...result, images },
  );
  return [...kept.map(resultBlock), ...moved];
}

function assistantBlocks(head: RequestHead, entry: AssistantEntry): string[] {
  const blocks: string[] = [];
  let thinking: string[] = [];
  for (const part of entry.parts) {
    if (part.type === "thinking") {
      const block = replayableThinking(head, entry, part);
      if (block !== null) thinking.push(toJson(block));
    } else if (part.type === "tool_call" || !isBlank(part.text)) {
      // Thinking is only written when another block follows, because a message must not end with it.
      blocks.push(...thinking, part.type === "text" ? toJson(textBlock(part.text)) : callBlock(part));
      thinking = [];
    }
  }
  return blocks;
}

/** The arguments are spliced in as written, since parsing them would round large numbers. */
function callBlock(call: HistoryCallBlock): string {
  const opening = openObject({ type: "tool_use", id: wireId(call.id), name: call.name });
  return `${opening},"input":${cleanJson(call.arguments)}}`;
}

function blocksOf(head: RequestHead, entry: ConversationEntry, renderer: number): string[] {
  switch (entry.role) {
    case "user":
      return [...(entry.images ?? []).map(imageBlock), textBlock(entry.text)].map(toJson);
    case "assistant":
      return assistantBlocks(head, entry);
    case "results":
      return (renderer === 1 ? entry.results.map(resultBlock) : resultBlocks(entry.results)).map(toJson);
  }
}

/** The last block is left without its closing brace, so that the tail can put the breakpoint in it. */
export function anthropicEncoder(head: RequestHead, target: EncoderTarget): Encoder {
  let openRole: "user" | "assistant" | null = null;

  return {
    head: `${openObject(parameters(head, target))},"messages":[`,
    append(entry) {
      const role = entry.role === "assistant" ? "assistant" : "user";
      const newMessage = `${openRole === null ? "" : "}]},"}{"role":"${role}","content":[`;
      const prefix = role === openRole ? "}," : newMessage;
      openRole = role;
      return prefix + blocksOf(head, entry, target.renderer).join(",").slice(0, -1);
    },
    tail(note) {
      const noteBlock = note === null || isBlank(note) ? null : toJson(textBlock(note));
      if (openRole === null) return noteBlock ? `{"role":"user","content":[${noteBlock}]}]}` : "]}";
      return `,"cache_control":${toJson(CACHE_BREAKPOINT)}}${noteBlock ? `,${noteBlock}` : ""}]}]}`;
    },
  };
}
