// The page stores each phrase and each text once, and bounds the texts.
import type { TextRef } from "../../../model/session/schema/facts.ts";
import { asShown, inert } from "../../views/terminal.ts";
import type { Phrase, Text } from "./data.ts";

/** In characters. When the texts together pass their bound, the longest are shortened further. */
const LONGEST_TEXT = 64_000;
const ALL_TEXTS = 12_000_000;
const NEVER_SHORTER_THAN = 500;

export class Phrases {
  readonly #places = new Map<string, Phrase>();

  readonly put = (phrase: string): Phrase => {
    const place = this.#places.get(phrase) ?? this.#places.size;
    this.#places.set(phrase, place);
    return place;
  };

  all(): string[] {
    return [...this.#places.keys()].map(inert);
  }
}

function lengthOf({ start, rest }: Text): number {
  return (start?.length ?? 0) + (rest?.end.length ?? 0);
}

/** A slice would keep the whole of a long text in memory. This also mends a character that was cut in two. */
function copied(slice: string): string {
  return Buffer.from(slice).toString();
}

/** Keeps both ends: a command says what it is doing at its start, and how it went at its end. */
function shortened(text: Text, limit: number): Text {
  const { bytes, start, rest } = text;
  if (start === null || lengthOf(text) <= limit) return text;
  const skipped = (rest?.skipped ?? 0) + lengthOf(text) - limit;
  const end = copied((rest?.end ?? start).slice(-limit / 2));
  return { bytes, start: copied(start.slice(0, limit / 2)), rest: { skipped, end } };
}

export class Texts {
  readonly #places = new Map<string, number>();
  #texts: Text[] = [];
  #limit = LONGEST_TEXT;
  #length = 0;

  put({ $text: hash, bytes }: TextRef, content: string | null, fromShell = false): number {
    const key = `${hash} ${fromShell}`;
    const known = this.#places.get(key);
    if (known !== undefined) return known;

    const readable = fromShell ? asShown : inert;
    const text = shortened({ bytes, start: content === null ? null : readable(content) }, this.#limit);
    const place = this.#texts.push(text) - 1;
    this.#places.set(key, place);
    this.#length += lengthOf(text);
    while (this.#length > ALL_TEXTS && this.#limit > NEVER_SHORTER_THAN) this.#halve();
    return place;
  }

  #halve(): void {
    this.#limit /= 2;
    this.#texts = this.#texts.map((text) => shortened(text, this.#limit));
    this.#length = this.#texts.reduce((sum, text) => sum + lengthOf(text), 0);
  }

  all(): Text[] {
    return this.#texts;
  }
}
