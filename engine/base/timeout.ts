// Time limits: on waiting for a promise, and on synchronous code.
import { createContext, Script } from "node:vm";
import { LONGEST_TIMER_MS } from "./clock.ts";
import { codeOf } from "./errors.ts";

export const TIMED_OUT = Symbol("timed out");

/** Waits for `work`, but at most `ms`. It does not stop the work, and leaves no timer behind. */
export function waitAtMost<Result>(ms: number, work: Promise<Result>): Promise<Result | typeof TIMED_OUT> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, Math.min(ms, LONGEST_TIMER_MS), TIMED_OUT);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

let vm: { script: Script; context: { task?: unknown } } | undefined;

/** Runs code that a regular expression could keep busy for years. Undefined if it took too long. */
export function withinTime<Result>(ms: number, task: () => Result): Result | undefined {
  vm ??= { script: new Script("task()"), context: createContext() };
  vm.context.task = task;
  try {
    return vm.script.runInContext(vm.context, { timeout: ms }) as Result;
  } catch (error) {
    if (codeOf(error) === "ERR_SCRIPT_EXECUTION_TIMEOUT") return undefined;
    throw error;
  } finally {
    vm.context.task = undefined;
  }
}
