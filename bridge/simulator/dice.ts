import { hash } from "node:crypto";

/** Random choices that a seed decides. */
export class Dice {
  readonly #seed: string;
  #rolls = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  below(bound: number): number {
    return Number.parseInt(hash("sha256", `${this.#seed} ${this.#rolls++}`).slice(0, 8), 16) % bound;
  }

  oneIn(times: number): boolean {
    return this.below(times) === 0;
  }

  pick<Item>(items: readonly Item[]): Item {
    const item = items[this.below(items.length)];
    if (item === undefined) throw new Error("there is nothing to pick from");
    return item;
  }
}
