// Replies in the Anthropic Messages format. Unknown events and blocks are skipped, as the format requires.

import type { ReplyBlock } from "../../../core/provider.ts";
import { parseEvent } from "../decoding.ts";
import type { Decoder, ReplyDraft } from "../draft.ts";
import { AttemptError, errorFromEvent } from "../failures.ts";
import { asArguments, asCount, asFields, asList, asText, type Fields } from "../fields.ts";
import { readFinish } from "../finish-reasons.ts";
import { withTaggedThinking } from "../think-tags.ts";

interface Block {
  start: Fields;
  part: ReplyBlock;
  signature: string;
}

/** Why the model refused: a category, an explanation, or both. */
function explanationOf(details: Fields): string {
  return [details.category, details.explanation].map(asText).filter(Boolean).join(": ");
}

/** The counts are running totals, and already disjoint. */
function readUsage(draft: ReplyDraft, usage: Fields): void {
  const known = draft.usage;
  draft.usage = {
    input_tokens: asCount(usage.input_tokens) ?? known.input_tokens,
    output_tokens: asCount(usage.output_tokens) ?? known.output_tokens,
    cache_read_tokens: asCount(usage.cache_read_input_tokens) ?? known.cache_read_tokens,
    cache_creation_tokens: asCount(usage.cache_creation_input_tokens) ?? known.cache_creation_tokens,
  };
}

function startPart(draft: ReplyDraft, start: Fields): ReplyBlock | null {
  switch (start.type) {
    case "text":
      return draft.startText();
    case "thinking":
    case "redacted_thinking":
      return draft.startThinking();
    case "tool_use":
      return draft.startCall(asText(start.name));
    default:
      return null;
  }
}

/** `piece` is a block's start or one of its deltas, which use the same field names. */
function appendToBlock(draft: ReplyDraft, block: Block, piece: Fields): void {
  draft.write(block.part, asText(piece.text) + asText(piece.thinking) + asArguments(piece.partial_json));
  draft.count(asText(piece.signature) + asText(piece.data));
  block.signature += asText(piece.signature);
}

function startBlock(draft: ReplyDraft, start: Fields): Block | null {
  const part = startPart(draft, start);
  if (part === null) return null;
  const block = { start, part, signature: "" };
  appendToBlock(draft, block, start);
  return block;
}

function finishBlock(draft: ReplyDraft, { start, part, signature }: Block): void {
  if (part.type === "tool_call" && part.arguments === "") {
    // The input at the start is normally a placeholder, but some gateways put the whole of it there.
    const input = asArguments(start.input);
    if (input !== "{}") draft.write(part, input);
  }
  if (part.type !== "thinking") return;
  if (start.type === "redacted_thinking" && asText(start.data) !== "") {
    part.opaque = JSON.stringify({ type: "redacted_thinking", data: start.data });
  } else if (signature !== "") {
    part.opaque = JSON.stringify({ type: "thinking", thinking: part.text, signature });
  }
}

export function anthropicDecoder(draft: ReplyDraft): Decoder {
  const blocks = new Map<number | null, Block>();
  let stopInfo: Fields = {};

  /** A message may come whole in its first event. */
  function begin(message: Fields): void {
    if (draft.bytes > 0) throw new AttemptError("stream", "the provider started its reply a second time");
    readUsage(draft, asFields(message.usage));
    if (message.stop_reason) stopInfo = message;
    for (const whole of asList(message.content)) {
      const block = startBlock(draft, asFields(whole));
      if (block !== null) finishBlock(draft, block);
    }
  }

  function read(data: string): void {
    const event = parseEvent(data);
    const index = asCount(event.index);
    const block = blocks.get(index);
    switch (event.type) {
      case "message_start":
        begin(asFields(event.message));
        break;
      case "content_block_start": {
        const started = startBlock(draft, asFields(event.content_block));
        if (started !== null) blocks.set(index, started);
        break;
      }
      case "content_block_delta":
        if (block) appendToBlock(draft, block, asFields(event.delta));
        break;
      case "content_block_stop":
        if (block) finishBlock(draft, block);
        blocks.delete(index);
        break;
      case "message_delta": {
        readUsage(draft, asFields(event.usage));
        if (asFields(event.delta).stop_reason) stopInfo = asFields(event.delta);
        break;
      }
      case "message_stop":
        if (stopInfo.stop_reason)
          readFinish(draft, asText(stopInfo.stop_reason), explanationOf(asFields(stopInfo.stop_details)));
        draft.ended = true;
        break;
      default:
        if (event.type === "error" || event.error) throw errorFromEvent(event);
    }
  }

  return { read, parts: () => withTaggedThinking(draft.parts()) };
}
