import { MAX_COUNT } from "../../model/common/count.ts";
import { promptTokens } from "../../model/common/usage.ts";
import { BilledAttempt, usageToBill } from "../../model/limits/billing.ts";
import { law, same } from "../law.ts";

export const silent_server_still_spends = law({
  says: "a reply without a count is billed for its whole prompt, and for a token per four bytes begun, so every budget runs out",
  forAll: { attempt: BilledAttempt },
  given: ({ attempt }) => attempt.outcome === "reply" && attempt.replyBytes < MAX_COUNT - 4,
  holds: ({ attempt }) => {
    const { reported, sentTokens, replyBytes } = attempt;
    const billed = usageToBill(attempt);
    if (promptTokens(reported) === 0 && promptTokens(billed) !== sentTokens) return false;
    if (reported.output_tokens > 0) return true;
    const unpaidBytes = replyBytes - 4 * billed.output_tokens;
    return unpaidBytes <= 0 && unpaidBytes > -4;
  },
});

export const estimate_never_replaces_a_count = law({
  says: "a failure, and a reply whose prompt and output were both counted, are billed exactly as the provider reported",
  restates: true,
  forAll: { attempt: BilledAttempt },
  given: ({ attempt: { outcome, reported } }) =>
    outcome === "failure" || (promptTokens(reported) > 0 && reported.output_tokens > 0),
  holds: ({ attempt }) => same(usageToBill(attempt), attempt.reported),
});
