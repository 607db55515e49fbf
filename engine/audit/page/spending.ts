// Tokens and their estimated cost. The prices are those bundled with the library, which fetches nothing
// unless it is given a way to.
import { calcPrice } from "@pydantic/genai-prices";
import { promptTokens, type Usage } from "../../../model/usage.ts";
import type { Moment } from "../explain/moments.ts";
import type { Charge } from "./data.ts";

/** A compat/ name does not say who served it: the same model is free on one server and dear on another. */
const PRICED_MODEL = /^(anthropic|openai)\/(.+)$/;

function costOf(model: string, usage: Usage, ts: string): number | null {
  const [, providerId, name] = PRICED_MODEL.exec(model) ?? [];
  if (name === undefined) return null;
  const counts = {
    // The library counts the cache's tokens as part of the input, and the journal counts them apart.
    input_tokens: promptTokens(usage),
    cache_read_tokens: usage.cache_read_tokens,
    cache_write_tokens: usage.cache_creation_tokens,
    output_tokens: usage.output_tokens,
  };
  const cost = calcPrice(counts, name, { providerId, timestamp: new Date(ts) })?.total_price ?? 0;
  // Tokens were spent, so a zero comes from a model that is listed without a price.
  return cost > 0 ? cost : null;
}

/** A turn's end repeats its totals, and a recalled job was charged when it ended, so neither counts. */
function spentIn({ event: { type, data }, state }: Moment): { by: string; usage: Usage | undefined } | null {
  if (type === "output.message.completed") return { by: data.model, usage: data.usage };
  if (type === "output.message.discarded")
    return { by: state.config?.model ?? "the model", usage: data.usage };
  if (type === "tool.completed" || type === "job.ended")
    return { by: `the tool ${data.tool_name}`, usage: data.usage };
  return null;
}

export class Spending {
  readonly charges: Charge[] = [];
  readonly unpriced = new Set<string>();

  see(moment: Moment, at: number): void {
    const spent = spentIn(moment);
    if (spent?.usage === undefined) return;
    const { by, usage } = spent;
    if (promptTokens(usage) + usage.output_tokens === 0) return;

    const cost = costOf(by, usage, moment.record.ts);
    if (cost === null) this.unpriced.add(by);
    const tokens = {
      cacheRead: usage.cache_read_tokens,
      cacheWrite: usage.cache_creation_tokens,
      input: usage.input_tokens,
      output: usage.output_tokens,
    };
    this.charges.push({ sequence: moment.sequence, at, tokens, cost });
  }
}
