// The half of an audit that needs texts: reading the chain, checking each fact, and rebuilding each request.
import { versionSupport } from "../../model/audit/audit.ts";
import type { ChainLink } from "../core/chain.ts";
import type { JournalSource } from "../core/source.ts";
import { FactCheck } from "./facts/check.ts";
import type { AuditFinding } from "./findings.ts";
import { RequestCheck } from "./requests.ts";
import { KNOWN_RULES } from "./versions.ts";

/** Kept up to date while a journal is read. */
export class ReadCounts {
  requestsRebuilt = 0;
  summariesRebuilt = 0;
  maskedFacts = 0;
  policyFacts = 0;
  artifacts = 0;
}

/** A verified record, with the findings about its facts and requests. */
export interface CheckedLink {
  link: ChainLink;
  findings: AuditFinding[];
}

export async function* readAndCheck(
  source: JournalSource,
  counts: ReadCounts,
  known = KNOWN_RULES,
): AsyncGenerator<CheckedLink> {
  const findings: AuditFinding[] = [];
  const facts = new FactCheck(!source.redacted, source.isOwn);
  // An unknown renderer has its finding from the check of versions, which needs no texts.
  const requests = new RequestCheck(source, (finding) => {
    if (finding.kind === "diverged") findings.push(finding);
  });
  for await (const link of source.links()) {
    const setupMismatches = facts.setUp(link);
    const isDerivable = versionSupport(known, link.record.rules) === "derived";
    findings.push(...facts.see(link, setupMismatches === null ? [] : await setupMismatches, isDerivable));
    if (!source.redacted) await requests.see(link);
    counts.requestsRebuilt = requests.rebuilt.request;
    counts.summariesRebuilt = requests.rebuilt.summary;
    counts.maskedFacts = facts.masked;
    counts.policyFacts = facts.policies.notRead;
    yield { link, findings: findings.splice(0) };
  }
  counts.artifacts = source.artifacts?.size ?? 0;
}
