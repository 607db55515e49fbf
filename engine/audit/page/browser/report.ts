// The data that the file holds.
import { many } from "../../explain/amounts.ts";
import type {
  Charge,
  EntryNumber,
  PhraseId,
  ReportData,
  ReportEntry,
  ReportText,
  ReportVerdict,
  SubagentRow,
} from "../data.ts";

export const report: ReportData = JSON.parse(document.getElementById("report")?.textContent ?? "");

export const endTime = report.entries.at(-1)?.at ?? 0;

export function phrase(place: PhraseId): string {
  return report.phrases[place] ?? "";
}

export function textAt(place: number): ReportText {
  return report.texts[place] ?? { bytes: 0, start: "" };
}

/** The start of a text, or its size if it was redacted. */
export function textStart(place: number): string {
  const { start, bytes } = textAt(place);
  return start ?? `(${many(bytes, "byte")}, left out)`;
}

export function chargeTokens({ tokens }: Charge): number {
  return tokens.cacheRead + tokens.cacheWrite + tokens.input + tokens.output;
}

export function total(measure: (charge: Charge) => number): number {
  return report.charges.reduce((sum, charge) => sum + measure(charge), 0);
}

export const hasPrices = report.charges.some(({ cost }) => cost !== null);

/** A small cost keeps two digits, so that it never reads as nothing. */
export function dollars(amount: number): string {
  const digits = amount < 0.1 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 2 };
  return amount.toLocaleString("en-US", { style: "currency", currency: "USD", ...digits });
}

export function subagentOf({ child }: ReportEntry): SubagentRow | undefined {
  return child === undefined ? undefined : report.children[child];
}

/** Where the page has this event of the session, or of one of its descendants. 0 if it has not. */
export function entryNumberOf(sequence: number | undefined, childId?: string): EntryNumber {
  return (
    1 + report.entries.findIndex((entry) => entry.sequence === sequence && subagentOf(entry)?.id === childId)
  );
}

export function entryNumberOfFinding({
  sequence,
  child_id,
  child_sequence,
}: ReportVerdict["findings"][number]): EntryNumber {
  return entryNumberOf(child_sequence, child_id) || entryNumberOf(sequence);
}
