import { expect, test } from "vitest";
import { project } from "../support/project.ts";

test("every shipped law holds, and none is merely sampled", { timeout: 300_000 }, async () => {
  const { lawful } = await project();
  const { lines } = (await lawful("laws", "--json")).exits(0);

  expect(lines.length).toBeGreaterThan(90);
  expect(lines.filter(({ verdict }) => !["proved", "exhaustive", "bounded"].includes(verdict))).toEqual([]);
});
