// Ids, sequences and times mean nothing in themselves: only which ids are equal, the order of sequences, and how long
// ago a time was. A renaming takes them to standard values, so that a state is the same however it was reached.
import { idOf } from "../../laws/session/worlds/state.ts";
import type { Origin } from "../../laws/session/worlds/steps.ts";
import { textCode } from "./hash.ts";

/**
 * A renamed state stands here. Times and sequences are far from each other and from every other number, so they are
 * known by their size, wherever a state or a law keeps them.
 */
export const ORIGIN: Origin = { now: 500_000_000, sequence: 100_000_000, serial: 4096 };

export const isTime = (number: number): boolean => number > 400_000_000 && number < 600_000_000;
export const isSequence = (number: number): boolean => number > 90_000_000 && number < 110_000_000;

/** Between two sequences of a state, for those that only a law remembers. */
const SEQUENCE_GAP = 64;

/** Where the ids start that only a law remembers. They never come up again. */
const FIRST_UNUSED_SERIAL = 8192;

/** How a text is read. An id may be followed by more words, and an object's key may be a sequence. */
export interface Atom {
  /** Of all but the id's serial number. */
  code: number;
  id: { prefix: string; serial: number; rest: string } | null;
  sequence: number | null;
  /** For JSON that holds ids, as a policy's own memory may: its pieces, of which every second is an id. */
  pieces: string[] | null;
}

const atoms = new Map<string, Atom>();

export function atomOf(text: string): Atom {
  let atom = atoms.get(text);
  if (atom === undefined) {
    const [, prefix, digits = "", rest = ""] = /^([a-z]+)_(0[0-9a-f]{31})(.*)$/s.exec(text) ?? [];
    const id = prefix === undefined ? null : { prefix, serial: Number.parseInt(digits, 16), rest };
    const sequence = /^\d+$/.test(text) && isSequence(Number(text)) ? Number(text) : null;
    const pieces = /^["[{]/.test(text) ? text.split(/(?<=")([a-z]+_0[0-9a-f]{31})(?=")/) : [];
    const code = textCode(id ? `${prefix}_${rest}` : text);
    atom = { code, id, sequence, pieces: pieces.length > 1 ? pieces : null };
    atoms.set(text, atom);
  }
  return atom;
}

export interface Renaming {
  /** The serial numbers of a state's ids, in the order of their first use. Each becomes its index. */
  serials: readonly number[];
  /** Its sequences, newest first. */
  sequences: readonly number[];
  /** Its clock. */
  now: number;
}

interface Changes {
  text(text: string): string;
  number(number: number): number;
}

/** Shares every part that does not change. A config has nothing to rename, and is known by its identity. */
function mapped(value: unknown, changes: Changes): unknown {
  if (typeof value === "string") return changes.text(value);
  if (typeof value === "number") return changes.number(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) {
    const items = value.map((item) => mapped(item, changes));
    return items.every((item, index) => item === value[index]) ? value : items;
  }
  const fields = value as Record<string, unknown>;
  let copy = fields;
  let hasNewKeys = false;
  for (const key in fields) {
    hasNewKeys ||= changes.text(key) !== key;
    const field = key === "config" ? fields[key] : mapped(fields[key], changes);
    if (field === fields[key]) continue;
    if (copy === fields) copy = { ...fields };
    copy[key] = field;
  }
  return hasNewKeys
    ? Object.fromEntries(Object.entries(copy).map(([key, it]) => [changes.text(key), it]))
    : copy;
}

/** Added to an id's digits, it changes each of them and keeps the ids in their order. */
const RESPELLING = BigInt(`0x${"1".repeat(32)}`);

/** The value with other ids, which no state holds. */
export function respelled<Value>(value: Value): Value {
  const text = (it: string): string => {
    const { id } = atomOf(it);
    return id === null ? it : `${id.prefix}_${(BigInt(id.serial) + RESPELLING).toString(16)}${id.rest}`;
  };
  return mapped(value, { text, number: (it) => it }) as Value;
}

/** The index of the first of `sequences`, which descend, that is no greater than `sequence`. */
export function rankOf(sequences: readonly number[], sequence: number): number {
  let [low, high] = [0, sequences.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sequences[middle] as number) > sequence) low = middle + 1;
    else high = middle;
  }
  return low;
}

function sequencesIn(value: unknown): number[] {
  const found = new Set<number>();
  const number = (it: number): number => {
    if (isSequence(it)) found.add(it);
    return it;
  };
  const text = (it: string): string => {
    number(atomOf(it).sequence ?? 0);
    return it;
  };
  mapped(value, { number, text });
  return [...found];
}

export interface RenameOptions {
  /** False for a law that is shown no time and no sequence, whose numbers are all its own. */
  numbers: boolean;
  /** Earlier times all become the same. */
  horizonMs: number;
}

export function renamed<Value>(
  value: Value,
  renaming: Renaming,
  { numbers, horizonMs }: RenameOptions,
): Value {
  const { serials, sequences, now } = renaming;
  const unused: number[] = [];
  let own: number[] | undefined;

  const serialOf = (serial: number): number => {
    const index = serials.indexOf(serial);
    if (index >= 0) return index;
    if (!unused.includes(serial)) unused.push(serial);
    return FIRST_UNUSED_SERIAL + unused.indexOf(serial);
  };
  const sequenceOf = (sequence: number): number => {
    const rank = rankOf(sequences, sequence);
    if (sequences[rank] === sequence) return ORIGIN.sequence - SEQUENCE_GAP * (rank + 1);
    own ??= sequencesIn(value);
    const newer = own.filter((other) => other > sequence && other < (sequences[rank - 1] ?? Infinity));
    return ORIGIN.sequence - SEQUENCE_GAP * rank - 1 - newer.length;
  };
  const textOf = (text: string): string => {
    const { id, sequence, pieces } = atomOf(text);
    if (id !== null) return idOf(id.prefix, serialOf(id.serial)) + id.rest;
    if (pieces !== null) return pieces.map(textOf).join("");
    return numbers && sequence !== null ? String(sequenceOf(sequence)) : text;
  };
  return mapped(value, {
    text: textOf,
    number(number) {
      if (numbers && isTime(number)) return ORIGIN.now - Math.min(now - number, horizonMs);
      return numbers && isSequence(number) ? sequenceOf(number) : number;
    },
  }) as Value;
}
