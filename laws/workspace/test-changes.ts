import * as z from "zod";
import { Count } from "../../model/common/count.ts";
import {
  countShowsLoss,
  mayBeRenumbered,
  TestFacts,
  testChangeOf,
} from "../../model/workspace/test-changes.ts";
import { findingOf, type TestFinding, TestState } from "../../model/workspace/verify.ts";
import { law } from "../law.ts";

function findingFor(facts: TestFacts): TestFinding | null {
  const change = testChangeOf(facts);
  return change === null ? null : findingOf(change.before, change.after);
}

export const red_test_is_never_excused = law({
  says: "a red test is always a finding: red already only if that very test was red, and a suite that ran before and now fails as a whole is a regression",
  forAll: { facts: TestFacts },
  holds: ({ facts }) => {
    if (facts.kind === "missing" || facts.after !== "red") return true;
    const finding = findingFor(facts);
    if (facts.kind === "new") return finding === (facts.heldTestsBefore ? "regression" : "new_red");
    return finding !== null && (finding === "already_red") === (facts.before === "red");
  },
});

export const missing_test_is_lost_unless_replaced = law({
  says: "a test that ran and is no longer named has vanished, unless it is a suite or a file that tests have taken the place of",
  restates: true,
  forAll: { facts: TestFacts },
  holds: ({ facts }) => {
    if (facts.kind !== "missing") return true;
    const isReplaced = facts.holdsTestsNow || (facts.isFile && facts.hasNewTests);
    return findingFor(facts) === (facts.before === "skipped" || isReplaced ? null : "vanished");
  },
});

export const emptying_a_file_fixes_nothing = law({
  says: "a green test is no finding, except a failing file that turned green by losing its tests, which has vanished",
  restates: true,
  forAll: { facts: TestFacts },
  holds: ({ facts }) => {
    if (facts.kind === "missing" || facts.after !== "green") return true;
    const wasEmptied = facts.kind === "in_both" && facts.before === "red" && facts.isEmptyFile;
    return findingFor(facts) === (wasEmptied ? "vanished" : null);
  },
});

export const only_steady_green_is_left_out = law({
  says: "a test that the later run names is reported as it was before, unless it was and is green, or is a suite that has begun to fail",
  restates: true,
  forAll: { facts: TestFacts },
  holds: ({ facts }) => {
    if (facts.kind === "missing") return true;
    const change = testChangeOf(facts);
    if (facts.kind === "new") return change !== null && (change.before === "absent" || facts.after === "red");
    const isSteady = facts.before === "green" && facts.after === "green";
    return change === null ? isSteady : !isSteady && change.before === facts.before;
  },
});

export const only_a_missing_test_is_absent = law({
  says: "a missing test is reported as absent, and any other in its own state, or as skipped if its file was emptied",
  forAll: { facts: TestFacts },
  holds: ({ facts }) => {
    const change = testChangeOf(facts);
    if (change === null) return true;
    if (facts.kind === "missing") return change.after === "absent";
    return (
      change.after === facts.after ||
      (facts.kind === "in_both" && facts.isEmptyFile && change.after === "skipped")
    );
  },
});

export const guessed_name_hides_no_failure = law({
  says: "tests whose names differ in small numbers are taken for one, unless that would make a failure disappear",
  restates: true,
  forAll: { before: TestState, after: TestState },
  given: ({ before, after }) => before !== "absent" && after !== "absent",
  holds: ({ before, after }) =>
    mayBeRenumbered(before, after) === (before !== "red" || findingOf(before, after) !== null),
});

export const fewer_tests_are_one_loss = law({
  says: "when the runners count fewer tests than before, the loss is reported once: by name, or else by the count",
  restates: true,
  forAll: { before: Count, now: Count, isNamed: z.boolean() },
  holds: ({ before, now, isNamed }) =>
    countShowsLoss(before, now, isNamed) === (isNamed ? false : before > now),
});
