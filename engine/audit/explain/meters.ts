// A bound and how much of it was used, as a fact.
import type { Meter } from "../../../model/session/schema/reasons.ts";
import { amountInWords, inUnits } from "../../base/amounts.ts";
import { exactTime, grouped } from "./amounts.ts";
import type { StateFact } from "./explainer.ts";

const METERS: Record<Meter["name"], string> = {
  maxRounds: "Rounds used (maxRounds)",
  timeoutMs: "Time used (timeoutMs)",
  maxRepeats: "Times that one call gave the same result (maxRepeats)",
  maxTimeouts: "Times that one call timed out (maxTimeouts)",
  limit: "Spent, less top-ups (limit)",
  softLimit: "Spent, less top-ups (softLimit)",
  maxSpendUsd: "Spent by the run and its subagents (maxSpendUsd)",
  unpricedRequests: "Requests of the run and its subagents to models without a price (four times maxRounds)",
  contextWindow: "Tokens that must stay, of those that a request may have (contextWindow)",
  repairs: "Repair rounds used",
};

/** `parts` is as the rules count it. */
export function exactAmount(unit: Meter["unit"], parts: number): string {
  if (unit === "usd") return amountInWords(unit, parts);
  if (unit === "ms") return exactTime(parts);
  return unit === "rounds" || unit === "calls" ? grouped(parts) : `${grouped(inUnits(unit, parts))} ${unit}`;
}

export function meterFacts(meter: Meter | undefined): StateFact[] {
  if (meter === undefined) return [];
  const { name, used, limit, unit, budget_id } = meter;
  const against = unit === "calls" ? ", with a warning at" : " of";
  const numbers: StateFact = [
    METERS[name],
    `${exactAmount(unit, used)}${against} ${exactAmount(unit, limit)}`,
  ];
  return budget_id === undefined ? [numbers] : [["Budget", budget_id], numbers];
}
