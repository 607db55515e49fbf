// A run of the project's tests, in words for a person. The words for the model are in advice.ts.
import type { SuiteVerdict, TestFinding } from "../../../model/workspace/verify.ts";
import { clip, counted, oneLine } from "../../base/text.ts";

const NAME_LENGTH = 120;

export const VERDICTS: Record<SuiteVerdict, string> = {
  passes: "the tests pass",
  red_already: "the only failing tests were red before the work",
  lost_tests: "the tests pass, but some have vanished",
  fails: "the tests fail",
  unreadable: "the tests could not be read",
};

export const FINDINGS: Record<TestFinding, string> = {
  regression: "green before, red now",
  new_red: "new and red",
  vanished: "vanished or skipped",
  already_red: "red before the work",
};

export interface TestFindingGroup {
  kind: TestFinding;
  count: number;
  names: string[];
}

/** One for each kind, the most serious first. A suite that could not be read says nothing of what it did not name. */
export function findingsByKind(
  verdict: SuiteVerdict,
  findings: readonly TestFindingGroup[],
): TestFindingGroup[] {
  return (Object.keys(FINDINGS) as TestFinding[]).flatMap((kind) => {
    const groups = findings.filter((group) => group.kind === kind);
    if (groups.length === 0 || (verdict === "unreadable" && kind === "vanished")) return [];
    const count = groups.reduce((sum, group) => sum + group.count, 0);
    return [{ kind, count, names: groups.flatMap(({ names }) => names) }];
  });
}

/** The first `most` of `count` names, each on one line, and then how many are left out. */
export function abridgeNames(names: readonly string[], count: number, most: number): string[] {
  const shown = names.slice(0, most).map((name) => clip(oneLine(name), NAME_LENGTH));
  return count > shown.length && shown.length > 0 ? [...shown, `and ${count - shown.length} more`] : shown;
}

export function describeTestExit(run: {
  exit_code: number | null;
  timed_out: boolean;
  tests: number;
}): string {
  if (run.exit_code === null) return run.timed_out ? "stopped at its time limit" : "did not run to its end";
  return `exit ${run.exit_code}, ${run.tests === 0 ? "no test" : counted(run.tests, "test")} named`;
}
