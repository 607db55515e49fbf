import * as z from "zod";
import { Count, MAX_COUNT, PositiveCount, plus } from "../../model/common/count.ts";
import {
  addUsage,
  allTokens,
  billedUsage,
  countStep,
  NO_USAGE,
  PromptCount,
  promptShortfall,
  promptTokens,
  Usage,
  usageSince,
} from "../../model/common/usage.ts";
import { law, same } from "../law.ts";

const Kind = z.enum(["input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens"]);

export const usage_adds_kind_by_kind = law({
  says: "each kind of token is summed by itself, from nothing",
  restates: true,
  forAll: { total: Usage, more: Usage, kind: Kind },
  holds: ({ total, more, kind }) =>
    addUsage(total, more)[kind] === plus(total[kind], more[kind]) && NO_USAGE[kind] === 0,
});

export const usage_is_charged_once = law({
  says: "what a job is charged at its end tops up what its call was charged to its total, and never refunds",
  forAll: { charged: Usage, total: Usage, kind: Kind },
  holds: ({ charged, total, kind }) =>
    charged[kind] + usageSince(charged, total)[kind] === Math.max(charged[kind], total[kind]),
});

export const every_token_counts = law({
  says: "the tokens that a budget is charged are those of all four kinds, each once",
  restates: true,
  forAll: { usage: Usage },
  holds: ({ usage }) => {
    const cached = BigInt(usage.cache_read_tokens) + BigInt(usage.cache_creation_tokens);
    const sum = BigInt(usage.input_tokens) + BigInt(usage.output_tokens) + cached;
    return BigInt(allTokens(usage)) === (sum < BigInt(MAX_COUNT) ? sum : BigInt(MAX_COUNT));
  },
});

export const shortfall_is_warned_of = law({
  says: "a warning comes exactly when a prompt of over 4,096 estimated tokens is counted at under a third, but above zero",
  restates: true,
  forAll: { bytes: Count, usage: Usage },
  holds: ({ bytes, usage }) => {
    const reported = plus(plus(usage.input_tokens, usage.cache_read_tokens), usage.cache_creation_tokens);
    const isShort = bytes >= 4 * 4097 && reported >= 1 && 12n * (BigInt(reported) + 1n) <= BigInt(bytes);
    return same(
      promptShortfall(bytes, usage),
      isShort ? { estimated: Math.floor(bytes / 4), reported } : null,
    );
  },
});

export const no_reply_is_free = law({
  says: "a prompt or an output that the server left uncounted is billed at the estimate, and every count that it gave is billed as given",
  restates: true,
  forAll: { reported: Usage, prompt: PositiveCount, output: PositiveCount, kind: Kind },
  holds: ({ reported, prompt, output, kind }) => {
    const billed = billedUsage(reported, { prompt, output });
    return (
      promptTokens(billed) === (promptTokens(reported) > 0 ? promptTokens(reported) : prompt) &&
      billed.output_tokens === (reported.output_tokens > 0 ? reported.output_tokens : output) &&
      (reported[kind] === 0 || billed[kind] === reported[kind])
    );
  },
});

const stays = (earlier: PromptCount, latest: PromptCount): boolean =>
  latest.tokens <= earlier.tokens && 15n * BigInt(earlier.tokens) <= 16n * BigInt(latest.tokens);

export const stuck_count_is_warned_of = law({
  says: "a warning comes exactly when a prompt has grown by 2,048 bytes while its count, of 1,024 or more, has not risen, nor fallen by over a sixteenth",
  restates: true,
  forAll: { earlier: PromptCount, latest: PromptCount },
  holds: ({ earlier, latest }) => {
    const { mark, isStuck } = countStep(null, earlier);
    const hasGrown = latest.bytes - earlier.bytes >= 2048;
    return (
      !isStuck &&
      countStep(mark, latest).isStuck === (stays(earlier, latest) && hasGrown && latest.tokens >= 1024)
    );
  },
});

export const slow_growth_adds_up = law({
  says: "growth is measured from where the count last moved or the prompt last shrank, so small rounds add up to a warning",
  restates: true,
  forAll: { mark: PromptCount, latest: PromptCount },
  given: ({ latest }) => latest.tokens >= 1024,
  holds: ({ mark, latest }) => {
    const after = countStep(mark, latest).mark;
    return same(after, stays(mark, latest) && latest.bytes >= mark.bytes ? mark : latest);
  },
});
