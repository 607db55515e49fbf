// The audit's verdict, for a reader who has not run it.
import type { JournalDamage } from "../../core/chain.ts";
import { sanitizeForTerminal } from "../../views/terminal.ts";
import { grouped, many } from "../explain/amounts.ts";
import type { Audit, AuditFinding } from "../findings.ts";
import { describeSubagentAudits } from "../subagents.ts";
import type { Finding, LawResult, ReportVerdict } from "./data.ts";

/** One of the user's laws that the audit was given. */
export interface CheckedLaw {
  name: string;
  says: string;
}

type Judgement = Pick<ReportVerdict, "tone" | "headline" | "detail">;

const WORDS: Record<Audit["verdict"], string> = {
  passed: "Passed",
  passed_in_part: "Passed in part",
  undetermined: "Undetermined",
  would_differ: "Would differ",
  unknown_version: "Failed",
  failed: "Failed",
};

function judgementOf(audit: Audit, findings: readonly AuditFinding[], soundEvents: number | null): Judgement {
  const tampered = findings.filter(({ kind }) => kind === "tampered");
  if (
    tampered.length > 0 &&
    soundEvents === null &&
    tampered.every(({ child_id }) => child_id !== undefined)
  ) {
    const detail =
      "The session's own chain is whole. Do not rely on what this page shows of these subagents:";
    return {
      tone: "bad",
      headline: "Audit failed: a subagent's journal is missing, damaged or was changed",
      detail,
    };
  }
  if (tampered.length > 0) {
    const detail =
      soundEvents === null
        ? "It is not the journal that was expected, so do not rely on what this page shows."
        : `This page shows only the sound part: the ${many(soundEvents, "event")} before the damage.`;
    return { tone: "bad", headline: "Audit failed: the journal is damaged or was changed", detail };
  }
  if (audit.verdict === "would_differ") {
    const detail = "The journal is sound. The first decision that would have differed:";
    return { tone: "warning", headline: "Other settings would have changed the run", detail };
  }
  if (audit.verdict === "undetermined") {
    const detail = "The journal is sound, and lacks the facts to tell in these places:";
    const isAboutLaws = audit.undetermined.some((doubt) => "law" in doubt);
    const headline = isAboutLaws
      ? "A policy may have been broken"
      : "Other settings may have changed the run";
    return { tone: "warning", headline, detail };
  }
  if (!audit.ok) {
    const detail = "The hash chain is whole, but the replay found this:";
    return { tone: "bad", headline: "Audit failed", detail };
  }
  const intact = `The hash chain of ${many(audit.records, "record")} is whole`;
  if (audit.verdict === "passed_in_part") {
    const detail = `${intact}, and no check failed. Some could not be made.`;
    return { tone: "warning", headline: "Audit passed, with notes", detail };
  }
  const detail = `${intact}, and running the rules again gives every recorded decision.`;
  return { tone: "good", headline: "Audit passed", detail };
}

/** How far the audit went. */
function scopeOf(audit: Audit): string[] {
  const { unlisted, redacted, requests, requests_rebuilt, children } = audit;
  const more = unlisted.findings + unlisted.undetermined;
  return [
    more > 0 && `Not listed: ${grouped(more)} more.`,
    ...audit.not_checked.map(({ message }) => `Not checked: ${message}.`),
    !redacted &&
      `Requests rebuilt to their recorded hash: ${grouped(requests_rebuilt)} of ${grouped(requests)}.`,
    children !== undefined && describeSubagentAudits(children),
  ].filter((line) => line !== false);
}

/** The page names the subagent and its event itself, and has no use for the values that differ. */
function findingOf({ sequence, child_id, child_sequence, kind, rule, law, message }: Finding): Finding {
  const located = `in the subagent ${child_id}, at its event ${child_sequence}: `;
  const own = message.startsWith(located) ? message.slice(located.length) : message;
  return { sequence, child_id, child_sequence, kind, rule, law, message: sanitizeForTerminal(own) };
}

function resultOf(name: string, findings: readonly Finding[], doubts: readonly Finding[]): LawResult {
  if (findings.some(({ law }) => law === name)) return "broken";
  return doubts.some(({ law }) => law === name) ? "undetermined" : "held";
}

/** `damage` is what reading for the page met. The audit read earlier, and may not have met it. */
export function verdictOf(
  audit: Audit,
  damage: JournalDamage | null,
  shown: number,
  laws: readonly CheckedLaw[] = [],
): ReportVerdict {
  const findings: AuditFinding[] = [...audit.findings];
  if (damage !== null && !findings.some(({ kind }) => kind === "tampered"))
    findings.push({ sequence: damage.sequence, kind: "tampered", message: damage.finding });
  const undetermined = audit.undetermined.map((doubt) => ({ ...doubt, kind: "undetermined" }));
  const judgement = judgementOf(audit, findings, damage === null ? null : shown);
  return {
    ...judgement,
    word: judgement.tone === "bad" ? "Failed" : WORDS[audit.verdict],
    findings: [...findings, ...undetermined].map(findingOf),
    laws: laws.map(({ name, says }) => ({ name, says, result: resultOf(name, findings, undetermined) })),
    head: audit.head,
    scope: scopeOf(audit),
  };
}
