// An approval: a call that a policy asks about waits for a person's answer. The answer is for that call, and is used once.
import * as z from "zod";
import { Millis } from "../common/count.ts";

export const AnswerFacts = z.strictObject({
  /** Whether the question is open, and the answer names the hash of the arguments that it showed. */
  isForOpenQuestion: z.boolean(),
  answer: z.enum(["none", "approve", "deny"]),
  /** From the question to the answer, or to now if there is none. It includes the time in which no process ran. */
  waitedMs: Millis,
  timeoutMs: Millis,
});
export type AnswerFacts = z.infer<typeof AnswerFacts>;

export type AnswerVerdict = "ignored" | "approved" | "denied" | "expired";

export function answerVerdict(facts: AnswerFacts): AnswerVerdict {
  if (!facts.isForOpenQuestion) return "ignored";
  if (facts.waitedMs >= facts.timeoutMs) return "expired";
  if (facts.answer === "none") return "ignored";
  return facts.answer === "approve" ? "approved" : "denied";
}
