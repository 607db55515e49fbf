// How `run` and `resume` end.
import { answerIsComplete } from "../../model/next-move.ts";
import type { RunResult } from "../views/result.ts";

export const SIGNALS = ["SIGINT", "SIGTERM"] as const;
export type Signal = (typeof SIGNALS)[number];

export const EXIT_CODES = { answered: 0, failed: 1, limit: 3, SIGINT: 130, SIGTERM: 143 } as const;

export function exitCodeOf({ status, abandoned_jobs }: RunResult, signal: Signal = "SIGINT"): number {
  if (status === "answered" && !answerIsComplete(abandoned_jobs.length)) return EXIT_CODES.limit;
  return EXIT_CODES[status === "cancelled" ? signal : status];
}
