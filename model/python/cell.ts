// A kernel runs one cell at a time. One that finds it taken by a job waits, for no longer than any call blocks.
import { type Wait, waitPoll } from "../calls/wait.ts";

export function cellTurn(isTaken: boolean, wait: Wait, now: number): "run" | "wait" | "busy" {
  if (!isTaken) return "run";
  return waitPoll(wait, now, false) === "detach" ? "busy" : "wait";
}
