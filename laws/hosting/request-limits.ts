import { Count } from "../../model/common/count.ts";
import { BodySeen, bodyVerdict, Micros, Rate, rateStep } from "../../model/hosting/request-limits.ts";
import { law } from "../law.ts";

export const body_taken_within_limits = law({
  says: "a body is taken exactly when it fits the size and is nested at most 64 deep",
  restates: true,
  forAll: { maxBytes: Count, body: BodySeen },
  holds: ({ maxBytes, body }) =>
    (bodyVerdict(maxBytes, body) === "take") === (body.bytes <= maxBytes && body.depth <= 64),
});

export const body_too_large_needs_no_reading = law({
  says: "size alone decides that a body is too large, so it can be refused unread",
  restates: true,
  forAll: { maxBytes: Count, body: BodySeen },
  holds: ({ maxBytes, body }) => (bodyVerdict(maxBytes, body) === "too_large") === body.bytes > maxBytes,
});

export const rate_admits_within_credit = law({
  says: "a request is admitted exactly when its caller is no further ahead of the clock than the credit",
  restates: true,
  forAll: { rate: Rate, chargedTo: Micros, now: Micros },
  holds: ({ rate, chargedTo, now }) =>
    (rateStep(rate, chargedTo, now).wait === null) === chargedTo <= now + rate.credit,
});

export const rate_charges_each_admission = law({
  says: "an admitted request is charged its cost, and time spent at rest is not saved up",
  restates: true,
  forAll: { rate: Rate, chargedTo: Micros, now: Micros },
  given: ({ rate, chargedTo, now }) => rateStep(rate, chargedTo, now).wait === null,
  holds: ({ rate, chargedTo, now }) =>
    rateStep(rate, chargedTo, now).chargedTo - rate.cost === Math.max(chargedTo, now),
});

export const rate_refusal_is_free = law({
  says: "a refused request is not charged",
  restates: true,
  forAll: { rate: Rate, chargedTo: Micros, now: Micros },
  given: ({ rate, chargedTo, now }) => rateStep(rate, chargedTo, now).wait !== null,
  holds: ({ rate, chargedTo, now }) => rateStep(rate, chargedTo, now).chargedTo === chargedTo,
});

export const rate_wait_is_exact = law({
  says: "a caller that waits as long as it was told is admitted, and no sooner",
  forAll: { rate: Rate, chargedTo: Micros, now: Micros },
  holds: ({ rate, chargedTo, now }) => {
    const { wait } = rateStep(rate, chargedTo, now);
    return (
      wait === null ||
      (rateStep(rate, chargedTo, now + wait).wait === null &&
        rateStep(rate, chargedTo, now + wait - 1).wait !== null)
    );
  },
});
