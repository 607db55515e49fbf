// Snapshots and runs of the tests that report what they are told to, when they are told to.

import { sha256 } from "../../engine/core/texts.ts";
import type { SnapshotResult } from "../../engine/features/checkpoints/differences.ts";
import type { SuiteOptions, SuiteResult } from "../../engine/features/verify/suite.ts";
import { TestState } from "../../model/workspace/verify.ts";
import type { Action, Effect } from "./actions.ts";

/** "+a" is new, "-b" gone and "c" rewritten; "=d" is touched, "!e" is known to be gone, and "partial" marks the snapshot as partial. */
export function treeFrom(words: string[]): SnapshotResult {
  const differences = words
    .filter((word) => word !== "partial")
    .map((word): SnapshotResult["differences"][number] => ({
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
export function suiteFrom(exitCode: number, words: string[]): SuiteResult {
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

export class ManualTasks {
  /** How each test stood before the work, as the run that is under way was told. */
  testsBefore: [name: string, state: TestState][] = [];
  readonly #note: (effect: Effect) => void;
  #tree: ((seen: SnapshotResult) => void) | undefined;
  #tests: ((seen: SuiteResult) => void) | undefined;
  #hasLeftover = false;
  #onProcessesEnd: (() => void) | undefined;

  constructor(note: (effect: Effect) => void) {
    this.#note = note;
  }

  get awaited(): "tree" | "tests" | null {
    return this.#tree ? "tree" : this.#tests ? "tests" : null;
  }

  readonly snapshotDirectory = (): Promise<SnapshotResult> => {
    this.#note({ kind: "tree" });
    return new Promise((resolve) => (this.#tree = resolve));
  };

  readonly runSuite = ({ roster, stop, force }: SuiteOptions): Promise<SuiteResult> => {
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

  report(act: Extract<Action, { kind: "tree" | "tests" | "leftover" | "processes_end" }>): void {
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
