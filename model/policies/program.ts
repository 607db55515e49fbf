// A named program is about to start through the PATH. If its call's text showed it, the call was counted and perhaps
// approved for it. Otherwise it is new.
import * as z from "zod";
import { Outcome } from "./verdict.ts";

export const ProgramFacts = z.strictObject({
  /** What the policies say of it now. */
  outcome: Outcome,
  /** Its call was judged for such a program, and has not yet started as many as that. */
  isExpected: z.boolean(),
  /** A person approved its call under each policy that asks now. */
  isApproved: z.boolean(),
});
export type ProgramFacts = z.infer<typeof ProgramFacts>;

/** "use" starts it as one of those that its call was counted for. "count" starts it and adds it to the past. */
export const ProgramStep = z.enum(["refuse", "use", "count"]);
export type ProgramStep = z.infer<typeof ProgramStep>;

/** Nobody can be asked in the middle of a command, so an open question refuses. */
export function programStep({ outcome, isExpected, isApproved }: ProgramFacts): ProgramStep {
  if (outcome === "deny") return "refuse";
  if (isExpected) return outcome === "allow" || isApproved ? "use" : "refuse";
  return outcome === "allow" ? "count" : "refuse";
}
