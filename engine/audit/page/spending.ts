// Tokens and their estimated cost, priced as budgets price them.

import { promptTokens, type Usage } from "../../../model/common/usage.ts";
import { modelOf } from "../../../model/session/lookup.ts";
import { inUnits } from "../../base/amounts.ts";
import { Prices } from "../../base/settings/budget.ts";
import { costOf } from "../../features/budgets/pricing.ts";
import type { EventContext } from "../explain/event-context.ts";
import type { Charge, EntryNumber } from "./data.ts";

/** A redacted export has no settings, and any export may hold anything in their place. */
function pricesIn(settings: string | null): Prices {
  try {
    return Prices.parse(JSON.parse(settings ?? "{}").prices ?? {});
  } catch {
    return {};
  }
}

/** A turn's end repeats its totals, and a recalled job was charged when it ended, so neither counts. */
function spentIn({
  event: { type, data },
  state,
}: EventContext): { by: string; usage: Usage | undefined } | null {
  if (type === "output.message.completed" || type === "context.summarized")
    return { by: data.model, usage: data.usage };
  if (type === "output.message.discarded")
    return { by: state.config === null ? "the model" : modelOf(state), usage: data.usage };
  if (type === "tool.completed" || type === "job.ended")
    return { by: `the tool ${data.tool_name}`, usage: data.usage };
  return null;
}

export class Spending {
  readonly charges: Charge[] = [];
  readonly unpriced = new Set<string>();
  #prices: Prices = {};

  see(context: EventContext, at: number, place: EntryNumber): void {
    const { type, data } = context.event;
    if (type === "session.created" || type === "session.configured")
      this.#prices = pricesIn(context.text(data.settings));

    const spent = spentIn(context);
    if (spent?.usage === undefined) return;
    const { by, usage } = spent;
    if (promptTokens(usage) + usage.output_tokens === 0) return;

    const billionths = costOf(by, usage, this.#prices, new Date(context.record.ts));
    const cost = billionths === null ? null : inUnits("usd", billionths);
    if (cost === null) this.unpriced.add(by);
    const tokens = {
      cacheRead: usage.cache_read_tokens,
      cacheWrite: usage.cache_creation_tokens,
      input: usage.input_tokens,
      output: usage.output_tokens,
    };
    this.charges.push({ place, at, tokens, cost });
  }
}
