// What an attempt at a request is billed at. A server that reports no usage would otherwise never use up a budget.
import { match } from "ts-pattern";
import * as z from "zod";
import { Count, plus } from "../common/count.ts";
import { billedUsage, Usage } from "../common/usage.ts";

export const BilledAttempt = z.strictObject({
  outcome: z.enum(["reply", "failure"]),
  reported: Usage,
  /** The engine's estimate of the request. */
  sentTokens: Count,
  replyBytes: Count,
});
export type BilledAttempt = z.infer<typeof BilledAttempt>;

const BYTES_PER_TOKEN = 4;

/** A provider may not have charged for a failure at all, so nothing is estimated for one. */
export function usageToBill({ outcome, reported, sentTokens, replyBytes }: BilledAttempt): Usage {
  const output = Math.floor(plus(replyBytes, BYTES_PER_TOKEN - 1) / BYTES_PER_TOKEN);
  return match(outcome)
    .with("failure", () => reported)
    .with("reply", () => billedUsage(reported, { prompt: sentTokens, output }))
    .exhaustive();
}
