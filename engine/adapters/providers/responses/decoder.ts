// Replies in the OpenAI Responses format: items that are added, streamed, and then given whole.

import type { ReplyBlock, ThinkingBlock } from "../../../core/provider.ts";
import { parseEvent, updateUsage } from "../decoding.ts";
import type { Decoder, ReplyDraft } from "../draft.ts";
import { AttemptError, errorFromEvent } from "../failures.ts";
import { asArguments, asCount, asFields, asList, asText, type Fields } from "../fields.ts";
import { readFinish } from "../finish-reasons.ts";
import { withTaggedThinking } from "../think-tags.ts";

interface Item {
  part: ReplyBlock;
  /** Carries a message's phase, which the model wants back with the message. */
  label: ThinkingBlock | null;
  done: boolean;
}

const ITEM_TYPES: Readonly<Record<ReplyBlock["type"], string>> = {
  text: "message",
  thinking: "reasoning",
  tool_call: "function_call",
};

function startItem(draft: ReplyDraft, wire: Fields): Item | null {
  switch (wire.type) {
    case "message": {
      const label = draft.startThinking();
      return { label, part: draft.startText(), done: false };
    }
    case "reasoning":
      return { label: null, part: draft.startThinking(), done: false };
    case "function_call":
      return { label: null, part: draft.startCall(asText(wire.name)), done: false };
    default:
      return null;
  }
}

function textOf(pieces: unknown, separator: string): string {
  return asList(pieces)
    .map(asFields)
    .map((piece) => asText(piece.text) + asText(piece.refusal))
    .join(separator);
}

/** The complete item overrides the streamed content. Usually the two are the same. */
function completeContent(draft: ReplyDraft, part: ReplyBlock, whole: string): void {
  const streamed = part.type === "tool_call" ? part.arguments : part.text;
  if (whole.startsWith(streamed)) {
    draft.write(part, whole.slice(streamed.length));
  } else if (whole !== "" && part.type === "tool_call") {
    part.arguments = "";
    draft.write(part, whole);
  } else if (whole !== "" && part.type === "text") {
    // A delta was lost on the way. Watchers have seen the rest, so it is not shown again.
    draft.count(whole);
    part.text = whole;
  }
}

function saveEncryptedReasoning(draft: ReplyDraft, part: ThinkingBlock, wire: Fields): void {
  if (asText(wire.encrypted_content) === "" || wire.status === "incomplete") return;
  // With an id, the API would demand the ids of the items that followed, and those are not kept.
  const { type, summary, encrypted_content } = wire;
  part.opaque = JSON.stringify({ type, summary: asList(summary), encrypted_content });
  draft.count(part.opaque);
}

function completeItem(draft: ReplyDraft, item: Item, wire: Fields): void {
  const { part, label } = item;
  item.done = true;
  if (part.type === "tool_call") {
    part.name = asText(wire.name) || part.name;
    completeContent(draft, part, asArguments(wire.arguments));
  } else if (part.type === "text") {
    completeContent(draft, part, textOf(wire.content, ""));
    const { phase } = wire;
    if (label && (phase === "commentary" || phase === "final_answer"))
      label.opaque = JSON.stringify({ phase });
  } else {
    completeContent(draft, part, textOf(wire.summary, "\n\n") || textOf(wire.content, ""));
    saveEncryptedReasoning(draft, part, wire);
  }
}

function readUsage(draft: ReplyDraft, usage: Fields): void {
  const details = asFields(usage.input_tokens_details);
  draft.usage = updateUsage(draft.usage, {
    prompt: usage.input_tokens,
    output: usage.output_tokens,
    cacheRead: details.cached_tokens,
    cacheWrite: details.cache_write_tokens,
  });
}

function reasonOf(response: Fields, incomplete: boolean): string {
  if (!incomplete && response.status !== "incomplete") return asText(response.status) || "completed";
  return asText(asFields(response.incomplete_details).reason) || "length";
}

export function responsesDecoder(draft: ReplyDraft): Decoder {
  const items = new Map<number | null, Item>();
  let refused = false;

  function add(index: number | null, wire: Fields): Item | null {
    const item = startItem(draft, wire);
    if (item !== null) items.set(index, item);
    return item;
  }

  function complete(index: number | null, wire: Fields): void {
    const item = items.get(index) ?? add(index, wire);
    if (item !== null && !item.done) completeItem(draft, item, wire);
    refused ||= asList(wire.content).some((piece) => asFields(piece).type === "refusal");
  }

  /** Azure gives the encrypted reasoning only with the whole response. */
  function saveLateReasoning(output: readonly Fields[]): void {
    const wires = output.filter((wire) => wire.type === "reasoning");
    const parts = [...items.values()].flatMap(({ part }) => (part.type === "thinking" ? [part] : []));
    if (wires.length !== parts.length) return;
    for (const [position, part] of parts.entries()) {
      if (part.opaque === null) saveEncryptedReasoning(draft, part, asFields(wires[position]));
    }
  }

  function end(response: Fields, incomplete: boolean): void {
    if (response.error) throw errorFromEvent(response);
    const output = asList(response.output).map(asFields);
    // Some gateways give the items, or all of one type, only here.
    const streamed = new Set([...items.values()].map(({ part }) => ITEM_TYPES[part.type]));
    for (const [position, wire] of output.entries()) {
      // Reasoning must come before what it led to, so it cannot be added afterwards.
      const isLate = wire.type === "reasoning" ? streamed.size === 0 : !streamed.has(asText(wire.type));
      // No streamed item has a negative index.
      if (isLate) complete(-1 - position, wire);
    }
    saveLateReasoning(output);
    readFinish(draft, refused ? "refusal" : reasonOf(response, incomplete));
    draft.ended = true;
  }

  function read(data: string): void {
    if (data === "[DONE]") return;
    const event = parseEvent(data);
    const index = asCount(event.output_index);
    const part = items.get(index)?.part;
    const response = asFields(event.response);
    if (response.usage) readUsage(draft, asFields(response.usage));
    refused ||= event.type === "response.refusal.delta" && asText(event.delta) !== "";
    switch (event.type) {
      case "response.output_item.added":
        add(index, asFields(event.item));
        break;
      case "response.output_text.delta":
      case "response.refusal.delta":
      case "response.reasoning_text.delta":
      case "response.reasoning_summary_text.delta":
      case "response.function_call_arguments.delta":
        if (part) draft.write(part, asText(event.delta));
        break;
      case "response.function_call_arguments.done":
        if (part) completeContent(draft, part, asArguments(event.arguments));
        break;
      case "response.reasoning_summary_part.added":
        if (part?.type === "thinking" && part.text !== "") draft.write(part, "\n\n");
        break;
      case "response.output_item.done":
        complete(index, asFields(event.item));
        break;
      case "response.completed":
      case "response.incomplete":
        end(response, event.type === "response.incomplete");
        break;
      case "response.failed":
        throw response.error ? errorFromEvent(response) : new AttemptError("stream", "the response failed");
      default:
        if (event.type === "error" || event.error) throw errorFromEvent(event);
    }
  }

  return { read, parts: () => withTaggedThinking(draft.parts()) };
}
