// What an audit may conclude from what it saw. What it could not check never counts as a pass.
import * as z from "zod";
import { Count, PositiveCount } from "../common/count.ts";

/** The versions of the rules that a release knows, and the oldest of them that it can derive again. */
export const KnownVersions = z.strictObject({
  first: PositiveCount,
  oldestDerived: PositiveCount,
  newest: PositiveCount,
});
export type KnownVersions = z.infer<typeof KnownVersions>;

/** The laws apply to a record of any version. Only a "derived" one is decided again. */
export function versionSupport(known: KnownVersions, version: number): "derived" | "older" | "unknown" {
  if (version < known.first || version > known.newest) return "unknown";
  return version < known.oldestDerived ? "older" : "derived";
}

/** Otherwise a forger could claim older rules for just the records that today's would reject. */
export function versionMayFollow(previous: number, version: number): boolean {
  return version >= previous;
}

/** How many of each an audit met, in a session and all its subagents. */
export const AuditTally = z.strictObject({
  /** Damage, a decision or a fact that does not follow, or a broken law. */
  faults: Count,
  unknownVersions: Count,
  /** Under other settings: decisions that would differ, and places where the journal cannot tell. */
  differences: Count,
  undetermined: Count,
  /** Checks that could not be made, for a reason that the audit names. */
  skipped: Count,
});
export type AuditTally = z.infer<typeof AuditTally>;

export const AuditVerdict = z.enum([
  "failed",
  "unknown_version",
  "would_differ",
  "undetermined",
  "passed_in_part",
  "passed",
]);
export type AuditVerdict = z.infer<typeof AuditVerdict>;

export function auditVerdict(tally: AuditTally): AuditVerdict {
  if (tally.faults > 0) return "failed";
  if (tally.unknownVersions > 0) return "unknown_version";
  if (tally.differences > 0) return "would_differ";
  if (tally.undetermined > 0) return "undetermined";
  return tally.skipped > 0 ? "passed_in_part" : "passed";
}

export function auditIsOk(verdict: AuditVerdict): boolean {
  return verdict === "passed" || verdict === "passed_in_part";
}
