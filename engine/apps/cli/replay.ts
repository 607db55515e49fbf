// `replay`: audits a journal, or prints one of its requests.

import { statSync } from "node:fs";
import { ExportFile } from "../../adapters/export/export-file.ts";
import type { Audit } from "../../audit/findings.ts";
import { openSource } from "../../audit/open-source.ts";
import { auditJournal, type ReplayOptions } from "../../audit/replay.ts";
import { rebuildRequest } from "../../audit/requests.ts";
import { limitHeapGrowth } from "../../audit/small-heap.ts";
import { describeSubagentAudits } from "../../audit/subagents.ts";
import { loadTraceLaws } from "../../audit/trace-laws.ts";
import { badInput } from "../../base/errors.ts";
import { layerOfFlags } from "../../base/settings/layers.ts";
import { clip, counted } from "../../base/text.ts";
import { JournalDamage } from "../../core/chain.ts";
import type { JournalLocation, JournalSource } from "../../core/source.ts";
import type { Host } from "../../session/deps.ts";
import type { LocalEngine } from "../../session/engine.ts";
import { print, printJson, printStderr } from "./output.ts";
import { printExplanation, writeReport } from "./report.ts";
import { type JsonFlag, withReadOnlyEngine } from "./sessions.ts";

export interface ReplayFlags extends JsonFlag {
  head?: string;
  set?: string[];
  laws?: string[];
  request?: string;
  explain?: string;
  html?: string;
}

function verdictOf({ verdict, records, events, undetermined }: Audit): string {
  const checked = `${counted(records, "record")} and ${counted(events, "event")}`;
  return {
    failed: `Audit failed, after ${checked}.`,
    unknown_version: `Audit failed: of ${checked}, some claim a version that this release cannot check.`,
    would_differ: `The ${checked} are sound, and these settings would have changed the run.`,
    undetermined: `The ${checked} are sound, and ${undetermined.some(({ law }) => law) ? "a policy may have been broken" : "these settings may have changed the run"}.`,
    passed_in_part: `Audit passed: ${checked}, with the exceptions below.`,
    passed: `Audit passed: ${checked}. The chain is whole, the rules derive every decision, and the laws hold.`,
  }[verdict];
}

function printAudit(audit: Audit, flags: ReplayFlags, policies: string[]): void {
  const { ok, findings, undetermined, unlisted } = audit;
  for (const { sequence, kind, rule, message } of findings) {
    print(`event ${sequence}: ${kind}${rule === undefined ? "" : ` (rule ${rule})`}: ${message}`, "bad");
  }
  if (unlisted.findings > 0) print(`… and ${counted(unlisted.findings, "more finding")}`, "warning");
  for (const { sequence, message } of undetermined)
    print(`event ${sequence}: undetermined: ${message}`, "warning");

  print(verdictOf(audit), ok ? "good" : "bad");
  if (ok && policies.length > 0) print(`No call went against: ${policies.join(", ")}.`, "good");
  for (const { message } of audit.not_checked) print(`Not checked: ${message}.`, "warning");
  if (!audit.redacted)
    print(`Requests rebuilt to their recorded hash: ${audit.requests_rebuilt} of ${audit.requests}.`);
  if (!audit.redacted && audit.summary_requests !== undefined)
    print(`Of the summariser's: ${audit.summary_requests_rebuilt} of ${audit.summary_requests}.`);
  if (audit.children !== undefined) print(describeSubagentAudits(audit.children));
  if (audit.head !== null) print(`Head: ${audit.head}`);

  const doubts = undetermined.length + unlisted.undetermined;
  if (doubts > 0) {
    print(
      `UNDETERMINED: in ${counted(doubts, "place")}, the journal lacks the facts to tell ${flags.set ? "what these settings would change" : "whether a policy was kept"}.`,
      "warning",
    );
  } else if (ok && flags.set !== undefined) print("These settings would have changed no decision.", "good");
}

/** Below about this many events, or bytes of an export, a second thread costs more to start than it saves. */
const LONG_JOURNAL = { events: 5000, bytes: 5_000_000 };

async function placeIfLong(
  engine: LocalEngine,
  source: JournalSource,
  reference: string,
): Promise<JournalLocation | undefined> {
  if (source instanceof ExportFile)
    return statSync(reference).size > LONG_JOURNAL.bytes ? { file: reference } : undefined;
  const { row } = await engine.find(source.sessionId);
  return row.head.sequence > LONG_JOURNAL.events ? { ...engine.storeLocation, row } : undefined;
}

export async function auditOptionsOf(flags: ReplayFlags): Promise<ReplayOptions> {
  const settings = flags.set && layerOfFlags(flags.set);
  const { laws, policies, others: otherLaws } = await loadTraceLaws(flags.laws ?? []);
  limitHeapGrowth();
  return { settings, laws, policies, otherLaws };
}

async function audit(
  source: JournalSource,
  host: Host,
  readFrom: JournalLocation | undefined,
  flags: ReplayFlags,
): Promise<number> {
  const options = await auditOptionsOf(flags);
  const result = await auditJournal(source, { ...options, head: flags.head, readFrom });
  const laws = [
    ...(options.policies ?? []).map(({ name, policy }) => ({ name, says: policy.says })),
    ...(options.laws ?? []).map(({ name, law }) => ({ name, says: law.says })),
  ];
  if (flags.html !== undefined) await writeReport(source, result, flags.html, { laws, host });
  if (flags.json) printJson(result);
  else printAudit(result, flags, options.policies?.map(({ name }) => name) ?? []);
  return result.ok ? 0 : 1;
}

/** JSON leaves these controls raw, and a terminal would obey them. Their escapes mean the same. */
function forTerminal(body: Buffer): string {
  return body
    .toString()
    .replace(/[\u007f-\u009f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}

async function printRequest(source: JournalSource, given: string): Promise<number> {
  const [, ofSummary, number] = /^(summary:)?(\d{1,15})$/.exec(given) ?? [];
  if (number === undefined)
    throw badInput(
      `--request takes a number, such as 1 for the first, or summary:1 for the summariser's, not ${JSON.stringify(clip(given, 40))}`,
    );
  try {
    const { body, hasHash, finding } = await rebuildRequest(
      source,
      Number(number),
      ofSummary ? "summary" : "request",
    );
    if (finding !== null) {
      printStderr(`lawful: ${finding.message}`);
      return finding.kind === "unknown_version" ? 2 : 1;
    }
    if (!hasHash) printStderr(`Request ${given} has no recorded hash to check it against.`, "warning");
    process.stdout.write(process.stdout.isTTY ? forTerminal(body) : body);
    return 0;
  } catch (error) {
    if (!(error instanceof JournalDamage)) throw error;
    printStderr(`lawful: ${error.message}`);
    return 1;
  }
}

export function replayCommand(reference: string, flags: ReplayFlags): Promise<number> {
  return withReadOnlyEngine(async (engine) => {
    const source = await openSource(engine, reference);
    if (flags.request !== undefined) return printRequest(source, flags.request);
    if (flags.explain === undefined)
      return audit(source, engine.host, await placeIfLong(engine, source, reference), flags);
    await printExplanation(source, flags.explain, flags.json ?? false);
    return 0;
  });
}
