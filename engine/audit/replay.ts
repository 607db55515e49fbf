// Reads a journal once, with no effects, and takes each record through every check. Then its subagents' journals.
import { type Break, Trace } from "../../laws/session/trace.ts";
import { auditIsOk, type KnownVersions } from "../../model/audit/audit.ts";
import type { NamedPolicy } from "../../model/policies/definition.ts";
import type { SessionState } from "../../model/session/schema/state.ts";
import type { Layer } from "../base/settings/check.ts";
import { type ChainLink, JournalDamage } from "../core/chain.ts";
import { committedEventsOf, EMPTY_HEAD, type Head } from "../core/record.ts";
import type { JournalLocation, JournalSource } from "../core/source.ts";
import { checkDecision, derive } from "./decisions.ts";
import { ExpectedHead } from "./expected-head.ts";
import { type Audit, type AuditFinding, Findings } from "./findings.ts";
import { ReadCounts, readAndCheck } from "./read.ts";
import { checkReport, reportsIn } from "./reports.ts";
import { checkRewind } from "./rewinds.ts";
import { SubagentCheck } from "./subagents.ts";
import { readInWorker, WorkerReadFailed } from "./thread/read-in-worker.ts";
import { type NamedLaw, recordLawsAmong, TraceLawCheck } from "./trace-laws.ts";
import { KNOWN_RULES, VersionCheck } from "./versions.ts";
import { WhatIf } from "./what-if/what-if.ts";

export interface ReplayOptions {
  /** The hash that the last record must have. */
  head?: string | undefined;
  /** Settings to try in place of the recorded ones, as `layerOfFlags` gives them. */
  settings?: Layer | undefined;
  laws?: readonly NamedLaw[] | undefined;
  /** They are checked over the whole tree at once. */
  policies?: readonly NamedPolicy[] | undefined;
  /** The names of the user's other laws, which replay cannot check. */
  otherLaws?: readonly string[] | undefined;
  /** By default, this release's. */
  known?: KnownVersions | undefined;
  /** Where the source is, to have it read on a second thread. Trace laws need its texts on this one. */
  readFrom?: JournalLocation | undefined;
  onRecord?: (hash: string, state: SessionState) => void;
}

function lawFinding({ record, after }: ChainLink, { law, says, sequence }: Break): AuditFinding {
  const event = record.events[sequence - after.sequence - 1];
  const message = `${law} does not hold at ${event?.type}: ${says}`;
  return { sequence, kind: "law_broken", rule: event?.rule, law, message };
}

export async function auditJournal(source: JournalSource, options: ReplayOptions = {}): Promise<Audit> {
  const found = new Findings(options.otherLaws);
  const versions = new VersionCheck(options.known ?? KNOWN_RULES, found);
  const trace = new Trace(recordLawsAmong(options.laws ?? []));
  const expectedHead = options.head === undefined ? null : new ExpectedHead(options.head);
  const whatIf = options.settings === undefined ? null : await WhatIf.open(options.settings, found);
  const userLaws = options.laws?.length ? new TraceLawCheck(source, options.laws) : null;
  const read = new ReadCounts();
  const reads =
    options.readFrom && userLaws === null
      ? readInWorker(options.readFrom, read)
      : readAndCheck(source, read, options.known);
  const subagentCheck = new SubagentCheck(source, found);
  let head: Head = EMPTY_HEAD;
  let [requests, summaries, withHash] = [0, 0, 0];
  if (source.redacted) found.skip("texts");

  try {
    for await (const { link, findings } of reads) {
      const { record, after, texts } = link;
      // What was recorded is what ran, so each decision is judged from the recorded state.
      const before = trace.state;
      const derived = versions.see(link) ? derive(before, record.input) : null;
      if (derived !== null) {
        found.add(checkDecision(link, derived));
        for (const report of reportsIn(link, before)) found.add(checkReport(report));
        if ("past" in record.input) found.add(await checkRewind(source, link, record.input.past));
      }
      for (const broken of trace.see(record)) found.add(lawFinding(link, broken));
      if (derived !== null && "events" in derived && whatIf !== null)
        await whatIf.see(link, before, derived.events);
      if (derived === null && whatIf !== null && versions.notDerived === 1)
        found.doubt({
          sequence: after.sequence + 1,
          message: "other settings cannot be tried on a record of other rules",
        });

      for (const finding of findings) found.add(finding);
      if (userLaws !== null) {
        const committedEvents = committedEventsOf(record, after.sequence, texts);
        for (const finding of userLaws.see(before, record.input, committedEvents)) found.add(finding);
      }
      for (const { type, data } of record.events) {
        if (type === "output.message.started") requests += 1;
        else if (type === "context.summarizing") summaries += 1;
        else if ("request" in data || "summary_request" in data) withHash += 1;
      }
      subagentCheck.see(link, before.config);
      head = { position: record.position, sequence: trace.state.sequence, hash: link.hash };
      expectedHead?.see(head);
      options.onRecord?.(link.hash, trace.state);
    }
    whatIf?.end(trace.state);
    userLaws?.end(trace.state, found);
    found.add(expectedHead?.check(head, source.redacted) ?? null);
  } catch (error) {
    if (error instanceof WorkerReadFailed) return auditJournal(source, { ...options, readFrom: undefined });
    if (!(error instanceof JournalDamage)) throw error;
    found.add({ sequence: error.sequence, kind: "tampered", message: error.finding });
  }

  found.skip("artifacts", read.artifacts);
  found.skip("facts", read.maskedFacts);
  found.skip("policy_code", read.policyFacts);
  if (!source.redacted) found.skip("requests", requests + summaries - withHash);

  const children = await subagentCheck.auditAll(options.settings, (child, settings, onRecord) =>
    auditJournal(child, { settings, laws: options.laws, known: options.known, onRecord }),
  );
  if (options.policies?.length)
    await (await import("./policies/audit.ts")).auditPolicies(source, options.policies, found);
  const { verdict, findings, undetermined, unlisted } = found;
  return {
    type: "audit",
    ok: auditIsOk(verdict),
    verdict,
    records: head.position,
    events: head.sequence,
    head: head.hash,
    requests,
    requests_rebuilt: read.requestsRebuilt,
    ...(summaries > 0 && { summary_requests: summaries, summary_requests_rebuilt: read.summariesRebuilt }),
    redacted: source.redacted,
    records_not_derived: versions.notDerived,
    findings,
    not_checked: found.notChecked,
    undetermined,
    unlisted,
    ...(children.length > 0 && { children }),
  };
}
