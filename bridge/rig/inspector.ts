// Readings of the tree and runs of the tests that report what they are told to, when they are told to.
import type { Inspector } from "../../engine/loop/errands.ts";
import type { SuiteSeen } from "../../engine/verify/suite.ts";
import type { TreeSeen } from "../../engine/workspace/tree.ts";
import type { Act, Effect } from "./acts.ts";

export class HandInspector implements Inspector {
  readonly #note: (effect: Effect) => void;
  #tree: ((seen: TreeSeen) => void) | undefined;
  #tests: ((seen: SuiteSeen) => void) | undefined;

  constructor(note: (effect: Effect) => void) {
    this.#note = note;
  }

  readTree(): Promise<TreeSeen> {
    this.#note({ kind: "tree" });
    return new Promise((resolve) => (this.#tree = resolve));
  }

  runSuite(): Promise<SuiteSeen> {
    this.#note({ kind: "tests" });
    return new Promise((resolve) => (this.#tests = resolve));
  }

  report(act: Extract<Act, { kind: "tree" | "tests" }>): void {
    if (act.kind === "tree" && this.#tree) this.#tree(act.seen);
    else if (act.kind === "tests" && this.#tests) this.#tests(act.seen);
    else throw new Error(`no errand waits for the ${act.kind}`);
    [this.#tree, this.#tests] = [undefined, undefined];
  }
}
