import * as z from "zod";
import { Count, Millis } from "../../model/common/count.ts";
import {
  afterSuite,
  afterVerification,
  findingOf,
  judgeSuite,
  SuiteFacts,
  SuiteVerdict,
  suiteLimitMs,
  TestState,
} from "../../model/workspace/verify.ts";
import { invariant, law, machine } from "../law.ts";

const ran = (state: TestState): boolean => state !== "skipped" && state !== "absent";

export const findings_are_told_apart = law({
  says: "a red test is a regression if it was green, red already if it was red, and else new; a test that ran and no longer does has vanished; nothing else is a finding",
  restates: true,
  forAll: { before: TestState, after: TestState },
  holds: ({ before, after }) => {
    const finding = findingOf(before, after);
    if (finding === "regression") return before === "green" && after === "red";
    if (finding === "already_red") return before === "red" && after === "red";
    if (finding === "new_red") return !ran(before) && after === "red";
    if (finding === "vanished") return ran(before) && !ran(after);
    return finding === null && (after === "green" || (!ran(before) && !ran(after)));
  },
});

const isUnreadable = ({ ended, exitedZero, named }: SuiteFacts): boolean =>
  !ended || (!exitedZero && named < 1);

/** It exited with 0 and nothing has turned red, or every failure that it names was red already. */
const isNoWorse = ({ exitedZero, findings }: SuiteFacts): boolean =>
  findings.every((finding) => finding === "already_red" || finding === "vanished") &&
  (exitedZero || findings.includes("already_red"));

export const answer_needs_passing_tests = law({
  says: "an answer stands exactly when the tests exited with 0 and none is red or has vanished; verifyAllowRed excuses only those that were red before the work",
  forAll: { suite: SuiteFacts, repairs: Count, allowRed: z.boolean() },
  holds: ({ suite, repairs, allowRed }) => {
    const isGreen = suite.exitedZero && suite.findings.length === 0;
    const hasOnlyOldFailures =
      suite.findings.length > 0 && suite.findings.every((finding) => finding === "already_red");
    const stands = !isUnreadable(suite) && (isGreen || (allowRed && hasOnlyOldFailures));
    return (afterVerification(judgeSuite(suite), repairs, allowRed) === "accept") === stands;
  },
});

export const rules_3_answer_needs_no_worse_tests = law({
  says: "in a record of rules 3, an answer stands exactly when the command passed or its only failures were red already, and the model has been asked about vanished tests if a repair was left",
  restates: true,
  forAll: { suite: SuiteFacts, repairs: Count, told: z.boolean() },
  holds: ({ suite, repairs, told }) => {
    const mustAsk = suite.findings.includes("vanished") && !told && repairs < 3;
    const stands = !isUnreadable(suite) && isNoWorse(suite) && !mustAsk;
    return (afterSuite(judgeSuite(suite), repairs, told) === "accept") === stands;
  },
});

export const suite_verdict_is_true = law({
  says: "a suite is unreadable if it was cut off or failed without naming a test; else it fails if it is worse, and otherwise the verdict names what is lost or still red",
  restates: true,
  forAll: { suite: SuiteFacts },
  holds: ({ suite }) => {
    const verdict = judgeSuite(suite);
    if (isUnreadable(suite)) return verdict === "unreadable";
    if (!isNoWorse(suite)) return verdict === "fails";
    if (suite.findings.includes("vanished")) return verdict === "lost_tests";
    return verdict === (suite.findings.length > 0 ? "red_already" : "passes");
  },
});

/** The answers of one run, each with what the tests then said. */
const answers = machine({
  /** `verifyAllowRed`, or null for rules 3. */
  setting: z.boolean().nullable(),
  state: z.strictObject({ repairs: Count, last: z.enum(["accept", "repair", "fail"]).nullable() }),
  event: z.strictObject({ verdict: SuiteVerdict, told: z.boolean() }),
  initial: () => ({ repairs: 0, last: null }),
  step: (allowRed, { repairs }, { verdict, told }) => {
    const last =
      allowRed === null ? afterSuite(verdict, repairs, told) : afterVerification(verdict, repairs, allowRed);
    return { state: { repairs: last === "repair" ? repairs + 1 : repairs, last } };
  },
});

export const repairs_are_bounded = invariant(answers, {
  says: "findings go back to the model at most three times, and a run fails for its tests only after all three",
  holds: ({ state: { repairs, last } }) => repairs <= 3 && (last !== "fail" || repairs === 3),
});

export const tests_get_an_eighth_of_the_time = law({
  says: "a run of the tests gets its own limit, or an eighth of the run's time if that is less",
  restates: true,
  forAll: { ownLimitMs: Millis, timeoutMs: Millis.nullable() },
  holds: ({ ownLimitMs, timeoutMs }) => {
    const limitMs = suiteLimitMs(ownLimitMs, timeoutMs);
    const fits = (ms: bigint): boolean =>
      ms <= BigInt(ownLimitMs) && (timeoutMs === null || 8n * ms <= BigInt(timeoutMs));
    return fits(BigInt(limitMs)) && !fits(BigInt(limitMs) + 1n);
  },
});
