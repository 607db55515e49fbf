// How `run` and `resume` end.
import type { RunResult } from "../views/result.ts";

export const SIGNALS = ["SIGINT", "SIGTERM"] as const;
export type Signal = (typeof SIGNALS)[number];

export const EXIT_CODES = { answered: 0, failed: 1, limit: 3, SIGINT: 130, SIGTERM: 143 } as const;

export function exitCodeOf({ status }: RunResult, signal: Signal = "SIGINT"): number {
  return EXIT_CODES[status === "cancelled" ? signal : status];
}
