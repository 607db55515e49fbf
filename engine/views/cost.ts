// The cost of a turn or a session, as results and listings give it.
import type { Spend } from "../../model/limits/spend-limit.ts";
import { costInUnits } from "../base/amounts.ts";
import type { PriceSource } from "../base/price-source.ts";

export interface Cost {
  /** An estimate, subagents included. Null if a request went to a model that has no price. */
  cost_usd: number | null;
  /** The subagents' share of it. */
  subagents_cost_usd: number | null;
  /** Empty if there is no cost to explain. */
  price_sources: PriceSource[];
}

export const UNKNOWN_COST: Cost = { cost_usd: null, subagents_cost_usd: null, price_sources: [] };

export function costFrom(total: Spend | undefined, subagents: Spend, sources: Iterable<PriceSource>): Cost {
  const cost = costInUnits(total);
  if (cost === null) return UNKNOWN_COST;
  return {
    cost_usd: cost,
    subagents_cost_usd: costInUnits(subagents),
    price_sources: [...new Set(sources)].sort(),
  };
}

/** A cost under a cent keeps two digits, so that it does not read as free. */
export function dollars(amount: number): string {
  const digits = amount > 0 && amount < 0.01 ? Math.min(1 - Math.floor(Math.log10(amount)), 9) : 2;
  return `$${amount.toFixed(digits)}`;
}

const SOURCES: Record<PriceSource, string> = { list: "list prices", setting: "your prices" };

export function costInWords({ cost_usd, subagents_cost_usd: share, price_sources }: Cost): string {
  if (cost_usd === null) return "cost unknown";
  const prices = price_sources.map((source) => SOURCES[source]).join(" and ");
  return `${dollars(cost_usd)}${prices && ` at ${prices}`}${share ? ` (${dollars(share)} by subagents)` : ""}`;
}
