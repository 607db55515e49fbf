// The page stores each phrase and each text once, and bounds the texts.
import type { TextRef } from "../../../model/session/schema/facts.ts";
import { renderTerminalOutput, sanitizeForTerminal } from "../../views/terminal.ts";
import type { PhraseId, ReportText } from "./data.ts";

/** In characters. When the texts together pass their bound, the longest are shortened further. */
const LONGEST_TEXT = 64_000;
const ALL_TEXTS = 12_000_000;
const NEVER_SHORTER_THAN = 500;

export class PhraseTable {
  readonly #indexes = new Map<string, PhraseId>();

  readonly put = (phrase: string): PhraseId => {
    const index = this.#indexes.get(phrase) ?? this.#indexes.size;
    this.#indexes.set(phrase, index);
    return index;
  };

  all(): string[] {
    return [...this.#indexes.keys()].map(sanitizeForTerminal);
  }
}

function lengthOf({ start, rest }: ReportText): number {
  return (start?.length ?? 0) + (rest?.end.length ?? 0);
}

/** A slice would keep the whole of a long text in memory. This also mends a character that was cut in two. */
function copied(slice: string): string {
  return Buffer.from(slice).toString();
}

/** Keeps both ends: a command says what it is doing at its start, and how it went at its end. */
function shortened(text: ReportText, limit: number): ReportText {
  const { bytes, start, rest } = text;
  if (start === null || lengthOf(text) <= limit) return text;
  const skipped = (rest?.skipped ?? 0) + lengthOf(text) - limit;
  const end = copied((rest?.end ?? start).slice(-limit / 2));
  return { bytes, start: copied(start.slice(0, limit / 2)), rest: { skipped, end } };
}

export class TextTable {
  readonly #indexes = new Map<string, number>();
  #texts: ReportText[] = [];
  #limit = LONGEST_TEXT;
  #length = 0;

  put({ $text: hash, bytes }: TextRef, content: string | null, fromShell = false): number {
    const key = `${hash} ${fromShell}`;
    const known = this.#indexes.get(key);
    if (known !== undefined) return known;

    const readable = fromShell ? renderTerminalOutput : sanitizeForTerminal;
    const text = shortened({ bytes, start: content === null ? null : readable(content) }, this.#limit);
    const index = this.#texts.push(text) - 1;
    this.#indexes.set(key, index);
    this.#length += lengthOf(text);
    while (this.#length > ALL_TEXTS && this.#limit > NEVER_SHORTER_THAN) this.#halve();
    return index;
  }

  #halve(): void {
    this.#limit /= 2;
    this.#texts = this.#texts.map((text) => shortened(text, this.#limit));
    this.#length = this.#texts.reduce((sum, text) => sum + lengthOf(text), 0);
  }

  all(): ReportText[] {
    return this.#texts;
  }
}
