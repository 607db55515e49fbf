// An answer as each wire format streams it. Every text comes in two pieces, and every reply uses the
// same call ids, as some real servers do.
import type { Usage } from "../../../model/common/usage.ts";
import type { Answer } from "./replies.ts";
import { type Format, type Request, sign } from "./request.ts";

interface Stream {
  content: object[];
  ending: (object | string)[];
  error: object;
}

/** Events as the text of a stream. A string is sent as the data itself, such as "[DONE]". */
export function sse(...events: (object | string)[]): string {
  return events
    .map((event) => {
      if (typeof event === "string") return `data: ${event}\n\n`;
      return `${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
    })
    .join("");
}

function halves(text: string): string[] {
  const middle = Math.ceil(text.length / 2);
  return [text.slice(0, middle), text.slice(middle)];
}

function promptOf(usage: Usage): number {
  return usage.input_tokens + usage.cache_read_tokens + usage.cache_creation_tokens;
}

function cacheOf(usage: Usage): object {
  return { cached_tokens: usage.cache_read_tokens, cache_write_tokens: usage.cache_creation_tokens };
}

function anthropic(
  { thinking, text, calls = [], finish = "stop" }: Answer,
  model: string,
  usage: Usage,
): Stream {
  const atStart = {
    input_tokens: usage.input_tokens,
    cache_read_input_tokens: usage.cache_read_tokens,
    cache_creation_input_tokens: usage.cache_creation_tokens,
    output_tokens: 1,
  };
  const content: object[] = [{ type: "message_start", message: { model, content: [], usage: atStart } }];
  let index = 0;
  function block(start: object, deltas: object[]): void {
    content.push(
      { type: "content_block_start", index, content_block: start },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    );
    index += 1;
  }

  if (thinking !== undefined) {
    block({ type: "thinking", thinking: "", signature: "" }, [
      ...halves(thinking).map((piece) => ({ type: "thinking_delta", thinking: piece })),
      { type: "signature_delta", signature: sign(model, thinking) },
    ]);
  }
  if (text !== undefined) {
    const deltas = halves(text).map((piece) => ({ type: "text_delta", text: piece }));
    block({ type: "text", text: "" }, deltas);
  }
  for (const [position, call] of calls.entries()) {
    const deltas = halves(call.arguments).map((piece) => ({ type: "input_json_delta", partial_json: piece }));
    block({ type: "tool_use", id: `toolu_${position}`, name: call.name, input: {} }, deltas);
  }

  const reasons = {
    stop: calls.length > 0 ? "tool_use" : "end_turn",
    length: "max_tokens",
    refusal: "refusal",
    bad_call: "malformed_tool_use",
    unknown: "something_new",
  };
  const atEnd = { input_tokens: null, output_tokens: usage.output_tokens };
  return {
    content,
    ending: [
      { type: "message_delta", delta: { stop_reason: reasons[finish] }, usage: atEnd },
      { type: "message_stop" },
    ],
    error: { type: "error", error: { type: "api_error", message: "something broke" } },
  };
}

function responses(
  { thinking, text, calls = [], finish = "stop" }: Answer,
  model: string,
  usage: Usage,
): Stream {
  const content: object[] = [
    { type: "response.created", response: { model, status: "in_progress", usage: null } },
  ];
  const output: object[] = [];
  function item(start: object, channel: string, streamed: string, rest: object): void {
    const output_index = output.length;
    const whole = { ...start, ...rest };
    content.push(
      { type: "response.output_item.added", output_index, item: start },
      ...halves(streamed).map((delta) => ({ type: `response.${channel}.delta`, output_index, delta })),
      { type: "response.output_item.done", output_index, item: whole },
    );
    output.push(whole);
  }

  if (thinking !== undefined) {
    item({ type: "reasoning", id: "rs_0", summary: [] }, "reasoning_summary_text", thinking, {
      summary: [{ type: "summary_text", text: thinking }],
      encrypted_content: sign(model, thinking),
    });
  }
  if (text !== undefined) {
    const whole = { content: [{ type: "output_text", text, annotations: [] }] };
    item({ type: "message", id: "msg_0", role: "assistant", content: [] }, "output_text", text, whole);
  }
  for (const [position, call] of calls.entries()) {
    const start = { type: "function_call", call_id: `call_${position}`, name: call.name, arguments: "" };
    item(start, "function_call_arguments", call.arguments, { arguments: call.arguments });
  }

  const status = finish === "stop" ? "completed" : "incomplete";
  const details = {
    stop: null,
    length: { reason: "max_output_tokens" },
    refusal: { reason: "content_filter" },
    bad_call: { reason: "malformed_function_call" },
    unknown: { reason: "something_new" },
  };
  const billed = {
    input_tokens: promptOf(usage),
    input_tokens_details: cacheOf(usage),
    output_tokens: usage.output_tokens,
  };
  const response = { status, output, error: null, incomplete_details: details[finish], usage: billed };
  return {
    content,
    ending: [{ type: `response.${status}`, response }],
    error: { type: "error", code: "server_error", message: "something broke", param: null },
  };
}

/** One event of a Chat Completions stream. */
export function chatChunk(delta: object, finish_reason: string | null = null): object {
  return { object: "chat.completion.chunk", choices: [{ index: 0, delta, finish_reason }] };
}

function chat({ thinking, text, calls = [], finish = "stop" }: Answer, model: string, usage: Usage): Stream {
  const deltas: object[] = [{ role: "assistant", content: "" }];
  if (thinking !== undefined) {
    const detail = { type: "reasoning.text", index: 0 };
    deltas.push(
      ...halves(thinking).map((piece) => ({
        reasoning: piece,
        reasoning_details: [{ ...detail, text: piece }],
      })),
      { reasoning_details: [{ ...detail, signature: sign(model, thinking) }] },
    );
  }
  if (text !== undefined) deltas.push(...halves(text).map((content) => ({ content })));
  for (const [index, call] of calls.entries()) {
    deltas.push(
      { tool_calls: [{ index, id: `call_${index}`, type: "function", function: { name: call.name } }] },
      ...halves(call.arguments).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
    );
  }

  const reasons = {
    stop: calls.length > 0 ? "tool_calls" : "stop",
    length: "length",
    refusal: "content_filter",
    bad_call: "malformed_function_call",
    unknown: "something_new",
  };
  const billed = {
    prompt_tokens: promptOf(usage),
    prompt_tokens_details: cacheOf(usage),
    completion_tokens: usage.output_tokens,
  };
  return {
    content: deltas.map((delta) => chatChunk(delta)),
    ending: [chatChunk({}, reasons[finish]), { choices: [], usage: billed }, "[DONE]"],
    error: { error: { type: "server_error", message: "something broke" } },
  };
}

const WRITERS: Record<Format, typeof chat> = { anthropic, responses, chat };

export function streamOf(answer: Answer, request: Request): Stream {
  const usage = {
    input_tokens: Math.ceil(Buffer.byteLength(request.raw) / 4),
    output_tokens: 10,
    cache_read_tokens: 0,
    cache_creation_tokens: 0,
    ...answer.usage,
  };
  return WRITERS[request.format](answer, request.model, usage);
}
