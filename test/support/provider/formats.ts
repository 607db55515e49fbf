// Reads each wire format's request, and refuses what only that format forbids.
import * as z from "zod";
import { checkClaude, checkGpt, checkGrammar } from "./models.ts";
import { type Conversation, demand, type Format, type Step } from "./request.ts";

const ToolName = z.string().regex(/^[A-Za-z0-9_-]{1,64}$/, "illegal tool name");
const Schema = z.looseObject({ type: z.literal("object") });
const callId = (legal: RegExp) => z.string().regex(legal, "illegal call id");
const common = { model: z.string().min(1), stream: z.literal(true) };

const cacheable = { cache_control: z.strictObject({ type: z.literal("ephemeral") }).optional() };

const DataUrl = z.string().regex(/^data:image\/(png|jpeg|gif|webp);base64,[A-Za-z0-9+/]+=*$/);

/** A string, or parts. An image reads as its data URL in angle brackets. */
function textOrParts(text: string, image: z.ZodType<string>) {
  const words = z
    .strictObject({ type: z.literal(text), text: z.string(), ...cacheable })
    .transform((part) => part.text);
  const part = z.union([words, image.pipe(DataUrl).transform((url) => `<${url}>`)]);
  return z.union([z.string(), z.array(part).transform((parts) => parts.join("\n"))]);
}

const AnthropicImage = z
  .strictObject({
    type: z.literal("image"),
    source: z.strictObject({ type: z.literal("base64"), media_type: z.string(), data: z.string() }),
  })
  .transform(({ source }) => `data:${source.media_type};base64,${source.data}`);
const ResponsesImage = z
  .strictObject({
    type: z.literal("input_image"),
    image_url: z.string(),
    detail: z.literal("auto").optional(),
  })
  .transform((part) => part.image_url);
const ChatImage = z
  .strictObject({ type: z.literal("image_url"), image_url: z.strictObject({ url: z.string() }) })
  .transform((part) => part.image_url.url);

const TextBlock = z.strictObject({ type: z.literal("text"), text: z.string(), ...cacheable });
const Block = z.discriminatedUnion("type", [
  TextBlock,
  z.strictObject({ ...AnthropicImage.in.shape, ...cacheable }),
  z.strictObject({ type: z.literal("thinking"), thinking: z.string(), signature: z.string() }),
  z.strictObject({
    type: z.literal("tool_use"),
    id: callId(/^[A-Za-z0-9_-]{1,64}$/),
    name: ToolName,
    input: z.unknown(),
    ...cacheable,
  }),
  z.strictObject({
    type: z.literal("tool_result"),
    tool_use_id: z.string(),
    content: textOrParts("text", AnthropicImage),
    is_error: z.boolean().optional(),
    ...cacheable,
  }),
]);
const AnthropicRequest = z.object({
  ...common,
  max_tokens: z.int().min(1),
  thinking: z.object({ type: z.string(), budget_tokens: z.int().min(1024).optional() }).optional(),
  output_config: z.object({ effort: z.enum(["low", "medium", "high", "xhigh", "max"]) }).optional(),
  system: z.array(TextBlock).default([]),
  tools: z.array(z.object({ name: ToolName, input_schema: Schema, ...cacheable })).default([]),
  messages: z.array(z.strictObject({ role: z.enum(["user", "assistant"]), content: z.array(Block).min(1) })),
});

function blockStep(role: "user" | "assistant", block: z.infer<typeof Block>): Step {
  if (block.type === "text") return { kind: role, text: block.text };
  if (block.type === "image") {
    demand(role === "user", "an image in a message of the assistant");
    return {
      kind: role,
      text: `<${DataUrl.parse(`data:${block.source.media_type};base64,${block.source.data}`)}>`,
    };
  }
  demand((block.type === "tool_result") === (role === "user"), `${block.type} in a message of the ${role}`);
  const isMixed = block.type === "tool_result" && block.is_error && block.content.includes("<data:image/");
  demand(!isMixed, "all content must be type `text` if `is_error` is true");
  if (block.type === "tool_result") return { kind: "result", id: block.tool_use_id, text: block.content };
  if (block.type === "thinking")
    return { kind: "thinking", text: block.thinking, signature: block.signature };
  return { kind: "call", id: block.id, name: block.name, arguments: JSON.stringify(block.input) };
}

function readAnthropic(body: unknown): Conversation {
  const { model, max_tokens, thinking, output_config, system, tools, messages } =
    AnthropicRequest.parse(body);
  checkClaude(model, { max_tokens, thinking: thinking?.type, effort: output_config?.effort });
  const blocks = [...tools, ...system, ...messages.flatMap(({ content }) => content)];
  demand(blocks.filter((block) => "cache_control" in block).length <= 4, "more than 4 cache breakpoints");
  demand((thinking?.budget_tokens ?? 0) < max_tokens, "the thinking budget is not below max_tokens");
  demand(
    system.every(({ text }) => text.trim() !== ""),
    "blank system block",
  );
  for (const [position, { role }] of messages.entries()) {
    demand(role === (position % 2 === 0 ? "user" : "assistant"), "roles do not alternate");
  }
  return {
    model,
    system: system.map(({ text }) => text).join("\n"),
    tools: tools.map(({ name }) => name),
    steps: messages.flatMap(({ role, content }) => content.map((block) => blockStep(role, block))),
  };
}

const Item = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("message"),
    role: z.enum(["user", "assistant"]),
    content: textOrParts("input_text", ResponsesImage),
    phase: z.enum(["commentary", "final_answer"]).optional(),
  }),
  z.strictObject({
    type: z.literal("reasoning"),
    summary: z.array(z.strictObject({ type: z.literal("summary_text"), text: z.string() })),
    encrypted_content: z.string(),
  }),
  z.strictObject({
    type: z.literal("function_call"),
    call_id: callId(/^[A-Za-z0-9_-]{1,64}$/),
    name: ToolName,
    arguments: z.string(),
  }),
  z.strictObject({
    type: z.literal("function_call_output"),
    call_id: z.string(),
    output: textOrParts("input_text", ResponsesImage),
  }),
]);
const ResponsesRequest = z.object({
  ...common,
  store: z.literal(false),
  include: z.array(z.string()).optional(),
  reasoning: z.object({ effort: z.string().optional() }).optional(),
  prompt_cache_key: z.string().max(64).optional(),
  instructions: z.string().default(""),
  tools: z.array(z.object({ type: z.literal("function"), name: ToolName, parameters: Schema })).default([]),
  input: z.array(Item),
});

function itemStep(item: z.infer<typeof Item>): Step {
  switch (item.type) {
    case "message":
      return { kind: item.role, text: item.content };
    case "reasoning": {
      const text = item.summary.map((part) => part.text).join("");
      return { kind: "thinking", text, signature: item.encrypted_content };
    }
    case "function_call":
      return { kind: "call", id: item.call_id, name: item.name, arguments: item.arguments };
    case "function_call_output":
      return { kind: "result", id: item.call_id, text: item.output };
  }
}

function readResponses(body: unknown): Conversation {
  const { model, include, reasoning, instructions, tools, input } = ResponsesRequest.parse(body);
  demand(!model.startsWith("gpt-4") || !(include ?? reasoning), `${model} does not reason`);
  checkGpt(model, reasoning?.effort);
  return { model, system: instructions, tools: tools.map(({ name }) => name), steps: input.map(itemStep) };
}

const ToolCall = z.object({
  id: callId(/^[A-Za-z0-9]{9}$/),
  type: z.literal("function"),
  function: z.strictObject({ name: ToolName, arguments: z.string() }),
  extra_content: z.unknown().optional(),
});
const MistralContent = z
  .tuple([z.strictObject({ type: z.literal("thinking"), thinking: z.array(TextBlock).min(1) })], TextBlock)
  .transform(([, ...texts]) => texts.map(({ text }) => text).join(""));
const Message = z.discriminatedUnion("role", [
  z.strictObject({ role: z.enum(["system", "user"]), content: textOrParts("text", ChatImage) }),
  z.strictObject({ role: z.literal("tool"), tool_call_id: z.string(), content: z.string() }),
  z.object({
    role: z.literal("assistant"),
    content: z.union([z.string(), MistralContent]),
    reasoning_content: z.string().optional(),
    reasoning_details: z.array(z.object({ text: z.string(), signature: z.string() })).default([]),
    tool_calls: z.array(ToolCall).min(1).optional(),
  }),
]);
const ChatRequest = z.object({
  ...common,
  tools: z
    .array(z.object({ function: z.object({ name: ToolName, parameters: Schema }) }))
    .min(1)
    .optional(),
  messages: z.array(Message),
});

function messageSteps(message: z.infer<typeof Message>): Step[] {
  if (message.role === "tool") return [{ kind: "result", id: message.tool_call_id, text: message.content }];
  if (message.role !== "assistant") return [{ kind: "user", text: message.content }];
  const { content, reasoning_details, tool_calls } = message;
  const steps: Step[] = reasoning_details.map((detail) => ({ kind: "thinking", ...detail }));
  if (content !== "" || tool_calls === undefined) steps.push({ kind: "assistant", text: content });
  for (const { id, function: invoked } of tool_calls ?? []) steps.push({ kind: "call", id, ...invoked });
  return steps;
}

function readChat(body: unknown): Conversation {
  const { model, tools = [], messages } = ChatRequest.parse(body);
  demand(
    !/^mistral-.*latest$/.test(model) || !("stream_options" in Object(body)),
    "extra_forbidden: stream_options",
  );
  for (const tool of tools) checkGrammar(tool.function.parameters);
  const forOthers = Object.keys(Object(body)).filter(
    (key) => key === "cache_control" || key === "prompt_cache_key",
  );
  demand(model.includes("claude") || forOthers.length === 0, `property '${forOthers}' is unsupported`);
  for (const message of messages) {
    if (message.role !== "assistant" || message.tool_calls === undefined) continue;
    const { reasoning_content, tool_calls } = message;
    demand(
      !model.startsWith("deepseek-v") || reasoning_content !== undefined,
      "reasoning_content must be passed back",
    );
    demand(
      !model.startsWith("gemini-3") || tool_calls[0]?.extra_content,
      "a call lacks its thought_signature",
    );
  }
  for (const [position, { role }] of messages.entries()) {
    demand(role !== "system" || position === 0, "a system message is not the first");
    demand(role !== "user" || messages[position - 1]?.role !== "user", "two user messages in a row");
    const followsResult = role === "user" && messages[position - 1]?.role === "tool";
    demand(!followsResult || !model.includes("stral"), "conversation roles must alternate");
  }
  return {
    model,
    system: messages.find(({ role }) => role === "system")?.content ?? "",
    tools: tools.map((tool) => tool.function.name),
    steps: messages.filter(({ role }) => role !== "system").flatMap(messageSteps),
  };
}

export const READERS: Record<Format, (body: unknown) => Conversation> = {
  anthropic: readAnthropic,
  responses: readResponses,
  chat: readChat,
};
