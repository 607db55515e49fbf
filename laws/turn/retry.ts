import * as z from "zod";
import { Count, MAX_COUNT, Millis, plus } from "../../model/common/count.ts";
import {
  AttemptFailure,
  type FailureKind,
  firstAttempt,
  Retry,
  retryStep,
  withoutSilence,
} from "../../model/turn/retry.ts";
import { Guards } from "../../model/turn/stream-guard.ts";
import { invariant, law, machine, same } from "../law.ts";

const anyFailure = { deadlineMs: Millis, retry: Retry, failure: AttemptFailure, now: Millis };

const isFinal = (kind: FailureKind): boolean =>
  ["auth", "quota", "rejected", "overflow", "oversized", "aborted"].includes(kind);

/** One request whose attempts keep failing. `now` is when the latest attempt started. */
const request = machine({
  setting: z.strictObject({ deadlineMs: Millis, guards: Guards }),
  state: z.strictObject({ retry: Retry, now: Millis }),
  event: z.strictObject({ failure: AttemptFailure, afterMs: Millis }),
  initial: ({ guards }) => ({ retry: firstAttempt(guards), now: 0 }),
  step: ({ deadlineMs }, state, { failure, afterMs }) => {
    const failedAt = plus(state.now, afterMs);
    const verdict = retryStep(deadlineMs, state.retry, failure, failedAt);
    if (verdict.kind === "give_up") return { state, waitMs: 0 };
    return { state: { retry: verdict.state, now: plus(failedAt, verdict.waitMs) }, waitMs: verdict.waitMs };
  },
});

export const retry_has_one_deadline = invariant(request, {
  says: "all the waits for one request together fit its deadline, and there is at most one retry for each second waited, so the attempts end",
  ghost: z.strictObject({ waitedMs: Count, retries: Count }),
  start: () => ({ waitedMs: 0, retries: 0 }),
  given: ({ setting, state, event }) => plus(plus(state.now, event.afterMs), setting.deadlineMs) < MAX_COUNT,
  track: ({ ghost, step }) => ({
    waitedMs: ghost.waitedMs + step.waitMs,
    retries: ghost.retries + (step.waitMs > 0 ? 1 : 0),
  }),
  holds: ({ setting, state, ghost }) =>
    ghost.waitedMs <= setting.deadlineMs &&
    ghost.retries <= Math.floor(ghost.waitedMs / 1000) &&
    state.retry.attempt === ghost.retries + 1,
});

export const retry_whenever_it_fits = law({
  says: "on a clock that does not go back, a transient failure is retried exactly when the next attempt can start by the deadline",
  restates: true,
  forAll: anyFailure,
  given: ({ retry, failure, now }) =>
    !isFinal(failure.kind) && (retry.failingSince ?? 0) <= now && failure.silentMs <= now,
  holds: ({ deadlineMs, retry, failure, now }) => {
    const verdict = retryStep(deadlineMs, retry, failure, now);
    const spentMs = retry.failingSince === null ? failure.silentMs : now - retry.failingSince;
    const fits =
      deadlineMs - spentMs >= retry.backoffMs && deadlineMs - spentMs >= (failure.retryAfterMs ?? 0);
    return verdict.kind === "retry"
      ? fits && verdict.state.failingSince === now - spentMs
      : !fits && verdict.outOfTime;
  },
});

export const first_stall_is_retried = law({
  says: "the deadline starts at the first failure, so a stall of any length is retried if the first pause fits it",
  forAll: { deadlineMs: Millis, guards: Guards, failure: AttemptFailure, now: Millis },
  given: ({ failure }) => !isFinal(failure.kind) && failure.retryAfterMs === null,
  holds: ({ deadlineMs, guards, failure, now }) => {
    const verdict = retryStep(deadlineMs, firstAttempt(guards), withoutSilence(failure), now);
    return verdict.kind === "retry"
      ? deadlineMs >= 1000 && verdict.state.failingSince === now
      : deadlineMs < 1000;
  },
});

export const final_failures_are_not_retried = law({
  says: "a refused key, a spent quota, a rejected or overlong request, an oversized reply and an abort are never retried",
  restates: true,
  forAll: anyFailure,
  given: ({ failure }) => isFinal(failure.kind),
  holds: ({ deadlineMs, retry, failure, now }) => {
    const verdict = retryStep(deadlineMs, retry, failure, now);
    return verdict.kind === "give_up" && !verdict.outOfTime;
  },
});

export const come_back_later_is_a_limit = law({
  says: "giving up is a limit if the provider said to come back later, and otherwise a failure",
  restates: true,
  forAll: anyFailure,
  holds: ({ deadlineMs, retry, failure, now }) => {
    const verdict = retryStep(deadlineMs, retry, failure, now);
    const later = ["rate_limit", "quota", "overloaded"].includes(failure.kind);
    return verdict.kind === "retry" || verdict.outcome === (later ? "limit" : "failed");
  },
});

export const retry_waits_as_asked = law({
  says: "a wait is the backoff or the provider's Retry-After, whichever is longer",
  restates: true,
  forAll: anyFailure,
  holds: ({ deadlineMs, retry, failure, now }) => {
    const verdict = retryStep(deadlineMs, retry, failure, now);
    const asked = failure.retryAfterMs !== null && failure.retryAfterMs > retry.backoffMs;
    return verdict.kind === "give_up" || verdict.waitMs === (asked ? failure.retryAfterMs : retry.backoffMs);
  },
});

export const backoff_doubles_from_one_second = invariant(request, {
  says: "the backoff is 1, 2, 4, 8 and 16 seconds, and then 30",
  holds: ({ state: { retry } }) =>
    retry.backoffMs === ([1000, 2000, 4000, 8000, 16_000][retry.attempt - 1] ?? 30_000),
});

export const fired_guard_doubles = law({
  says: "the guard that fired is doubled for the next attempt, and the others stay",
  restates: true,
  forAll: anyFailure,
  holds: ({ deadlineMs, retry, failure, now }) => {
    const verdict = retryStep(deadlineMs, retry, failure, now);
    if (verdict.kind === "give_up") return true;
    const { guards } = retry;
    const twice = (ms: number): number => plus(ms, ms);
    return same(verdict.state.guards, {
      ...guards,
      ...(failure.kind === "first_token" && { firstTokenMs: twice(guards.firstTokenMs) }),
      ...(failure.kind === "stream_gap" && { streamGapMs: twice(guards.streamGapMs) }),
      ...(failure.kind === "quiet" && { quietMs: twice(guards.quietMs) }),
    });
  },
});
