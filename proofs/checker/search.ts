// What the searches of one world are given, and what they find.

/** A law's search of one world. */
export interface Search<Law> {
  law: Law;
  /** The length of the shortest counterexample that any world has given so far. Longer ones are not looked for. */
  shortest(): number;
  /** Called before the law's own code runs, so that the law which never returns can be named. */
  onEnter(): void;
}

/** A run of a world: for each step, its index among the steps that could be taken. */
export type Path = number[];

export type Found =
  | { kind: "holds"; isVacuous: boolean }
  /** For an `eventually`, the `loop` follows the path and repeats forever. If it is empty, nothing more happens. */
  | { kind: "broken"; path: Path; loop?: Path }
  | { kind: "undecided"; reason: string }
  /** The search ended early, because of a counterexample elsewhere. */
  | { kind: "unfinished" };

/** A breadth-first tree, in which each visit knows the one before it. */
export class Visits {
  readonly #parents: number[] = [];
  readonly #edges: number[] = [];

  /** The first visit has the parent -1. */
  add(parent: number, edge: number): number {
    this.#edges.push(edge);
    return this.#parents.push(parent) - 1;
  }

  get count(): number {
    return this.#parents.length;
  }

  pathTo(visit: number): Path {
    const path: Path = [];
    for (let at = visit; this.#parents[at] !== -1; at = this.#parents[at] as number)
      path.push(this.#edges[at] as number);
    return path.reverse();
  }
}

/** A law that has visited more pairs of a state and a memory is taken never to settle. */
export function mostVisits(states: number): number {
  return 100_000 + 30 * states;
}
