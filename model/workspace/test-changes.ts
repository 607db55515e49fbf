// What became of a test between two runs, where its name alone would mislead. Runners name a suite or a file as a
// test only while it fails by itself or is empty, so such a name can come and go although no test does.
import { match } from "ts-pattern";
import * as z from "zod";
import { TestState } from "./verify.ts";

const Named = TestState.exclude(["absent"]);

export const TestFacts = z.discriminatedUnion("kind", [
  z.strictObject({
    kind: z.literal("in_both"),
    before: Named,
    after: Named,
    /** The name is that of a test file which now holds no test. Node reports such a file as green. */
    isEmptyFile: z.boolean(),
  }),
  z.strictObject({
    kind: z.literal("missing"),
    before: Named,
    /** The later run names tests inside it. */
    holdsTestsNow: z.boolean(),
    /** The name is that of a script that still exists. */
    isFile: z.boolean(),
    /** The later run names tests that the first did not. Node's names do not say which file holds them. */
    hasNewTests: z.boolean(),
  }),
  z.strictObject({
    kind: z.literal("new"),
    after: Named,
    /** The first run named tests inside it that ran. */
    heldTestsBefore: z.boolean(),
  }),
]);
export type TestFacts = z.infer<typeof TestFacts>;

export interface TestChange {
  before: TestState;
  after: TestState;
}

/** Null if there is nothing to report. */
export function testChangeOf(facts: TestFacts): TestChange | null {
  return match(facts)
    .returnType<TestChange | null>()
    .with({ kind: "in_both", before: "green", after: "green" }, () => null)
    .with({ kind: "in_both", before: "red", after: "green", isEmptyFile: true }, () => ({
      before: "red",
      after: "skipped",
    }))
    .with({ kind: "in_both" }, ({ before, after }) => ({ before, after }))
    .with({ kind: "missing", holdsTestsNow: true }, () => null)
    .with({ kind: "missing", isFile: true, hasNewTests: true }, () => null)
    .with({ kind: "missing" }, ({ before }) => ({ before, after: "absent" }))
    .with({ kind: "new", after: "red", heldTestsBefore: true }, () => ({ before: "green", after: "red" }))
    .with({ kind: "new" }, ({ after }) => ({ before: "absent", after }))
    .exhaustive();
}

/** Whether two names that differ only in small numbers may be one test. A green "case 3" is no fixed "case 2". */
export function mayBeRenumbered(before: TestState, after: TestState): boolean {
  return before !== "red" || after !== "green";
}

/** Whether the runners' own totals show a loss that no name does. */
export function countShowsLoss(countedBefore: number, countedNow: number, isLossNamed: boolean): boolean {
  return countedNow < countedBefore && !isLossNamed;
}
