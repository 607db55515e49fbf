// What follows a failed attempt at a model request. One deadline covers all attempts: none starts
// after it. An attempt in flight is bounded by its guards instead, so a slow, healthy reply is not cut.
import { match } from "ts-pattern";
import * as z from "zod";
import { Millis, PositiveCount, plus } from "../common/count.ts";
import { GuardName, Guards } from "./stream-guard.ts";

export const FIRST_BACKOFF_MS = 1000;
export const MAX_BACKOFF_MS = 30_000;

export const FailureKind = z.enum([
  ...GuardName.options,
  "connection", // could not connect, or the connection was lost
  "stream", // an error event, a malformed event, or a close with no terminal event
  "server", // 5xx and 408
  "overloaded", // 503 and 529
  "rate_limit",
  "quota", // the account's balance or allowance is used up
  "auth", // 401 and 403
  "rejected", // the same request would fail again
  "overflow", // the request is longer than the model's window
  "oversized", // the reply passed the engine's bounds
  "aborted", // the engine stopped the attempt
]);
export type FailureKind = z.infer<typeof FailureKind>;

export const AttemptFailure = z.strictObject({
  kind: FailureKind,
  retryAfterMs: Millis.nullable(),
  /** How long the attempt had gone without a token when it failed. */
  silentMs: Millis,
});
export type AttemptFailure = z.infer<typeof AttemptFailure>;

export const Retry = z.strictObject({
  attempt: PositiveCount,
  backoffMs: z.int().min(FIRST_BACKOFF_MS).max(MAX_BACKOFF_MS),
  /** Where the deadline counts from: the first failure, less the silence that it reports. */
  failingSince: Millis.nullable(),
  guards: Guards,
});
export type Retry = z.infer<typeof Retry>;

export type RetryVerdict =
  | { kind: "retry"; waitMs: number; state: Retry }
  | { kind: "give_up"; outcome: "failed" | "limit"; outOfTime: boolean };

export function firstAttempt(guards: Guards): Retry {
  return { attempt: 1, backoffMs: FIRST_BACKOFF_MS, failingSince: null, guards };
}

export function isTransient(kind: FailureKind): boolean {
  return match(kind)
    .with("first_token", "stream_gap", "quiet", "connection", "stream", () => true)
    .with("server", "overloaded", "rate_limit", () => true)
    .with("quota", "auth", "rejected", "overflow", "oversized", "aborted", () => false)
    .exhaustive();
}

/** A provider that says "come back later" is a limit; anything else is a failure. */
function outcomeOf(kind: FailureKind): "failed" | "limit" {
  return kind === "rate_limit" || kind === "quota" || kind === "overloaded" ? "limit" : "failed";
}

function doubledIf(fired: boolean, ms: number): number {
  return fired ? plus(ms, ms) : ms;
}

function guardsAfter(guards: Guards, kind: FailureKind): Guards {
  return {
    firstTokenMs: doubledIf(kind === "first_token", guards.firstTokenMs),
    streamGapMs: doubledIf(kind === "stream_gap", guards.streamGapMs),
    quietMs: doubledIf(kind === "quiet", guards.quietMs),
  };
}

export function retryStep(
  deadlineMs: number,
  retry: Retry,
  failure: AttemptFailure,
  now: number,
): RetryVerdict {
  const outcome = outcomeOf(failure.kind);
  if (!isTransient(failure.kind)) return { kind: "give_up", outcome, outOfTime: false };

  const failingSince = retry.failingSince ?? Math.max(0, now - failure.silentMs);
  const leftMs = deadlineMs - Math.max(0, now - failingSince);
  const waitMs = Math.max(retry.backoffMs, failure.retryAfterMs ?? 0);
  if (waitMs > leftMs) return { kind: "give_up", outcome, outOfTime: true };

  const state: Retry = {
    attempt: plus(retry.attempt, 1),
    backoffMs: Math.min(2 * retry.backoffMs, MAX_BACKOFF_MS),
    failingSince,
    guards: guardsAfter(retry.guards, failure.kind),
  };
  return { kind: "retry", waitMs, state };
}

/**
 * The guards bound an attempt's silence, so the deadline does not count it as well: with a guard longer than the
 * deadline, no stall would ever be retried.
 */
export function withoutSilence(failure: AttemptFailure): AttemptFailure {
  return { ...failure, silentMs: 0 };
}
