// Finds many byte patterns in one pass, at a cost that does not grow with their number.
//
// A pattern of n bytes covers one of the 4-byte words that are read every n - 3 bytes. So only those words
// are read, and each is looked up among the words with which a pattern could cover it.

/** A shorter pattern, such as "true", would match ordinary text. */
export const SHORTEST_PATTERN = 6;
const WORD_BYTES = 4;
const LONGEST_STRIDE = 13;
const FILTER_BITS = 16;

export interface Pattern {
  bytes: Buffer;
  /** How many bytes at each end only give the context, and are not masked. */
  before: number;
  after: number;
}

/** The end is exclusive. `from` is where the whole pattern starts. */
export interface PatternMatch {
  from: number;
  start: number;
  end: number;
}

function slotOf(word: number): number {
  return Math.imul(word, 0x9e3779b1) >>> (32 - FILTER_BITS);
}

function addTo<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list === undefined) lists.set(key, [item]);
  else list.push(item);
}

/** The next position, in steps of `stride`, whose word passes the filter. It is the hot loop of a flood. */
function nextCandidate(view: DataView, filter: Uint8Array, from: number, stride: number): number {
  const last = view.byteLength - WORD_BYTES;
  for (let at = from; at <= last; at += stride) if (filter[slotOf(view.getInt32(at, true))] === 1) return at;
  return -1;
}

/** Unlike `Buffer.compare`, it is cheap when the first bytes differ. */
function holdsAt(bytes: Buffer, at: number, pattern: Buffer, length: number): boolean {
  for (let index = 0; index < length; index++) if (bytes[at + index] !== pattern[index]) return false;
  return true;
}

export class PatternIndex {
  readonly #stride: number;
  readonly #longest: number;
  readonly #filter = new Uint8Array(2 ** FILTER_BITS);
  readonly #byWord = new Map<number, { pattern: Pattern; offset: number }[]>();
  readonly #byFirstByte = new Map<number | undefined, Buffer[]>();

  constructor(patterns: readonly Pattern[]) {
    const lengths = patterns.map(({ bytes }) => bytes.length);
    this.#stride = lengths.reduce(
      (least, length) => Math.min(least, length - WORD_BYTES + 1),
      LONGEST_STRIDE,
    );
    this.#longest = lengths.reduce((most, length) => Math.max(most, length), 0);
    for (const pattern of patterns) {
      addTo(this.#byFirstByte, pattern.bytes[0], pattern.bytes);
      for (let offset = 0; offset < this.#stride; offset++) {
        const word = pattern.bytes.readInt32LE(offset);
        this.#filter[slotOf(word)] = 1;
        addTo(this.#byWord, word, { pattern, offset });
      }
    }
  }

  /** Every match, also those that overlap, in no order. */
  matchesIn(bytes: Buffer): PatternMatch[] {
    const matches: PatternMatch[] = [];
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const next = (from: number): number => nextCandidate(view, this.#filter, from, this.#stride);
    for (let at = next(0); at >= 0; at = next(at + this.#stride)) {
      for (const { pattern, offset } of this.#byWord.get(view.getInt32(at, true)) ?? []) {
        const [from, { length }] = [at - offset, pattern.bytes];
        if (holdsAt(bytes, from, pattern.bytes, length))
          matches.push({ from, start: from + pattern.before, end: from + length - pattern.after });
      }
    }
    return matches;
  }

  /** The first position from which the rest of `bytes` is the start of a pattern, or their length. */
  unfinishedFrom(bytes: Buffer): number {
    for (let at = Math.max(0, bytes.length - this.#longest + 1); at < bytes.length; at++) {
      const rest = bytes.length - at;
      const patterns = this.#byFirstByte.get(bytes[at]);
      if (patterns?.some((pattern) => pattern.length > rest && holdsAt(bytes, at, pattern, rest))) return at;
    }
    return bytes.length;
  }
}
