// Reads the totals that test runners print for a person. They name no test, but they show when some are gone.

export interface RunnerTotals {
  passed: number;
  failed: number;
  /** By the last summary alone. An earlier one may be a test's output, or an attempt that was repeated. */
  failedLast: number;
}

/** The last lines of node:test, pytest, Jest, vitest, Mocha and Cargo. */
const SUMMARIES = [
  /^ℹ (?:pass|fail) \d+$/,
  /^(?:=+ )?\d+ \w+(?:, \d+ \w+)* in [\d.]+s\b/,
  /^Tests:? +\d+ \w+/,
  /^\d+ (?:passing \(\w+\)|failing)$/,
  /^test result: \w+\. \d+ passed/,
];
const PASSED = /(\d+) pass(?:ed|ing)|^ℹ pass (\d+)/;
const FAILED = /(\d+) fail(?:ed|ing)|^ℹ fail (\d+)/;

/** Python's unittest counts every test first, and then says how many of them did not pass. */
const UNITTEST_TOTAL = /^Ran (\d+) tests? in [\d.]+s$/;
const UNITTEST_RESULT = /^(?:OK|FAILED) \((.*=\d+)\)$/;

function countIn(text: string, pattern: RegExp): number {
  const [, first, second] = pattern.exec(text) ?? [];
  return Number(first ?? second ?? 0);
}

/** `totals` with what this line adds. Null until a line has given any. */
export function withTotalsOf(line: string, totals: RunnerTotals | null): RunnerTotals | null {
  const text = line.trim();
  const { passed, failed } = totals ?? { passed: 0, failed: 0 };
  if (SUMMARIES.some((summary) => summary.test(text))) {
    const failedLast = countIn(text, FAILED);
    return { passed: passed + countIn(text, PASSED), failed: failed + failedLast, failedLast };
  }
  if (UNITTEST_TOTAL.test(text))
    return { passed: passed + countIn(text, UNITTEST_TOTAL), failed, failedLast: 0 };
  const result = totals && UNITTEST_RESULT.exec(text)?.[1];
  if (!result) return totals;
  const red = countIn(result, /(?:^|, )failures=(\d+)/) + countIn(result, /errors=(\d+)/);
  return { passed: passed - red - countIn(result, /skipped=(\d+)/), failed: failed + red, failedLast: red };
}
