// Running a law's own code, which may throw, change its inputs or never return.
import { Script } from "node:vm";

const RUN_LIMIT_MS = 60_000;

export class RanTooLong extends Error {}

export function withinLimit<Result>(work: () => Result): Result {
  try {
    return new Script("work()").runInNewContext({ work }, { timeout: RUN_LIMIT_MS });
  } catch (error) {
    if ((error as NodeJS.ErrnoException)?.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new RanTooLong(`running it took more than ${RUN_LIMIT_MS / 1000} s`);
  }
}

export function copyOf<Value>(value: Value): Value {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf) as Value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, copyOf(field)])) as Value;
}

/** A run that `given` or a schema excludes is "skipped". */
export type Trial = "holds" | "skipped" | { failure: string };

export function judged(holds: unknown): Trial {
  if (holds === true) return "holds";
  return { failure: holds === false ? "it is false" : `it gives ${String(holds)} rather than true` };
}

export function attempted<Result>(run: () => Result): Result | { failure: string } {
  try {
    return run();
  } catch (error) {
    return { failure: `it throws: ${error instanceof Error ? error.message : error}` };
  }
}

export function failed(trial: unknown): trial is { failure: string } {
  return typeof trial === "object" && trial !== null && "failure" in trial;
}
