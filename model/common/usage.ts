// Token counts. The four kinds are disjoint: input_tokens leaves out what the cache read or wrote.
import * as z from "zod";
import { Count, plus } from "./count.ts";

export const Usage = z.strictObject({
  input_tokens: Count,
  output_tokens: Count,
  cache_read_tokens: Count,
  cache_creation_tokens: Count,
});
export type Usage = z.infer<typeof Usage>;

export const NO_USAGE: Usage = {
  input_tokens: 0,
  output_tokens: 0,
  cache_read_tokens: 0,
  cache_creation_tokens: 0,
};

export function addUsage(total: Usage, more: Usage): Usage {
  return {
    input_tokens: plus(total.input_tokens, more.input_tokens),
    output_tokens: plus(total.output_tokens, more.output_tokens),
    cache_read_tokens: plus(total.cache_read_tokens, more.cache_read_tokens),
    cache_creation_tokens: plus(total.cache_creation_tokens, more.cache_creation_tokens),
  };
}

/** What a running total has gained since `earlier`. */
export function usageSince(earlier: Usage, total: Usage): Usage {
  return {
    input_tokens: Math.max(0, total.input_tokens - earlier.input_tokens),
    output_tokens: Math.max(0, total.output_tokens - earlier.output_tokens),
    cache_read_tokens: Math.max(0, total.cache_read_tokens - earlier.cache_read_tokens),
    cache_creation_tokens: Math.max(0, total.cache_creation_tokens - earlier.cache_creation_tokens),
  };
}

export function promptTokens(usage: Usage): number {
  return plus(usage.input_tokens, plus(usage.cache_read_tokens, usage.cache_creation_tokens));
}

export function allTokens(usage: Usage): number {
  return plus(promptTokens(usage), usage.output_tokens);
}

export interface Shortfall {
  estimated: number;
  reported: number;
}

/** No server's window is smaller, so a prompt below this size has not been cut. */
const SMALLEST_WINDOW = 2048;

/**
 * Some servers cut a long prompt without saying so, and only their token count shows it. Four bytes a
 * token is a rough estimate, so only a count under a third of it is taken as a cut.
 */
export function promptShortfall(sentBytes: number, usage: Usage): Shortfall | null {
  const estimated = Math.floor(sentBytes / 4);
  const reported = promptTokens(usage);
  if (reported === 0 || estimated <= 2 * SMALLEST_WINDOW) return null;
  return reported < Math.floor(estimated / 3) ? { estimated, reported } : null;
}

/** What a reply is billed at. No prompt and no reply is free, so a count that is missing or zero is estimated. */
export function billedUsage(reported: Usage, estimate: { prompt: number; output: number }): Usage {
  return {
    ...reported,
    input_tokens: promptTokens(reported) === 0 ? estimate.prompt : reported.input_tokens,
    output_tokens: reported.output_tokens === 0 ? estimate.output : reported.output_tokens,
  };
}

/** A prompt's size, and the tokens that the server counted in it. */
export const PromptCount = z.strictObject({ bytes: Count, tokens: Count });
export type PromptCount = z.infer<typeof PromptCount>;

/** This much text is hundreds of tokens in any tokenizer, so the count must rise. */
const NOTABLE_GROWTH_BYTES = 2048;

/**
 * A server that cuts prompts to its window counts the same, or a little less, however much it is sent. `mark` is
 * the request at which the count last moved.
 */
export function countStep(
  mark: PromptCount | null,
  latest: PromptCount,
): { mark: PromptCount | null; isStuck: boolean } {
  // Some servers cut a prompt to half their window.
  if (latest.tokens < Math.floor(SMALLEST_WINDOW / 2)) return { mark: null, isStuck: false };
  if (mark === null || latest.bytes < mark.bytes) return { mark: latest, isStuck: false };
  const fall = mark.tokens - latest.tokens;
  if (fall < 0 || fall > Math.floor(mark.tokens / 16)) return { mark: latest, isStuck: false };
  return { mark, isStuck: latest.bytes - mark.bytes >= NOTABLE_GROWTH_BYTES };
}
