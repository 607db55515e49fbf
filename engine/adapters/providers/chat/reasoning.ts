// The reasoning in a Chat Completions stream, which each server puts in different fields.

import type { TextBlock, ThinkingBlock } from "../../../core/provider.ts";
import type { ReplyDraft } from "../draft.ts";
import { asFields, asList, asText, type Fields, isFields } from "../fields.ts";
import { splitAtUnmatchedClose } from "../think-tags.ts";

const TEXT_FIELDS = ["reasoning_content", "reasoning"] as const;

/** OpenRouter streams one block as many details of the same type and index. */
function continues(block: Fields, detail: Fields): boolean {
  if (block.type !== detail.type || block.index !== detail.index || block.signature) return false;
  return detail.type === "reasoning.text" || detail.type === "reasoning.summary";
}

function mergeDetail(block: Fields, detail: Fields): Fields {
  const field = detail.type === "reasoning.text" ? "text" : "summary";
  const given = Object.fromEntries(Object.entries(detail).filter(([, value]) => value !== null));
  return { ...block, ...given, [field]: asText(block[field]) + asText(detail[field]) };
}

/** Content is a string, except from Mistral, which may send a list of typed pieces. */
export function contentText(content: unknown): string {
  if (!Array.isArray(content)) return asText(content);
  return content.map((piece) => asText(asFields(piece).text)).join("");
}

export class ReasoningCollector {
  readonly #draft: ReplyDraft;
  readonly #part: ThinkingBlock;
  readonly #details: Fields[] = [];
  #field: (typeof TEXT_FIELDS)[number] | undefined;
  #extraContent: Fields | undefined;
  #isInContent = false;
  #fieldText = "";

  constructor(draft: ReplyDraft) {
    this.#draft = draft;
    this.#part = draft.startThinking();
  }

  read(delta: Fields): void {
    const field = TEXT_FIELDS.find((name) => asText(delta[name]) !== "");
    if (field !== undefined) {
      this.#field = field;
      this.#fieldText += asText(delta[field]);
      this.#draft.write(this.#part, asText(delta[field]));
    }
    // DeepSeek wants the field back even when it thought nothing.
    if (delta.reasoning_content === "") this.#field ??= "reasoning_content";
    for (const piece of asList(delta.content).map(asFields)) {
      if (piece.type !== "thinking") continue;
      this.#isInContent = true;
      this.#draft.write(this.#part, contentText(piece.thinking));
    }
    for (const detail of asList(delta.reasoning_details).map(asFields)) {
      const readable = asText(detail.text) || asText(detail.summary);
      if (field === undefined) this.#draft.write(this.#part, readable);
      this.#addDetail(detail, readable);
    }
    if (isFields(delta.extra_content)) this.#extraContent = delta.extra_content;
  }

  /** Adds thinking that came in tags. It is shown and stored, but not sent back to the model. */
  write(piece: string): void {
    this.#draft.write(this.#part, piece);
  }

  /** Some thinking looks like text until its closing tag arrives. */
  moveThinkingFromText(text: TextBlock): void {
    const split = this.#part.text === "" ? splitAtUnmatchedClose(text.text) : null;
    if (split === null) return;
    this.#part.text = split.thinking;
    text.text = split.text;
  }

  /** Stores what must be sent back with the message and its calls, under the original field names. */
  saveOpaque(callExtras: readonly (Fields | null)[]): void {
    const message: Record<string, unknown> = {};
    if (this.#details.length > 0) message.reasoning_details = this.#details;
    else if (this.#field !== undefined) message[this.#field] = this.#fieldText;
    if (this.#extraContent !== undefined) message.extra_content = this.#extraContent;

    const inContent = this.#isInContent && this.#part.text !== "" ? this.#part.text : undefined;
    if (Object.keys(message).length === 0 && callExtras.every((extras) => extras === null) && !inContent)
      return;
    this.#part.opaque = JSON.stringify({ message, calls: callExtras, inContent });
  }

  #addDetail(detail: Fields, readable: string): void {
    const block = this.#details.at(-1);
    if (block !== undefined && continues(block, detail)) {
      this.#draft.count(readable + asText(detail.signature));
      this.#details[this.#details.length - 1] = mergeDetail(block, detail);
    } else {
      this.#draft.count(JSON.stringify(detail));
      this.#details.push(detail);
    }
  }
}
