import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { LAWS_PAGE, lawDocs } from "../../.tools/law-docs.ts";
import { lockDifferences, lockOf, readLock } from "../../.tools/law-lock.ts";
import { COVERAGE } from "../../proofs/checker/index.ts";
import { project, ROOT } from "../support/project.ts";

test("every shipped law holds in the small worlds, and none is merely sampled, and each is as it was locked", {
  timeout: 300_000,
}, async () => {
  const { lawful } = await project();
  const { lines } = (await lawful("laws", "--quick", "--json")).exits(0);

  // Read from the text, so that a law in a file that discovery misses fails this test.
  const declared = execFileSync(
    "grep",
    ["-rhoP", "^export const \\K\\w+(?= = (law|invariant|sessionLaw|eventually)[(<])", "laws"],
    {
      cwd: ROOT,
    },
  );
  expect(lines.map(({ name }) => name)).toEqual(expect.arrayContaining(`${declared}`.trim().split("\n")));
  expect(lines.filter(({ verdict }) => !["proved", "exhaustive", "bounded"].includes(verdict))).toEqual([]);
  expect(new Set(lines.map(({ name }) => name)).size).toBe(lines.length);

  // shipped.long.test.ts searches all the worlds, which gives the locked bounds and the worlds' own line.
  const locked = readLock(ROOT);
  const whole = [
    ...lines.map((line) =>
      "states" in line ? { ...line, bound: locked.find(({ name }) => name === line.name)?.bound } : line,
    ),
    ...locked.filter(({ name }) => name === COVERAGE.name),
  ];
  expect(lockDifferences(locked, await lockOf(ROOT, whole))).toEqual([]);
});

test("the manual lists the laws as they are locked, and draws the charts as they are", async () => {
  expect(readFileSync(path.join(ROOT, LAWS_PAGE), "utf8"), "run npm run laws:docs").toBe(
    await lawDocs(ROOT, readLock(ROOT)),
  );
});
