// What the decoders share.
import { promptTokens, type Usage } from "../../../model/common/usage.ts";
import { parseJson } from "../../base/parse-json.ts";
import { AttemptError } from "./failures.ts";
import { asCount, type Fields, isFields } from "./fields.ts";

export function parseEvent(data: string): Fields {
  const event = parseJson(data);
  if (!isFields(event)) throw new AttemptError("stream", `the provider sent a malformed event: ${data}`);
  return event;
}

/** Counts as OpenAI's formats give them, where `prompt` includes what the cache read and wrote. */
interface InclusiveUsage {
  prompt: unknown;
  output: unknown;
  cacheRead: unknown;
  cacheWrite: unknown;
}

/** The latest value of each count wins; one that is missing or is not a count changes nothing. */
export function updateUsage(known: Usage, report: InclusiveUsage): Usage {
  const prompt = asCount(report.prompt) ?? promptTokens(known);
  const read = Math.min(asCount(report.cacheRead) ?? known.cache_read_tokens, prompt);
  const written = Math.min(asCount(report.cacheWrite) ?? known.cache_creation_tokens, prompt - read);
  return {
    input_tokens: prompt - read - written,
    output_tokens: asCount(report.output) ?? known.output_tokens,
    cache_read_tokens: read,
    cache_creation_tokens: written,
  };
}
