// The one masker: it replaces known values in texts and in streams, also where escapes stand inside them.
import { ESC, ESCAPES, unfinishedEscapeAt } from "../escapes.ts";
import { type Pattern, PatternIndex, type PatternMatch, SHORTEST_PATTERN } from "./pattern-index.ts";

export const MASK_WORDS = "[key hidden]";
/** A stream holds back at most this much, even if secrets overlap without end. */
const MAX_HELD_BYTES = 256 * 1024;
const NOTHING = Buffer.alloc(0);

/** A value that is masked only between these two texts. */
export interface InContext {
  before: string;
  value: string;
  after: string;
}

export interface MaskedStream {
  /** The result is valid for as long as `chunk` is. */
  pass(chunk: Uint8Array): Uint8Array;
  /** What was held back, once the stream has ended. */
  rest(): Uint8Array;
}

export function holdsMask(text: string): boolean {
  return text.includes(MASK_WORDS);
}

/** Padded, so that a page that was cut to fit still fits, and a column is where it was. */
function maskOf(length: number): string {
  return MASK_WORDS.padEnd(length, "*");
}

/** The bytes that a terminal would show, and where each of them is in `raw`. */
function withoutEscapes(raw: Buffer): { shown: Buffer; rawAt(index: number): number } {
  const shifts: { from: number; by: number }[] = [];
  let removed = 0;
  const text = raw.toString("latin1").replace(ESCAPES, (sequence: string, at: number) => {
    shifts.push({ from: at - removed, by: removed + sequence.length });
    removed += sequence.length;
    return "";
  });
  const rawAt = (index: number): number => {
    let [low, high] = [0, shifts.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((shifts[middle]?.from ?? 0) <= index) low = middle + 1;
      else high = middle;
    }
    return index + (shifts[low - 1]?.by ?? 0);
  };
  return { shown: Buffer.from(text, "latin1"), rawAt };
}

/** In order, with those that overlap joined. */
function mergeOverlapping(matches: PatternMatch[]): PatternMatch[] {
  const joined: PatternMatch[] = [];
  for (const match of matches.sort((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    if (last === undefined || match.start >= last.end) joined.push(match);
    else Object.assign(last, { from: Math.min(last.from, match.from), end: Math.max(last.end, match.end) });
  }
  return joined;
}

function replaceMatches(bytes: Buffer, matches: readonly PatternMatch[]): Buffer {
  if (matches.length === 0) return bytes;
  const pieces: Buffer[] = [];
  let done = 0;
  for (const { start, end } of matches) {
    const secret = bytes.toString("latin1", start, end);
    // The escapes stay, or a colour that starts inside the secret would never end.
    const escapes = secret.match(ESCAPES)?.join("") ?? "";
    pieces.push(
      bytes.subarray(done, start),
      Buffer.from(maskOf(secret.length - escapes.length) + escapes, "latin1"),
    );
    done = end;
  }
  return Buffer.concat([...pieces, bytes.subarray(done)]);
}

export class Masker {
  readonly #patterns = new Map<string, Pattern>();
  #index: PatternIndex | undefined;

  constructor(values: readonly string[] = []) {
    for (const value of values) this.add(value);
  }

  /** It only grows. */
  get size(): number {
    return this.#patterns.size;
  }

  /** A value that is too short to tell from ordinary text, even with its context, is skipped. */
  add(secret: string | InContext): void {
    const { before, value, after } =
      typeof secret === "string" ? { before: "", value: secret, after: "" } : secret;
    const [key, bytes] = [`${before}\0${value}\0${after}`, Buffer.from(before + value + after)];
    if (bytes.length < SHORTEST_PATTERN || this.#patterns.has(key)) return;
    this.#patterns.set(key, { bytes, before: Buffer.byteLength(before), after: Buffer.byteLength(after) });
    this.#index = undefined;
  }

  /** Whether a known value would get exactly this mask, and no shorter value would. */
  gives(mask: string): boolean {
    const fits = ({ bytes, before, after }: Pattern): boolean =>
      bytes.length - before - after === mask.length;
    return mask !== MASK_WORDS && [...this.#patterns.values()].some(fits);
  }

  /** From `openFrom` on, more bytes could complete a secret. */
  #search(bytes: Buffer): { matches: PatternMatch[]; openFrom: number } {
    if (this.size === 0) return { matches: [], openFrom: bytes.length };
    this.#index ??= new PatternIndex([...this.#patterns.values()]);
    const [matches, openFrom] = [this.#index.matchesIn(bytes), this.#index.unfinishedFrom(bytes)];
    if (!bytes.includes(ESC)) return { matches: mergeOverlapping(matches), openFrom };

    const { shown, rawAt } = withoutEscapes(bytes.subarray(0, unfinishedEscapeAt(bytes)));
    for (const { from, start, end } of this.#index.matchesIn(shown))
      matches.push({ from: rawAt(from), start: rawAt(start), end: rawAt(end - 1) + 1 });
    return {
      matches: mergeOverlapping(matches),
      openFrom: Math.min(openFrom, rawAt(this.#index.unfinishedFrom(shown))),
    };
  }

  /** The secrets in a text, exactly as they appear in it. */
  found(text: string): string[] {
    const bytes = Buffer.from(text);
    return this.#search(bytes).matches.map(({ start, end }) => bytes.toString("utf8", start, end));
  }

  readonly mask = (text: string): string => {
    if (this.size === 0) return text;
    const bytes = Buffer.from(text);
    const { matches } = this.#search(bytes);
    return matches.length === 0 ? text : replaceMatches(bytes, matches).toString();
  };

  /** Masks in place, so a short secret's mask is cut to its length. Returns whether anything changed. */
  overwrite(bytes: Buffer): boolean {
    const { matches } = this.#search(bytes);
    for (const { start, end } of matches) bytes.write(maskOf(end - start), start, end - start, "latin1");
    return matches.length > 0;
  }

  /** The result is the same wherever the chunks end. */
  stream(): MaskedStream {
    let held = NOTHING;
    return {
      pass: (chunk) => {
        const given = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
        const bytes = held.length === 0 ? given : Buffer.concat([held, given]);
        const { matches, openFrom } = this.#search(bytes);
        let passed = openFrom;
        for (const { from, end } of matches.toReversed()) if (end > passed) passed = Math.min(passed, from);
        if (bytes.length - passed > MAX_HELD_BYTES) passed = bytes.length;
        held = Buffer.from(bytes.subarray(passed));
        return replaceMatches(
          bytes.subarray(0, passed),
          matches.filter(({ end }) => end <= passed),
        );
      },
      rest: () => replaceMatches(held, this.#search(held).matches),
    };
  }
}
