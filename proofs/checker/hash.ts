// A 53-bit hash of plain data. Among the 50,000 states of a large world, two collide less than once in a million times.

const codes = new Map<string, number>();

/** A different small number for each text. */
export function textCode(text: string): number {
  let code = codes.get(text);
  if (code === undefined) {
    code = codes.size;
    codes.set(text, code);
  }
  return code;
}

/** Negative, so that none is the code of a text. */
export const TAG = {
  undefined: -1,
  null: -2,
  true: -3,
  false: -4,
  integer: -5,
  number: -6,
  list: -7,
  object: -8,
  end: -9,
  id: -10,
  time: -11,
  sequence: -12,
};

export class NotJson extends Error {}

export class Hash {
  #low = 0;
  #high = 0;

  /** Gives the hash of what was added, and starts anew. */
  finish(): number {
    this.add(TAG.end);
    const hash = (this.#high >>> 11) * 2 ** 32 + (this.#low >>> 0);
    this.#low = 0;
    this.#high = 0;
    return hash;
  }

  add(word: number): void {
    const low = Math.imul(this.#low ^ word, 0x9e3779b1) + 0x7f4a7c15;
    this.#low = low ^ (low >>> 15);
    const high = Math.imul(this.#high + this.#low, 0x85ebca6b);
    this.#high = high ^ (high >>> 13);
  }

  value(value: unknown): void {
    if (typeof value === "string") this.text(value);
    else if (typeof value === "number") this.number(value);
    else if (typeof value === "boolean") this.add(value ? TAG.true : TAG.false);
    else if (value === null) this.add(TAG.null);
    else if (value === undefined) this.add(TAG.undefined);
    else if (typeof value !== "object") throw new NotJson(`a ${typeof value}`);
    else if (Array.isArray(value)) {
      this.add(TAG.list);
      for (const item of value) this.value(item);
      this.add(TAG.end);
    } else this.object(value as Record<string, unknown>);
  }

  protected object(object: Record<string, unknown>): void {
    this.add(TAG.object);
    for (const key in object) this.field(key, object[key]);
    this.add(TAG.end);
  }

  protected field(key: string, value: unknown): void {
    this.text(key);
    this.value(value);
  }

  protected text(text: string): void {
    this.add(textCode(text));
  }

  protected number(number: number): void {
    const isSmall = (number | 0) === number;
    this.add(isSmall ? TAG.integer : TAG.number);
    this.add(isSmall ? number : textCode(String(number)));
  }
}
