// How `run` and `resume` end.
import { isComplete, type RunResult } from "../../views/result.ts";

export const SIGNALS = ["SIGINT", "SIGTERM"] as const;
export type ExitSignal = (typeof SIGNALS)[number];

export const EXIT_CODES = {
  answered: 0,
  failed: 1,
  limit: 3,
  waiting: 5,
  SIGINT: 130,
  SIGTERM: 143,
} as const;

export function exitCodeOf(result: RunResult, signal?: ExitSignal): number {
  const { status } = result;
  if (status === "answered" && !isComplete(result)) return EXIT_CODES.limit;
  if (status === "waiting") return EXIT_CODES[signal ?? status];
  return EXIT_CODES[status === "cancelled" ? (signal ?? "SIGINT") : status];
}
