import * as z from "zod";
import { Count, MAX_COUNT, plus } from "../model/count.ts";
import { addUsage, allTokens, NO_USAGE, promptShortfall, Usage, usageSince } from "../model/usage.ts";
import { law, same } from "./law.ts";

const Kind = z.enum(["input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens"]);

export const usage_adds_kind_by_kind = law({
  says: "each kind of token is summed by itself, from nothing",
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
  forAll: { usage: Usage },
  holds: ({ usage }) => {
    const cached = BigInt(usage.cache_read_tokens) + BigInt(usage.cache_creation_tokens);
    const sum = BigInt(usage.input_tokens) + BigInt(usage.output_tokens) + cached;
    return BigInt(allTokens(usage)) === (sum < BigInt(MAX_COUNT) ? sum : BigInt(MAX_COUNT));
  },
});

export const shortfall_is_warned_of = law({
  says: "a warning comes exactly when a prompt of over 4,096 estimated tokens is counted at under a third, but above zero",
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
