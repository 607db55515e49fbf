// How one summary is written: a request for each chunk of the cold rounds, each with the summary so far.
// Where it gives up, the rounds are trimmed instead, which needs no model.

import * as z from "zod";
import { Count, Millis } from "../common/count.ts";
import type { Finish } from "../turn/reply.ts";

export const MAX_SUMMARY_REQUESTS = 24;
/** Blank replies and failures in a row that are tried again. */
export const MAX_SUMMARY_RETRIES = 2;
export const MAX_SUMMARY_WAIT_MS = 30_000;
/** A summariser with a smaller window has no room for a chunk. */
export const MIN_SUMMARY_WINDOW = 1024;

/** Each request carries the summary so far, which must leave a small summariser room for its chunk. */
export function summaryTokens(digestTokens: number, window: number): number {
  return Math.min(digestTokens, Math.floor(window / 8));
}

export const Summarizing = z.strictObject({
  /** How much of the cold rounds' transcript the summary covers. */
  offset: Count,
  requests: z.int().min(1).max(MAX_SUMMARY_REQUESTS),
  retries: z.int().min(0).max(MAX_SUMMARY_RETRIES),
});
export type Summarizing = z.infer<typeof Summarizing>;

export const FIRST_CHUNK: Summarizing = { offset: 0, requests: 1, retries: 0 };

export const ChunkOutcome = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("written"), readTo: Count, length: Count }),
  z.strictObject({ kind: z.literal("blank") }),
  z.strictObject({ kind: z.literal("too_long"), window: Count }),
  z.strictObject({ kind: z.literal("failed"), mayHeal: z.boolean(), retryAfterMs: Millis }),
]);
export type ChunkOutcome = z.infer<typeof ChunkOutcome>;

export type SummaryVerdict =
  { kind: "done" } | { kind: "trim" } | { kind: "ask"; state: Summarizing; waitMs: number };

export function summaryStep(state: Summarizing, outcome: ChunkOutcome): SummaryVerdict {
  if (outcome.kind === "written" && outcome.readTo >= outcome.length) return { kind: "done" };
  if (state.requests >= MAX_SUMMARY_REQUESTS) return { kind: "trim" };
  const again: Summarizing = { ...state, requests: state.requests + 1 };

  if (outcome.kind === "written")
    return { kind: "ask", state: { ...again, offset: outcome.readTo, retries: 0 }, waitMs: 0 };
  if (outcome.kind === "too_long")
    return outcome.window < MIN_SUMMARY_WINDOW ? { kind: "trim" } : { kind: "ask", state: again, waitMs: 0 };

  const waitMs = outcome.kind === "failed" ? Math.max(1000 * (state.retries + 1), outcome.retryAfterMs) : 0;
  const isHopeless = outcome.kind === "failed" && (!outcome.mayHeal || waitMs > MAX_SUMMARY_WAIT_MS);
  if (isHopeless || state.retries >= MAX_SUMMARY_RETRIES) return { kind: "trim" };
  return { kind: "ask", state: { ...again, retries: state.retries + 1 }, waitMs };
}

/** A reply that was cut off would replace the history with its first words. */
export function isWholeSummary(reply: { hasText: boolean; finish: Finish; hasCalls: boolean }): boolean {
  return reply.hasText && reply.finish === "stop" && !reply.hasCalls;
}
