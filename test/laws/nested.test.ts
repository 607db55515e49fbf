import { expect, test } from "vitest";
import { nestingOpeningOf } from "../../laws/session/nested-world.ts";
import { brokenBy, doubling, dropping } from "./forgery.ts";

test("a journal that leaves out or repeats a cell's call, or forgets a safe job, breaks a law", () => {
  const { history } = nestingOpeningOf("before_rewind");
  expect(brokenBy(history)).toEqual([]);
  for (const forgery of [doubling, dropping]) {
    const forged = history.map((it) => (it.input.type === "nested_call" ? forgery("tool.started")(it) : it));
    expect(brokenBy(forged)).toContain("nested_call_settles_exactly_once");
  }
  expect(brokenBy(history.map(dropping("job.interrupted")))).toContain("job_ends_exactly_once");
});
