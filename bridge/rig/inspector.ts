// Readings of the tree and runs of the tests that report what they are told to, when they are told to.

import { sha256 } from "../../engine/core/texts.ts";
import type { TreeSeen } from "../../engine/features/changes/tree.ts";
import type { SuiteOrder, SuiteSeen } from "../../engine/features/verify/suite.ts";
import { TestState } from "../../model/workspace/verify.ts";
import type { Act, Effect } from "./acts.ts";

/** "+a" is new, "-b" gone and "c" rewritten; "=d" is touched, "!e" is known to be gone, and "partial" says so of the reading. */
export function treeFrom(words: string[]): TreeSeen {
  const differences = words
    .filter((word) => word !== "partial")
    .map((word): TreeSeen["differences"][number] => ({
      path: word.replace(/^[-+=!]/, ""),
      before: word.startsWith("+") ? "absent" : "present",
      after: /^[-!]/.test(word) ? "absent" : "present",
      sameShape: true,
      content: word.startsWith("=") ? "same" : "different",
      clock: "written",
      ...(word.startsWith("!") && { gone: true }),
    }));
  const digest = sha256(words.filter((word) => !word.startsWith("=")).join());
  return { reading: { digest, files: 0, partial: words.includes("partial") }, differences };
}

/** Each word is a test, as NAME:BEFORE:AFTER. */
export function suiteFrom(exitCode: number, words: string[]): SuiteSeen {
  const groups = words.map((word) => {
    const [name = "", before, after] = word.split(":");
    return { before: TestState.parse(before), after: TestState.parse(after), count: 1, names: [name] };
  });
  return {
    command: "test",
    exitCode,
    tests: groups.length,
    outputEnd: "",
    isLogged: false,
    groups,
    roster: JSON.stringify({ tests: groups.map(({ names, after }) => [names[0], after]) }),
  };
}

export class HandInspector {
  /** How each test stood before the work, as the run that is under way was told. */
  testsBefore: [name: string, state: TestState][] = [];
  readonly #note: (effect: Effect) => void;
  #tree: ((seen: TreeSeen) => void) | undefined;
  #tests: ((seen: SuiteSeen) => void) | undefined;
  #hasLeftover = false;
  #onProcessesEnd: (() => void) | undefined;

  constructor(note: (effect: Effect) => void) {
    this.#note = note;
  }

  get awaited(): "tree" | "tests" | null {
    return this.#tree ? "tree" : this.#tests ? "tests" : null;
  }

  readonly readTree = (): Promise<TreeSeen> => {
    this.#note({ kind: "tree" });
    return new Promise((resolve) => (this.#tree = resolve));
  };

  readonly runSuite = ({ roster, stop, force }: SuiteOrder): Promise<SuiteSeen> => {
    this.testsBefore = JSON.parse(roster ?? "{}").tests ?? [];
    this.#note({ kind: "tests" });
    return new Promise((resolve) => {
      this.#tests = resolve;
      stop.addEventListener("abort", () => this.#tests === resolve && this.#note({ kind: "TERM tests" }));
      force.addEventListener("abort", () => this.#tests === resolve && this.#note({ kind: "KILL tests" }));
    });
  };

  readonly endProcesses = async (force: AbortSignal): Promise<void> => {
    if (!this.#hasLeftover) return;
    this.#note({ kind: "TERM processes" });
    force.addEventListener("abort", () => this.#hasLeftover && this.#note({ kind: "KILL processes" }));
    await new Promise<void>((resolve) => (this.#onProcessesEnd = resolve));
  };

  report(act: Extract<Act, { kind: "tree" | "tests" | "leftover" | "processes_end" }>): void {
    if (act.kind === "leftover" || act.kind === "processes_end") {
      this.#hasLeftover = act.kind === "leftover";
      if (!this.#hasLeftover) this.#onProcessesEnd?.();
      return;
    }
    if (act.kind === "tree" && this.#tree) this.#tree(act.seen);
    else if (act.kind === "tests" && this.#tests) this.#tests(act.seen);
    else throw new Error(`no task waits for the ${act.kind}`);
    [this.#tree, this.#tests] = [undefined, undefined];
  }
}
