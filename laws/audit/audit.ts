import {
  AuditTally,
  auditIsOk,
  auditVerdict,
  KnownVersions,
  versionMayFollow,
  versionSupport,
} from "../../model/audit/audit.ts";
import { PositiveCount } from "../../model/common/count.ts";
import { law } from "../law.ts";

export const audit_is_ok_only_without_doubt = law({
  says: "an audit is ok exactly when it met no fault, no unknown version, no difference and nothing undetermined",
  forAll: { tally: AuditTally },
  holds: ({ tally }) =>
    auditIsOk(auditVerdict(tally)) ===
    (Math.max(tally.faults, tally.unknownVersions, tally.differences, tally.undetermined) === 0),
});

export const partial_audit_says_so = law({
  says: "an audit that is ok passes in full exactly when it skipped no check",
  restates: true,
  forAll: { tally: AuditTally },
  given: ({ tally }) => auditIsOk(auditVerdict(tally)),
  holds: ({ tally }) => auditVerdict(tally) === (tally.skipped === 0 ? "passed" : "passed_in_part"),
});

export const nothing_hides_a_fault = law({
  says: "an audit fails exactly when it found a fault, whatever version the journal claims and whatever settings were tried",
  restates: true,
  forAll: { tally: AuditTally },
  holds: ({ tally }) => (auditVerdict(tally) === "failed") === tally.faults > 0,
});

export const what_if_needs_a_sound_journal = law({
  says: "other settings get a verdict only on a sound journal of known versions, and a certain difference outweighs a doubt",
  restates: true,
  forAll: { tally: AuditTally },
  holds: ({ tally }) => {
    const verdict = auditVerdict(tally);
    const isSound = tally.faults === 0 && tally.unknownVersions === 0;
    return (
      (verdict === "would_differ") === (isSound && tally.differences > 0) &&
      (verdict === "undetermined") === (isSound && tally.differences === 0 && tally.undetermined > 0)
    );
  },
});

export const only_released_versions_are_known = law({
  says: "a version of the rules is known exactly when it lies between the first release's and this one's",
  restates: true,
  forAll: { known: KnownVersions, version: PositiveCount },
  holds: ({ known, version }) =>
    (versionSupport(known, version) !== "unknown") === (known.first <= version && version <= known.newest),
});

export const no_derivable_record_is_skipped = law({
  says: "a record of a known version is derived again exactly when this release has kept its rules",
  restates: true,
  forAll: { known: KnownVersions, version: PositiveCount },
  given: ({ known, version }) => versionSupport(known, version) !== "unknown",
  holds: ({ known, version }) =>
    versionSupport(known, version) === (version >= known.oldestDerived ? "derived" : "older"),
});

export const checked_journal_stays_checked = law({
  says: "after a record that is derived again, no record may claim rules too old to be, and the same or newer rules may always follow",
  forAll: { known: KnownVersions, previous: PositiveCount, version: PositiveCount },
  holds: ({ known, previous, version }) => {
    const escapes =
      versionSupport(known, previous) === "derived" && versionSupport(known, version) === "older";
    return versionMayFollow(previous, version) ? !escapes : version < previous;
  },
});
