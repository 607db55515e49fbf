// A run of the project's tests, as it appears in a run's result.
import type { Stage } from "../../model/session/schema/changes.ts";
import type { SuiteVerdict, TestFinding } from "../../model/workspace/verify.ts";
import type { CommittedEventOf } from "../core/record.ts";

export interface Verification {
  verdict: SuiteVerdict;
  /** "before" if the tests have run only before the work: it changed nothing, or was cut short. */
  stage: Stage;
  command: string;
  exit_code: number | null;
  timed_out: boolean;
  /** How many tests were named, and how often the findings went back to the model. */
  tests: number;
  repairs: number;
  regressions: string[];
  vanished: string[];
  new_red: string[];
  already_red: string[];
  /** How many names were left out because those lists were too long. */
  unlisted: number;
  log?: string;
}

export function verificationOf(
  suite: CommittedEventOf<"verify.completed">["data"],
  repairs: number,
): Verification {
  const { verdict, stage, command, exit_code, timed_out, tests, log } = suite;
  // A suite that could not be read says nothing of the tests that it did not name.
  const findings = suite.findings
    .filter(({ kind }) => verdict !== "unreadable" || kind !== "vanished")
    .map((group) => ({ ...group, names: JSON.parse(group.names) as string[] }));
  const namesOf = (kind: TestFinding): string[] =>
    findings.flatMap((group) => (group.kind === kind ? group.names : []));
  return {
    ...{ verdict, stage, command, exit_code, timed_out, tests, repairs },
    regressions: namesOf("regression"),
    vanished: namesOf("vanished"),
    new_red: namesOf("new_red"),
    already_red: namesOf("already_red"),
    unlisted: findings.reduce((sum, { count, names }) => sum + count - names.length, 0),
    ...(log !== undefined && { log }),
  };
}
