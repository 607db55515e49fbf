// What becomes of writes that only a checkpoint has shown, after they were made.
import * as z from "zod";
import { Outcome } from "./verdict.ts";

/**
 * - `agent`: one call or job of the model's.
 * - `hand_back`: a subagent's merge. The subagent had the same policies, and has asked what there was to ask.
 * - `uncertain`: any of several.
 * - `exempt`: the user, their commands and their tests, or a subagent in this directory, which judges its own.
 */
export const Writer = z.enum(["agent", "hand_back", "uncertain", "exempt"]);
export type Writer = z.infer<typeof Writer>;

export const WriteFacts = z.strictObject({
  outcome: Outcome,
  writer: Writer,
  /** The writer is a call that can still be held for an answer, which a job cannot. */
  canWait: z.boolean(),
});
export type WriteFacts = z.infer<typeof WriteFacts>;

/** "ask" puts the writes back and then asks. "fail" changes nothing. It and "put_back" fail the call. */
export const WriteStep = z.enum(["keep", "ask", "put_back", "fail"]);
export type WriteStep = z.infer<typeof WriteStep>;

export function writeStep({ outcome, writer, canWait }: WriteFacts): WriteStep {
  if (outcome === "allow" || writer === "exempt") return "keep";
  if (writer === "uncertain") return "fail";
  if (outcome === "deny") return "put_back";
  if (writer === "hand_back") return "keep";
  return canWait ? "ask" : "put_back";
}

export function isPutBack(step: WriteStep): boolean {
  return step === "ask" || step === "put_back";
}
