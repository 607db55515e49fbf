// The data that the file holds.
import { many } from "../../explain/amounts.ts";
import type { Charge, ChildRow, Entry, Phrase, Place, Report, Text, Verdict } from "../data.ts";

export const report: Report = JSON.parse(document.getElementById("report")?.textContent ?? "");

export const lastMoment = report.entries.at(-1)?.at ?? 0;

export function phrase(place: Phrase): string {
  return report.phrases[place] ?? "";
}

export function textAt(place: number): Text {
  return report.texts[place] ?? { bytes: 0, start: "" };
}

/** The start of a text, or its size if it was redacted. */
export function startOf(place: number): string {
  const { start, bytes } = textAt(place);
  return start ?? `(${many(bytes, "byte")}, left out)`;
}

export function tokensIn({ tokens }: Charge): number {
  return tokens.cacheRead + tokens.cacheWrite + tokens.input + tokens.output;
}

export function total(measure: (charge: Charge) => number): number {
  return report.charges.reduce((sum, charge) => sum + measure(charge), 0);
}

export const isPriced = report.charges.some(({ cost }) => cost !== null);

/** A small cost keeps two digits, so that it never reads as nothing. */
export function dollars(amount: number): string {
  const digits = amount < 0.1 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 2 };
  return amount.toLocaleString("en-US", { style: "currency", currency: "USD", ...digits });
}

export function childOf({ child }: Entry): ChildRow | undefined {
  return child === undefined ? undefined : report.children[child];
}

/** Where the page has this event of the session, or of one of its descendants. 0 if it has not. */
export function placeOf(sequence: number | undefined, childId?: string): Place {
  return (
    1 + report.entries.findIndex((entry) => entry.sequence === sequence && childOf(entry)?.id === childId)
  );
}

export function placeOfFinding({ sequence, child_id, child_sequence }: Verdict["findings"][number]): Place {
  return placeOf(child_sequence, child_id) || placeOf(sequence);
}
