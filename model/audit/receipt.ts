// What a receipt may be issued for, and when it lets a reader rely on the tests.
import * as z from "zod";
import { Count } from "../common/count.ts";
import { SuiteVerdict } from "../workspace/verify.ts";
import { AuditVerdict, auditIsOk } from "./audit.ts";

export const AuditedJournal = z.strictObject({
  verdict: AuditVerdict,
  /** In the whole tree of sessions. */
  recordsNotDerived: Count,
  isRedacted: z.boolean(),
});
export type AuditedJournal = z.infer<typeof AuditedJournal>;

export function receiptRefusal(journal: AuditedJournal): "audit_failed" | "not_derived" | "redacted" | null {
  if (!auditIsOk(journal.verdict)) return "audit_failed";
  if (journal.recordsNotDerived > 0) return "not_derived";
  return journal.isRedacted ? "redacted" : null;
}

export const TestEvidence = z.strictObject({
  /** Of the latest run of the tests. Null if there was none. */
  verdict: SuiteVerdict.nullable(),
  /** Whether anything but the tests themselves changed a file after that run began, or may have. */
  changedSince: z.boolean(),
});
export type TestEvidence = z.infer<typeof TestEvidence>;

export const TestStanding = z.enum(["passed", "failed", "outdated", "not_run"]);
export type TestStanding = z.infer<typeof TestStanding>;

export function testStanding({ verdict, changedSince }: TestEvidence): TestStanding {
  if (verdict === null) return "not_run";
  if (changedSince) return "outdated";
  return verdict === "passes" ? "passed" : "failed";
}
