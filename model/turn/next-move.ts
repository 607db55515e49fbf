// What a turn does when no request and no call is open.
import * as z from "zod";
import { Wait, waitPoll } from "../calls/wait.ts";
import { Count, Millis, PositiveCount } from "../common/count.ts";

export const TurnFacts = z.strictObject({
  /** Mail or tool results that the model has not replied to. */
  unanswered: z.boolean(),
  rounds: Count,
  maxRounds: PositiveCount,
  /** The run's time, or null without a time limit. */
  runTime: Wait.nullable(),
  /** The model's jobs whose end would wake it. */
  jobs: Count,
  jobWait: Wait,
  now: Millis,
});
export type TurnFacts = z.infer<typeof TurnFacts>;

export type NextMove = "generate" | "wait" | "answer" | "max_rounds" | "timeout";

export function outOfTime(runTime: Wait | null, now: number): boolean {
  return runTime !== null && waitPoll(runTime, now, false) === "detach";
}

export function nextMove(facts: TurnFacts): NextMove {
  const waits = waitPoll(facts.jobWait, facts.now, facts.jobs === 0) === "wait";
  if (!facts.unanswered && !waits) return "answer";
  if (outOfTime(facts.runTime, facts.now)) return "timeout";
  if (!facts.unanswered) return "wait";
  return facts.rounds < facts.maxRounds ? "generate" : "max_rounds";
}

/** The work that was still running when the wait for it ran out. */
export const Abandoned = z.strictObject({ commands: Count, subagents: Count });
export type Abandoned = z.infer<typeof Abandoned>;

/** A subagent's task is a part of the work. A command that never ends may be a server, and is only named. */
export function answerIsComplete({ subagents }: Abandoned): boolean {
  return subagents === 0;
}
