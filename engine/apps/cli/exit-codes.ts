// How `run` and `resume` end.
import { isComplete, type RunResult } from "../../views/result.ts";

export const SIGNALS = ["SIGINT", "SIGTERM"] as const;
export type ExitSignal = (typeof SIGNALS)[number];

export const EXIT_CODES = { answered: 0, failed: 1, limit: 3, SIGINT: 130, SIGTERM: 143 } as const;

export function exitCodeOf(result: RunResult, signal: ExitSignal = "SIGINT"): number {
  const { status } = result;
  if (status === "answered" && !isComplete(result)) return EXIT_CODES.limit;
  return EXIT_CODES[status === "cancelled" ? signal : status];
}
