// A server without a reasoning parser leaves a model's thinking at the start of the content, in tags.
import type { ReplyBlock } from "../../core/provider.ts";

const TAGS: readonly (readonly [open: string, close: string])[] = [
  ["<think>", "</think>"],
  ["<thinking>", "</thinking>"],
  ["<thought>", "</thought>"],
  ["[THINK]", "[/THINK]"],
];

/** More leading whitespace than this is treated as text. Buffering it would make the stream look stalled. */
const MAX_PENDING_CHARACTERS = 64;

/** Splits content as it streams. It holds back only what may be the start of a tag. */
export class ThinkTagSplitter {
  readonly #write: (kind: "text" | "thinking", piece: string) => void;
  #state: "start" | "thinking" | "after" | "text" = "start";
  #close = "";
  #pending = "";

  constructor(write: (kind: "text" | "thinking", piece: string) => void) {
    this.#write = write;
  }

  read(piece: string): void {
    let rest = this.#pending + piece;
    this.#pending = "";
    if (this.#state === "start") rest = this.#readStart(rest);
    if (this.#state === "thinking") rest = this.#readThinking(rest);
    if (this.#state === "after") {
      rest = rest.trimStart();
      if (rest !== "") this.#state = "text";
    }
    if (this.#state === "text") this.#write("text", rest);
  }

  end(): void {
    this.#write(this.#state === "thinking" ? "thinking" : "text", this.#pending);
    this.#pending = "";
  }

  #readStart(content: string): string {
    const start = content.trimStart();
    const [open, close] = TAGS.find(([tag]) => start.startsWith(tag)) ?? [];
    if (open !== undefined && close !== undefined) {
      this.#state = "thinking";
      this.#close = close;
      return start.slice(open.length);
    }
    if (content.length < MAX_PENDING_CHARACTERS && TAGS.some(([tag]) => tag.startsWith(start)))
      this.#pending = content;
    else this.#state = "text";
    return content;
  }

  #readThinking(content: string): string {
    const close = this.#close;
    const end = content.indexOf(close);
    if (end >= 0) {
      this.#write("thinking", content.slice(0, end));
      this.#state = "after";
      return content.slice(end + close.length);
    }
    const last = content.lastIndexOf(close.charAt(0));
    const whole = last >= 0 && close.startsWith(content.slice(last)) ? last : content.length;
    this.#write("thinking", content.slice(0, whole));
    this.#pending = content.slice(whole);
    return "";
  }
}

/** As templates write it: straight under the thinking, with a blank line before the answer. */
const UNMATCHED_CLOSE = /(?<=^\s{0,4}|[^:\s] ?\n)<\/think>(?=\n\n|\s*$)/;

/**
 * Some chat templates open the tag in the prompt, so the content has only its end. A text that opens the tag itself,
 * has it twice, has it in code or leads up to it with a colon only mentions the tag.
 */
export function splitAtUnmatchedClose(content: string): { thinking: string; text: string } | null {
  const [thinking = "", text, ...more] = content.split("</think>");
  if (text === undefined || more.length > 0 || !UNMATCHED_CLOSE.test(content)) return null;
  if (thinking.includes("<think>") || thinking.split(/```|~~~/).length % 2 === 0) return null;
  return { thinking, text: text.trimStart() };
}

/** For local servers that speak the other two formats. A reply that has thinking of its own is left as it is. */
export function withTaggedThinking(parts: ReplyBlock[]): ReplyBlock[] {
  const first = parts.find((part) => part.type === "text");
  if (first === undefined || parts.some((part) => part.type === "thinking" && part.text !== "")) return parts;
  const [tagged, thinking = ""] = /^\s*<think>(.*?)<\/think>\s*/s.exec(first.text) ?? [];
  if (tagged === undefined) return parts;
  const text = first.text.slice(tagged.length);
  const rest = parts.flatMap((part) => (part !== first ? [part] : text === "" ? [] : [{ ...first, text }]));
  return thinking.trim() === "" ? rest : [{ type: "thinking", text: thinking, opaque: null }, ...rest];
}
