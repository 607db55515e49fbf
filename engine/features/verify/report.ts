// What a report of tests holds, whatever its format.
import { hash } from "node:crypto";
import * as z from "zod";
import { TestState } from "../../../model/workspace/verify.ts";
import { clip, oneLine } from "../../base/text.ts";
import { sanitizeForTerminal } from "../../views/terminal.ts";

export const MAX_TESTS = 50_000;
export const MAX_DEPTH = 64;
const MAX_NAME_LENGTH = 300;

/** Separates a suite's name from that of a test in it. */
export const NAME_SEPARATOR = " > ";

/** Holds a failed step of the script, such as a linter. That is reported as a red test, but is never in the baseline. */
export const TEST_SCRIPT = "the test script";

export const TOO_MANY_TESTS = `it names more than ${MAX_TESTS} tests`;
export const REPORT_TOO_DEEP = `it is nested more than ${MAX_DEPTH} deep`;

export const TestCase = z.tuple([z.string(), TestState.exclude(["absent"])]);
export type TestCase = z.infer<typeof TestCase>;

export interface TestReport {
  tests: TestCase[];
  /** Why it may not name every test that ran, or null. */
  flaw: string | null;
}

/** Long names that differ stay different. */
export function testName(parts: readonly string[]): string {
  const name = sanitizeForTerminal(oneLine(parts.filter((part) => part !== "").join(NAME_SEPARATOR)));
  if (name.length <= MAX_NAME_LENGTH) return name;
  return `${clip(name, MAX_NAME_LENGTH - 8)}${hash("sha256", name).slice(0, 8)}`;
}

/** Null if there are none. */
export function joinReports(reports: readonly (TestReport | null)[]): TestReport | null {
  const found = reports.filter((report) => report !== null);
  if (found.length === 0) return null;
  const tests = found.flatMap((report) => report.tests);
  const flaw = found.find((report) => report.flaw !== null)?.flaw ?? null;
  return tests.length > MAX_TESTS
    ? { tests: tests.slice(0, MAX_TESTS), flaw: TOO_MANY_TESTS }
    : { tests, flaw };
}

/** Whether it is whole, and names a test. */
export function isUsable(report: TestReport | null): boolean {
  return report !== null && report.flaw === null && report.tests.length > 0;
}
