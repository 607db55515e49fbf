import { expect, test } from "vitest";
import { lockDifferences, lockOf, readLock } from "../../.tools/law-lock.ts";
import { COVERAGE } from "../../proofs/checker/index.ts";
import { project, ROOT } from "../support/project.ts";

test("every shipped law holds in all the worlds, which reach everything", {
  timeout: 1_200_000,
}, async () => {
  const { lawful } = await project();
  const run = await lawful("laws", "--json");
  expect(run.lines.filter(({ verdict }) => !["proved", "exhaustive", "bounded"].includes(verdict))).toEqual(
    [],
  );
  const { lines } = run.exits(0);

  expect(lines.find(({ name }) => name === COVERAGE.name)?.states).toBeGreaterThanOrEqual(100_000);
  expect(lockDifferences(readLock(ROOT), await lockOf(ROOT, lines))).toEqual([]);
});
