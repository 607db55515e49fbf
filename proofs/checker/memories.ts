// The values that one law's memory takes in one world, each kept once, with what is known of its steps.
import { Hash, NotJson } from "./hash.ts";
import type { Label } from "./labels.ts";
import { atomOf, isSequence, isTime, type RenameOptions, type Renaming, renamed } from "./renaming.ts";

/** The search cannot give this law a verdict. The message says why, and what to do. */
export class Undecidable extends Error {}

export const NEVER_SETTLES =
  "its memory never settles, so the search has no end. Remember less: hold a count at the largest value that matters, as with Math.min(count + 1, 3), and drop an id once its call or job has ended";

export interface Memory {
  readonly index: number;
  readonly value: unknown;
  /** Null if it holds nothing to rename. */
  readonly renamed: Map<Renaming, Memory> | null;
  readonly afterLabel: Map<Label, Memory | null>;
}

function frozen<Value>(value: Value): Value {
  if (typeof value === "object" && value !== null)
    for (const part of Object.values(Object.freeze(value))) frozen(part);
  return value;
}

export class MemoryTable extends Hash {
  readonly #all = new Map<number, Memory>();
  readonly #options: RenameOptions;
  readonly #most: number;
  #hasNames = false;

  constructor(options: RenameOptions, most: number) {
    super();
    this.#options = options;
    this.#most = most;
  }

  of(value: unknown): Memory {
    this.#hasNames = false;
    try {
      this.value(value);
    } catch (error) {
      if (!(error instanceof NotJson || error instanceof RangeError)) throw error;
      const part = error instanceof NotJson ? error.message : "itself";
      throw new Undecidable(
        `its memory holds ${part}; keep to plain objects, lists, strings, numbers, booleans and null`,
      );
    }
    const key = this.finish();
    let memory = this.#all.get(key);
    if (memory === undefined) {
      if (this.#all.size >= this.#most) throw new Undecidable(NEVER_SETTLES);
      const copy = frozen(structuredClone(value));
      memory = {
        index: this.#all.size,
        value: copy,
        renamed: this.#hasNames ? new Map() : null,
        afterLabel: new Map(),
      };
      this.#all.set(key, memory);
    }
    return memory;
  }

  rename(memory: Memory, renaming: Renaming | null): Memory {
    if (memory.renamed === null || renaming === null) return memory;
    let after = memory.renamed.get(renaming);
    if (after === undefined) {
      after = this.of(renamed(memory.value, renaming, this.#options));
      memory.renamed.set(renaming, after);
    }
    return after;
  }

  protected override object(object: Record<string, unknown>): void {
    const prototype = Object.getPrototypeOf(object);
    if (prototype !== Object.prototype && prototype !== null)
      throw new NotJson(`a ${object.constructor?.name}`);
    super.object(object);
  }

  protected override text(text: string): void {
    const { code, id, sequence, pieces } = atomOf(text);
    this.#hasNames ||= id !== null || sequence !== null || pieces !== null;
    this.add(code);
    if (id !== null) super.number(id.serial);
  }

  protected override number(number: number): void {
    this.#hasNames ||= isTime(number) || isSequence(number);
    super.number(number);
  }
}
