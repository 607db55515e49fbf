// A kernel runs one cell at a time. A cell that finds it busy with a job waits, for at most the blocking budget.
import { type Wait, waitPoll } from "../calls/wait.ts";

export function cellTurn(isTaken: boolean, wait: Wait, now: number): "run" | "wait" | "busy" {
  if (!isTaken) return "run";
  return waitPoll(wait, now, false) === "detach" ? "busy" : "wait";
}
