// The audit's verdict, for a reader who has not run it.
import type { JournalDamage } from "../../journal/read.ts";
import { many } from "../explain/amounts.ts";
import type { Audit, Finding } from "../replay.ts";
import type { Verdict } from "./data.ts";

/** `damage` is what reading for the page met. The audit read earlier, and may not have met it. */
export function verdictOf(audit: Audit, damage: JournalDamage | null, shown: number): Verdict {
  const findings: Finding[] = [...audit.findings];
  const isTampered = (): boolean => findings.some(({ kind }) => kind === "tampered");
  if (damage !== null && !isTampered())
    findings.push({ sequence: damage.sequence, kind: "tampered", message: damage.finding });

  if (isTampered()) {
    const detail =
      damage === null
        ? "It is not the journal that was expected, so do not rely on what this page shows."
        : `This page shows only the sound part: the ${many(shown, "event")} before the damage.`;
    return { tone: "bad", headline: "Audit failed: the journal is damaged or was changed", detail, findings };
  }
  if (!audit.ok) {
    return {
      tone: "bad",
      headline: "Audit failed",
      detail: "The hash chain is whole, but the replay found this:",
      findings,
    };
  }
  const intact = `The hash chain of ${many(audit.records, "record")} is whole`;
  return findings.length > 0
    ? {
        tone: "warning",
        headline: "Audit passed, with notes",
        detail: `${intact}. The replay noted this:`,
        findings,
      }
    : {
        tone: "good",
        headline: "Audit passed",
        detail: `${intact}, and running the rules again gives every recorded decision.`,
        findings,
      };
}
