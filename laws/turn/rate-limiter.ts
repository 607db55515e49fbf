import * as z from "zod";
import { Millis } from "../../model/common/count.ts";
import { LimiterEvent, limiterStep, mayStartAt, RateLimiter } from "../../model/turn/rate-limiter.ts";
import { law } from "../law.ts";

/** Thirty thousand years, which leaves room for sums. */
const Time = z.int().min(0).max(1_000_000_000_000_000);

export const limiter_idle_until_rate_limited = law({
  says: "no request waits on a key that has never had a 429",
  forAll: { event: LimiterEvent, queuedAt: Millis },
  given: ({ event }) => event.kind !== "limited",
  holds: ({ event, queuedAt }) => mayStartAt(limiterStep(null, event), queuedAt) === queuedAt,
});

export const limiter_wait_is_bounded = law({
  says: "a request waits at most two minutes, whatever the other requests meet",
  forAll: { limiter: RateLimiter, queuedAt: Time },
  holds: ({ limiter, queuedAt }) =>
    mayStartAt(limiter, queuedAt) >= queuedAt && mayStartAt(limiter, queuedAt) <= queuedAt + 120_000,
});

export const limiter_pauses_as_asked = law({
  says: "a first 429 pauses the key for its Retry-After if that is from a second to two minutes, and otherwise for a second",
  restates: true,
  forAll: { now: Time, retryAfterMs: Millis.nullable() },
  holds: ({ now, retryAfterMs }) => {
    const waitMs = mayStartAt(limiterStep(null, { kind: "limited", now, retryAfterMs }), now) - now;
    const isHonoured = retryAfterMs !== null && retryAfterMs >= 1000 && retryAfterMs <= 120_000;
    return waitMs === (isHonoured ? retryAfterMs : 1000);
  },
});

export const limiter_pause_holds_for_all = law({
  says: "nothing shortens a pause, and only a request that has waited two minutes starts during one",
  forAll: { limiter: RateLimiter, event: LimiterEvent, queuedAt: Time },
  holds: ({ limiter, event, queuedAt }) => {
    if (limiter === null) return true;
    const after = limiterStep(limiter, event);
    return (
      after !== null &&
      after.pausedUntil >= limiter.pausedUntil &&
      mayStartAt(after, queuedAt) >= Math.min(limiter.pausedUntil, queuedAt + 120_000)
    );
  },
});

export const limiter_resumes_gradually = law({
  says: "after a pause one request starts and the next a second later; once the first has ended without a 429, two start at once and no third",
  forAll: { limiter: RateLimiter, now: Time },
  given: ({ limiter, now }) => limiter === null || limiter.pausedUntil <= now,
  holds: ({ limiter, now }) => {
    const paused = limiterStep(limiter, { kind: "limited", now, retryAfterMs: null });
    const resumedAt = mayStartAt(paused, now);
    const probing = limiterStep(paused, { kind: "started" });
    const taken = limiterStep(probing, { kind: "ended", startedAt: resumedAt });
    const second = limiterStep(taken, { kind: "started" });
    const third = limiterStep(second, { kind: "started" });
    return (
      resumedAt === now + 1000 &&
      mayStartAt(probing, now) === resumedAt + 1000 &&
      mayStartAt(second, now) === resumedAt &&
      mayStartAt(third, now) === resumedAt + 1000
    );
  },
});

export const limiter_ignores_earlier_requests = law({
  says: "the end of a request that started before the pause was over lets no other start sooner",
  forAll: { limiter: RateLimiter, startedAt: Millis, queuedAt: Millis },
  given: ({ limiter, startedAt }) => limiter !== null && startedAt < limiter.pausedUntil,
  holds: ({ limiter, startedAt, queuedAt }) =>
    mayStartAt(limiterStep(limiter, { kind: "ended", startedAt }), queuedAt) ===
    mayStartAt(limiter, queuedAt),
});

export const limiter_only_eases_without_429 = law({
  says: "a request that ends without a 429 makes no other wait longer",
  forAll: { limiter: RateLimiter, startedAt: Millis, queuedAt: Millis },
  holds: ({ limiter, startedAt, queuedAt }) =>
    mayStartAt(limiterStep(limiter, { kind: "ended", startedAt }), queuedAt) <= mayStartAt(limiter, queuedAt),
});
