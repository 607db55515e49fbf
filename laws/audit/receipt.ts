import { AuditTally, auditIsOk, auditVerdict } from "../../model/audit/audit.ts";
import { AuditedJournal, receiptRefusal, TestEvidence, testStanding } from "../../model/audit/receipt.ts";
import { law } from "../law.ts";

export const receipt_needs_a_whole_derivation = law({
  says: "a receipt is issued exactly when the audit found no fault, no unknown version and no open doubt, derived every record again, and had the texts",
  forAll: { tally: AuditTally, journal: AuditedJournal },
  holds: ({ tally, journal }) => {
    const isClean =
      tally.faults === 0 &&
      tally.unknownVersions === 0 &&
      tally.differences === 0 &&
      tally.undetermined === 0;
    const isIssued = receiptRefusal({ ...journal, verdict: auditVerdict(tally) }) === null;
    return isIssued === (isClean && journal.recordsNotDerived === 0 && !journal.isRedacted);
  },
});

export const receipt_refusal_is_true = law({
  says: "the reason for which a receipt is refused is true of the journal",
  restates: true,
  forAll: { journal: AuditedJournal },
  holds: ({ journal }) => {
    const refusal = receiptRefusal(journal);
    if (refusal === "audit_failed") return !auditIsOk(journal.verdict);
    if (refusal === "not_derived") return journal.recordsNotDerived > 0;
    return refusal === null || (refusal === "redacted" && journal.isRedacted);
  },
});

export const receipt_vouches_only_for_tested_files = law({
  says: "a receipt gives a verdict on its files only if the tests ran on those very files, and says passed only if every test did",
  forAll: { tests: TestEvidence },
  holds: ({ tests }) => {
    const standing = testStanding(tests);
    const isOfTheseFiles = tests.verdict !== null && !tests.changedSince;
    return (
      (standing === "passed" || standing === "failed") === isOfTheseFiles &&
      (standing === "passed") === (isOfTheseFiles && tests.verdict === "passes") &&
      (standing === "outdated") === (tests.verdict !== null && tests.changedSince) &&
      (standing === "not_run") === (tests.verdict === null)
    );
  },
});
