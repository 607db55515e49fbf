// What the project's own tests say of the work, held against what they said before it.
import * as z from "zod";
import { Count } from "../common/count.ts";

export const MAX_REPAIRS = 3;

export const TestState = z.enum(["green", "red", "skipped", "absent"]);
export type TestState = z.infer<typeof TestState>;

export const TestFinding = z.enum(["regression", "vanished", "new_red", "already_red"]);
export type TestFinding = z.infer<typeof TestFinding>;

/** A test that ran before and is skipped now has vanished too. */
export function findingOf(before: TestState, after: TestState): TestFinding | null {
  if (after === "green") return null;
  if (after !== "red") return before === "green" || before === "red" ? "vanished" : null;
  if (before === "green") return "regression";
  return before === "red" ? "already_red" : "new_red";
}

export const SuiteFacts = z.strictObject({
  /** The command ended by itself, and with exit code 0. */
  ended: z.boolean(),
  exitedZero: z.boolean(),
  /** How many tests its output named. */
  named: Count,
  findings: z.array(TestFinding),
});
export type SuiteFacts = z.infer<typeof SuiteFacts>;

export const SuiteVerdict = z.enum(["passes", "red_already", "lost_tests", "fails", "unreadable"]);
export type SuiteVerdict = z.infer<typeof SuiteVerdict>;

export function judgeSuite({ ended, exitedZero, named, findings }: SuiteFacts): SuiteVerdict {
  if (!ended || (!exitedZero && named === 0)) return "unreadable";
  if (findings.includes("regression") || findings.includes("new_red")) return "fails";
  const hasOldFailures = findings.includes("already_red");
  if (!exitedZero && !hasOldFailures) return "fails";
  if (findings.includes("vanished")) return "lost_tests";
  return hasOldFailures ? "red_already" : "passes";
}

/** Whether an answer is accepted, goes back to the model with the findings, or fails the turn. */
export function afterVerification(
  verdict: SuiteVerdict,
  repairs: number,
  allowRed: boolean,
): "accept" | "repair" | "fail" {
  if (verdict === "passes" || (verdict === "red_already" && allowRed)) return "accept";
  return repairs < MAX_REPAIRS ? "repair" : "fail";
}

/**
 * The same decision in records of rules 3. `told` is whether the model has had these very findings, and has
 * answered without changing anything.
 */
export function afterSuite(
  verdict: SuiteVerdict,
  repairs: number,
  told: boolean,
): "accept" | "repair" | "fail" {
  if (verdict === "passes" || verdict === "red_already") return "accept";
  if (verdict === "lost_tests") return told || repairs >= MAX_REPAIRS ? "accept" : "repair";
  return repairs < MAX_REPAIRS ? "repair" : "fail";
}

/** How long one run of the tests may take. */
export function suiteLimitMs(ownLimitMs: number, timeoutMs: number | null): number {
  return timeoutMs === null ? ownLimitMs : Math.min(ownLimitMs, Math.floor(timeoutMs / 8));
}
