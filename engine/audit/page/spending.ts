// Tokens and their estimated cost, priced as budgets price them.

import { promptTokens, type Usage } from "../../../model/common/usage.ts";
import { modelOf } from "../../../model/session/lookup.ts";
import { assumedModelFor } from "../../adapters/providers/catalog.ts";
import { inUnits } from "../../base/amounts.ts";
import { Prices } from "../../base/settings/budget.ts";
import { costOf } from "../../features/budgets/pricing.ts";
import { sanitizeForTerminal } from "../../views/terminal.ts";
import type { EventContext } from "../explain/event-context.ts";
import type { Charge, EntryNumber, Spender } from "./data.ts";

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

function listedSourceOf(model: string): string {
  const assumed = assumedModelFor(model);
  return assumed === undefined ? "list prices" : `the list prices of a similar model, ${assumed}`;
}

function added(spender: Spender, more: Omit<Spender, "name" | "prices">): Spender {
  return {
    ...spender,
    requests: spender.requests + more.requests,
    uncounted: spender.uncounted + more.uncounted,
    tokens: spender.tokens + more.tokens,
    cost: spender.cost + more.cost,
  };
}

export class Spending {
  readonly charges: Charge[] = [];
  readonly spenders = new Map<string, Spender>();
  #prices: Prices = {};

  see(context: EventContext, at: number, place: EntryNumber): void {
    const { type, data } = context.event;
    if (type === "session.created" || type === "session.configured")
      this.#prices = pricesIn(context.text(data.settings));

    const spent = spentIn(context);
    if (spent?.usage === undefined) return;
    const { by, usage } = spent;
    const reported = promptTokens(usage) + usage.output_tokens;
    // Where the provider gave no count, the engine billed its own estimate.
    const bill =
      type === "output.message.completed" && "bill" in context.input ? context.input.bill : undefined;
    const estimate = bill !== undefined && bill.tokens > reported ? bill : undefined;
    const all = estimate?.tokens ?? reported;
    if (all === 0) return;

    const priced = costOf(by, usage, this.#prices, new Date(context.record.ts));
    const billionths = priced === null ? null : (estimate?.usd ?? priced);
    const cost = billionths === null ? null : inUnits("usd", billionths);
    const tokens = {
      cacheRead: usage.cache_read_tokens,
      cacheWrite: usage.cache_creation_tokens,
      input: usage.input_tokens + all - reported,
      output: usage.output_tokens,
    };
    this.charges.push({ place, at, tokens, cost });

    const isGiven = Object.hasOwn(this.#prices, by);
    const key = `${by} ${isGiven} ${cost === null}`;
    const spender = this.spenders.get(key) ?? {
      name: sanitizeForTerminal(by),
      prices: cost === null ? null : isGiven ? "the prices setting" : listedSourceOf(by),
      requests: 0,
      uncounted: 0,
      tokens: 0,
      cost: 0,
    };
    this.spenders.set(
      key,
      added(spender, { requests: 1, uncounted: estimate ? 1 : 0, tokens: all, cost: cost ?? 0 }),
    );
  }
}

/** One row for each model and source of prices, in the whole tree. */
export function spendersOf(spendings: readonly Spending[]): Spender[] {
  const rows = new Map<string, Spender>();
  for (const [key, spender] of spendings.flatMap(({ spenders }) => [...spenders])) {
    const known = rows.get(key);
    rows.set(key, known === undefined ? spender : added(known, spender));
  }
  return [...rows.values()];
}
