// Prompts and outputs as the GenAI conventions write them. Each text is masked, and then cut to its share of an attribute.
import { clip } from "../../base/text.ts";

/** The characters of text in one attribute, and the parts that share them. */
const MAX_TEXT = 16_384;
export const MAX_PARTS = 64;

export type Part =
  | { type: "text" | "reasoning"; content: string }
  | { type: "tool_call"; id: string; name: string; arguments: string }
  | { type: "tool_call_response"; id: string; response: string };

export interface Message {
  role: "user" | "assistant" | "tool";
  parts: Part[];
  finish_reason?: string;
}

export class Content {
  readonly #hide: (text: string) => string;

  constructor(hide: (text: string) => string) {
    this.#hide = hide;
  }

  text(text: string, length = MAX_TEXT): string {
    return clip(this.#hide(text), length);
  }

  #part(part: Part, length: number): Part {
    if (part.type === "tool_call") return { ...part, arguments: this.text(part.arguments, length) };
    if (part.type === "tool_call_response") return { ...part, response: this.text(part.response, length) };
    return { ...part, content: this.text(part.content, length) };
  }

  instructions(content: string): string {
    return JSON.stringify([this.#part({ type: "text", content }, MAX_TEXT)]);
  }

  messages(messages: readonly Message[]): string | undefined {
    const kept = messages.map((message) => ({ ...message, parts: message.parts.slice(0, MAX_PARTS) }));
    const length = Math.floor(MAX_TEXT / Math.max(1, kept.flatMap(({ parts }) => parts).length));
    const cut = kept.map((it) => ({ ...it, parts: it.parts.map((part) => this.#part(part, length)) }));
    return cut.length === 0 ? undefined : JSON.stringify(cut);
  }
}
