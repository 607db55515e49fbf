// Converts between the units that people use (dollars, credits) and the whole minor units that the rules count in.

import type { Spend } from "../../model/limits/spend-limit.ts";
import type { Meter } from "../../model/session/schema/reasons.ts";

const MINOR_UNITS: Partial<Record<Meter["unit"], number>> = { usd: 1e9, credits: 1000 };

export function inUnits(unit: Meter["unit"], amount: number): number {
  return amount / (MINOR_UNITS[unit] ?? 1);
}

export function inMinorUnits(unit: Meter["unit"], units: number): number {
  return Math.round(units * (MINOR_UNITS[unit] ?? 1));
}

export function amountInWords(unit: Meter["unit"], amount: number): string {
  if (unit !== "usd") return `${inUnits(unit, amount)} ${unit}`;
  const dollars = Math.abs(inUnits(unit, amount)).toFixed(6);
  return `${amount < 0 ? "-" : ""}$${dollars.replace(/0{1,4}$/, "")}`;
}

/** In dollars, or null if any of it has no price. */
export function costInUnits(spend: Spend | null | undefined): number | null {
  return spend?.unpriced === 0 ? inUnits("usd", spend.usd) : null;
}

/** The meter, in dollars or credits rather than minor units. */
export function meterInUnits(meter: Meter): Meter {
  return { ...meter, used: inUnits(meter.unit, meter.used), limit: inUnits(meter.unit, meter.limit) };
}
