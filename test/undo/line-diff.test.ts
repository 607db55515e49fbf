import fc from "fast-check";
import { expect, test } from "vitest";
import { hunksBetween, matchLines } from "../../engine/views/changes/line-diff.ts";

test("matched lines are equal, in order, and as many as there can be", () => {
  const lines = fc.array(fc.constantFrom("a", "b", "c", "d"), { maxLength: 9 });
  const longest = (old: string[], now: string[]): number => {
    if (old.length === 0 || now.length === 0) return 0;
    if (old[0] === now[0]) return 1 + longest(old.slice(1), now.slice(1));
    return Math.max(longest(old.slice(1), now), longest(old, now.slice(1)));
  };
  const holds = (old: string[], now: string[]) => {
    const pairs = [...matchLines(old, now).entries()].filter(([, origin]) => origin >= 0);
    const isOrdered = pairs.every(([, origin], at) => at === 0 || origin > pairs[at - 1][1]);
    return (
      isOrdered &&
      pairs.every(([at, origin]) => now[at] === old[origin]) &&
      pairs.length === longest(old, now)
    );
  };
  fc.assert(fc.property(lines, lines, holds), { seed: 1, numRuns: 200 });
});

test("changes far apart get a hunk each, and a missing final newline is marked", () => {
  const old = Array.from({ length: 20 }, (_, index) => `${index + 1}\n`).join("");
  const hunks = hunksBetween(Buffer.from(old), Buffer.from(old.replace("2\n", "two\n").slice(0, -1)));
  expect(hunks.map(({ oldStart, oldLines, lines }) => [oldStart, oldLines, lines.join("|")])).toEqual([
    [1, 5, " 1|-2|+two| 3| 4| 5"],
    [17, 4, " 17| 18| 19|-20|+20|\\ No newline at end of file"],
  ]);
});

test("past the bound on edits, the lines between the first change and the last count as replaced", () => {
  const middle = Array.from({ length: 1100 }, (_, index) => `${index}`);
  const origins = matchLines(["top", ...middle, "end"], ["top", ...middle.toReversed(), "end"]);
  expect(origins.filter((origin) => origin >= 0)).toEqual(new Int32Array([0, 1101]));
});
