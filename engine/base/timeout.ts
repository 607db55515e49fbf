import { createContext, Script } from "node:vm";
import { codeOf } from "./errors.ts";

let stage: { script: Script; context: { task?: unknown } } | undefined;

/** Runs code that a regular expression could keep busy for years. Undefined if it took too long. */
export function withinTime<Result>(ms: number, task: () => Result): Result | undefined {
  stage ??= { script: new Script("task()"), context: createContext() };
  stage.context.task = task;
  try {
    return stage.script.runInContext(stage.context, { timeout: ms }) as Result;
  } catch (error) {
    if (codeOf(error) === "ERR_SCRIPT_EXECUTION_TIMEOUT") return undefined;
    throw error;
  } finally {
    stage.context.task = undefined;
  }
}
