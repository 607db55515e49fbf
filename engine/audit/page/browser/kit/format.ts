// Amounts and times, as every screen writes them.
import { stopwatch } from "../../../explain/amounts.ts";

/** A small cost keeps two digits, so that it never reads as nothing. */
export function dollars(amount: number): string {
  const digits = amount > 0 && amount < 0.1 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 2 };
  return amount.toLocaleString("en-US", { style: "currency", currency: "USD", ...digits });
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 60_000 ? `${(ms / 1000).toFixed(1)} s` : stopwatch(ms, 0);
}

/** Takes an ISO time in UTC. */
export function dateAndTime(ts: string): string {
  return `${ts.slice(0, 16).replace("T", " ")} UTC`;
}
